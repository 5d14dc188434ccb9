import { ShieldBan } from "lucide-react";
import type { ReactNode } from "react";
import type { Api } from "../../api/types";
import { ErrorNotice } from "../base/Notice";
import { VisibleText } from "../text/VisibleText";

/** What was blocked, and the label of the button that allows it. */
export function wordingOf({ kind, writable }: Api["Refusal"]): { blocked: string; allow: string } {
  switch (kind) {
    case "packages":
      return { blocked: "the package registry", allow: "Allow packages" };
    case "login":
      return { blocked: "your login for", allow: "Share it" };
    case "host":
      return { blocked: "a connection to", allow: "Allow" };
    case "port":
      return { blocked: "a connection to port", allow: "Allow" };
    case "git":
      return { blocked: "a change to", allow: "Allow" };
    case "path":
      return writable
        ? { blocked: "writing to", allow: "Allow writing" }
        : { blocked: "reading", allow: "Allow reading" };
  }
}

export const RefusalList = ({ children }: { children: ReactNode }) => (
  <ul aria-label="Withheld by the sandbox" className="my-1 divide-y rounded-lg border bg-card">
    {children}
  </ul>
);

interface Props {
  refusal: Api["Refusal"];
  granted?: boolean;
  /** How far a grant reaches. */
  note?: ReactNode;
  error?: unknown;
  children: ReactNode;
}

/** One thing that the sandbox blocked, followed by the button that allows it. */
export function RefusalRow({ refusal, granted, note, error, children }: Props) {
  return (
    <li className="flex flex-col gap-2 px-3 py-2">
      <div className="flex items-center gap-2.5">
        <ShieldBan className={granted ? "text-soft" : "text-warn"} />
        <div className="min-w-0 flex-1">
          The sandbox blocked {wordingOf(refusal).blocked}{" "}
          <code className="text-xs">
            <VisibleText text={refusal.target} />
          </code>
          {refusal.reason && `, because ${refusal.reason}`}.<p className="text-xs text-soft empty:hidden">{note}</p>
        </div>
        {children}
      </div>
      <ErrorNotice error={error} />
    </li>
  );
}
