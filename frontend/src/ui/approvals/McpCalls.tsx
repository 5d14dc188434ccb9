import { Plug } from "lucide-react";
import type { Api } from "../../api/types";
import { VisibleText } from "../text/VisibleText";

export const isMcpCall = (call: Api["CallReview"]) => call.tool_name.startsWith("mcp__");

/** Which MCP servers an approval's calls go to. */
export function McpCalls({ calls }: { calls: Api["CallReview"][] }) {
  const targets = new Map(calls.flatMap(({ preview }) => (preview?.mcp ? [[preview.mcp.server, preview.mcp]] : [])));
  return [...targets.values()].map(({ server, address, confined }) => (
    <p key={server} className="flex gap-2 text-soft">
      <Plug className="mt-[3px]" />
      <span className="min-w-0">
        The MCP server <VisibleText text={server} /> does this{" "}
        {confined
          ? "in the sandbox. A rewind undoes what it changes in the workspace."
          : "outside the sandbox, so a rewind may not undo it."}
        <code className="block text-xs wrap-anywhere">
          <VisibleText text={address} />
        </code>
      </span>
    </p>
  ));
}
