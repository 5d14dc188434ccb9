import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../../api/client";
import { addressOf } from "../../api/queries/mcp";
import { count } from "../../lib/format";
import { toggled } from "../../lib/list";
import { useDebounced } from "../../lib/time";
import { Button } from "../../ui/base/Button";
import { Dialog } from "../../ui/base/Dialog";
import { Checkbox, Field, SegmentedControl, Textarea } from "../../ui/base/Field";
import { ErrorNotice } from "../../ui/base/Notice";
import { List } from "../../ui/base/Page";
import { VisibleText } from "../../ui/text/VisibleText";

const pasted = "Paste";

export function Import({ onClose }: { onClose: () => void }) {
  const clients = useQuery({ queryKey: ["mcp-clients"], queryFn: () => data(api.GET("/mcp/import/clients")) }).data;
  const [source, setSource] = useState(pasted);
  const [typed, setTyped] = useState("");
  const [skipped, skip] = useState<string[]>([]);
  const text = useDebounced(typed, 250);
  const body = source === pasted ? { text } : { client: source };
  const preview = useQuery({
    queryKey: ["mcp-import", body],
    queryFn: () => data(api.POST("/mcp/import/preview", { body })),
    enabled: source !== pasted || !!text.trim(),
    gcTime: 0, // its key may hold secrets
  });
  const found = preview.data ?? [];
  const names = found.filter(({ name, problem }) => !problem && !skipped.includes(name)).map(({ name }) => name);
  const saving = useMutation({
    mutationFn: () => api.POST("/mcp/import", { body: { ...body, names } }),
    onSuccess: onClose,
  });
  return (
    <Dialog wide title="Import MCP servers" onClose={onClose}>
      {!!clients?.length && (
        <SegmentedControl
          label="Import from"
          value={source}
          options={Object.fromEntries([pasted, ...clients.map(({ client }) => client)].map((name) => [name, name]))}
          onChange={setSource}
        />
      )}
      {source === pasted ? (
        <Field label="JSON or TOML" hint="As Claude, Codex, Cursor, opencode, VS Code or Zed has it.">
          <Textarea
            rows={6}
            spellCheck={false}
            className="font-mono text-xs"
            placeholder={'{ "mcpServers": { "name": { "command": "npx", "args": ["…"] } } }'}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </Field>
      ) : (
        <p className="text-soft">From {clients?.find(({ client }) => client === source)?.path}</p>
      )}
      {preview.data?.length === 0 && <p>It lists no servers. Choose another source.</p>}
      {found.length > 0 && (
        <List>
          {found.map((server, i) => (
            <li key={i} className="px-3 py-2">
              <Checkbox
                label={<VisibleText text={server.name} />}
                hint={
                  <>
                    <code className="block break-all">
                      <VisibleText text={addressOf(server)} />
                    </code>
                    {server.problem ? <span className="text-warn">{server.problem}</span> : server.notes?.join(" ")}
                  </>
                }
                disabled={!!server.problem}
                checked={!server.problem && names.includes(server.name)}
                onChange={(on) => skip(toggled(skipped, server.name, !on))}
              />
            </li>
          ))}
        </List>
      )}
      <ErrorNotice error={preview.error ?? saving.error} inSettings />
      <div className="flex items-center gap-2">
        <p className="mr-auto text-xs text-soft">Secrets go to the key store. Each server asks before every call.</p>
        <Button onClick={onClose}>Cancel</Button>
        <Button
          variant="primary"
          disabled={names.length === 0 || text !== typed}
          busy={saving.isPending}
          onClick={() => saving.mutate()}
        >
          Import {names.length > 0 && count(names.length, "server")}
        </Button>
      </div>
    </Dialog>
  );
}
