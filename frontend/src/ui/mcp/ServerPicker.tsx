import { Plug } from "lucide-react";
import { useState } from "react";
import { describeToolCost, useRepositoryFiles, useServers } from "../../api/queries/mcp";
import { count, joinFacts } from "../../lib/format";
import { toggled } from "../../lib/list";
import { Button, LinkButton } from "../base/Button";
import { Dialog } from "../base/Dialog";
import { Checkbox } from "../base/Field";
import { Badge, List } from "../base/Page";
import { ConfinementBadge } from "./Confinement";
import { FileRow } from "./Repository";
import { ServerStatus } from "./ServerStatus";

interface Props {
  /** Its own files are offered for review. */
  folder: string;
  /** The names of saved servers. `entriesOf` makes mcp_servers of them. */
  picked: string[];
  onChange: (picked: string[]) => void;
  variant?: "plain" | "quiet";
}

/** A button that chooses the MCP servers of a task or chat. Hidden while there are none to choose. */
export function ServerPicker({ folder, picked, onChange, variant }: Props) {
  const [open, setOpen] = useState(false);
  const saved = useServers().data;
  const files = useRepositoryFiles(folder.trim()).data ?? [];
  if (!saved || saved.length + files.length + picked.length === 0) return null;
  const removed = picked.filter((name) => !saved.some((server) => server.name === name));
  const on = new Set([
    ...picked,
    ...[...saved, ...files.flatMap((file) => (file.consent === "given" ? file.servers : []))]
      .filter((server) => server.always_on)
      .map(({ name }) => name),
  ]);
  const pick = (name: string) => (checked: boolean) => onChange(toggled(picked, name, checked));
  return (
    <>
      <Button variant={variant} icon={Plug} className="w-fit" onClick={() => setOpen(true)}>
        {on.size > 0 ? count(on.size, "MCP server") : "MCP servers"}
        {files.some((file) => file.consent !== "given" && !file.problem) && <Badge tone="warn">Review</Badge>}
      </Button>
      {open && (
        <Dialog title="MCP servers" onClose={() => setOpen(false)}>
          {saved.length + removed.length > 0 && (
            <List>
              {saved.map((server) => (
                <li key={server.id} className="flex items-center justify-between gap-3 px-4 py-2.5">
                  <Checkbox
                    label={server.name}
                    hint={joinFacts(server.always_on && "Always on", describeToolCost(server))}
                    disabled={server.always_on}
                    checked={server.always_on || picked.includes(server.name)}
                    onChange={pick(server.name)}
                  />
                  <div className="flex gap-2">
                    {server.command && <ConfinementBadge confined={!!server.confined} />}
                    <ServerStatus server={server} />
                  </div>
                </li>
              ))}
              {removed.map((name) => (
                <li key={name} className="px-4 py-2.5">
                  <Checkbox label={name} hint="It is not in Settings." checked onChange={pick(name)} />
                </li>
              ))}
            </List>
          )}
          {files.length > 0 && (
            <List>
              {files.map((file) => (
                <FileRow key={file.file} file={file} title={`This folder's ${file.file}`} />
              ))}
            </List>
          )}
          <div className="flex justify-between">
            <LinkButton to="/settings/mcp">Manage servers</LinkButton>
            <Button variant="primary" onClick={() => setOpen(false)}>
              Done
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
