import { Folder, Globe, KeyRound, Package, Pencil, Plug, Webhook, type LucideIcon } from "lucide-react";
import type { Api } from "../../api/types";
import { VisibleText } from "../text/VisibleText";

type Access = Api["Access"];

export const accessIcons: Record<Access["kind"], LucideIcon> = {
  host: Globe,
  port: Plug,
  path: Folder,
  packages: Package,
  login: KeyRound,
  edits: Pencil,
  hooks: Webhook,
};

/** A grant's name in a list. */
export function accessName({ kind, target = "" }: Access): string {
  switch (kind) {
    case "host":
    case "path":
      return target;
    case "port":
      return `Port ${target}`;
    case "packages":
      return "Package registries";
    case "login":
      return `Your login for ${target}`;
    case "edits":
      return "Edits without asking";
    case "hooks":
      return `The repository's hooks, version ${target.slice(0, 7)}`;
  }
}

export function accessQuestion({ kind, writable }: Access): string {
  switch (kind) {
    case "host":
      return "Let commands reach this host?";
    case "port":
      return "Let commands reach this service?";
    case "path":
      return writable ? "Let commands change this folder?" : "Let commands read this folder?";
    case "packages":
      return "Let commands install packages?";
    case "login":
      return "Share this login with commands?";
    case "edits":
      return "Allow edits?";
    case "hooks":
      return "Run this repository's hooks?";
  }
}

function consequence({ kind, writable, mirrors = [] }: Api["AccessRequest"]): string {
  switch (kind) {
    case "host":
      return "Commands can send it anything that they can read.";
    case "port":
      return "Commands can use whatever listens there on this computer.";
    case "path":
      return `${writable ? "Read and write. A rewind does not undo changes there." : "Read only."} The sandbox restarts, which ends its terminals.`;
    case "packages":
      return `The public registries${mirrors.length > 0 ? ` and your mirrors (${mirrors.join(", ")})` : ""}, and no other host.`;
    case "login":
      return "Commands can do all that the login can at that registry. It is masked in their output.";
    case "edits":
    case "hooks":
      return "";
  }
}

/** What the agent asks for, what that means, and the reason that it gives. */
export function AccessRequest({ request }: { request: Api["AccessRequest"] }) {
  const Icon = accessIcons[request.kind];
  return (
    <>
      <div className="flex gap-2.5 rounded-lg border bg-well px-3 py-2">
        <Icon className="mt-[3px] text-soft" />
        <div className="min-w-0">
          <p className="font-medium wrap-anywhere">
            <VisibleText text={accessName(request)} />
          </p>
          <p className="text-soft">{consequence(request)}</p>
        </div>
      </div>
      <p className="whitespace-pre-wrap">
        <span className="text-soft">The agent says: </span>
        <VisibleText text={request.reason} />
      </p>
    </>
  );
}
