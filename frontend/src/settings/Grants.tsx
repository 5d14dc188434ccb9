import { useMutation } from "@tanstack/react-query";
import { Folder, Globe, Plug, Plus } from "lucide-react";
import { useState } from "react";
import { api, byId } from "../api/client";
import type { Api } from "../api/types";
import { Button } from "../kit/Button";
import { Buttons, Dialog } from "../kit/Dialog";
import { Checkbox, Choice, Field, Form, Input } from "../kit/Field";
import { Failed, Loaded, Problem } from "../kit/Notice";
import { Badge, List, Row, Section } from "../kit/Page";
import { FolderField } from "../tasks/FolderField";
import { useGrant, useGrants } from "../terminals/queries";
import { Exact } from "../text/Exact";

const kinds = {
  host: {
    icon: Globe,
    label: "Host name",
    example: "registry.npmjs.org",
    hint: "Reachable even by a task that has no network.",
  },
  port: { icon: Plug, label: "Port number", example: "5432", hint: "A service on this computer, such as a database." },
  path: {
    icon: Folder,
    label: "Folder to open",
    example: "~/datasets",
    hint: "A running task's sandbox restarts, which ends its terminals.",
  },
};

export function Grants() {
  const [adding, setAdding] = useState(false);
  const revoke = useMutation({ mutationFn: (id: string) => api.DELETE("/grants/{id}", byId(id)) });
  return (
    <Section
      title="Grants"
      about="What a project's commands may reach besides its folder."
      action={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          Add a grant
        </Button>
      }
    >
      <Loaded query={useGrants()}>
        {(grants) => (
          <List>
            {grants.length === 0 && (
              <Row title="No grants" detail="When the sandbox blocks something, the task offers to grant it." />
            )}
            {grants.map(({ id, kind, target, folder, writable }) => {
              const Icon = kinds[kind].icon;
              return (
                <Row
                  key={id}
                  icon={<Icon className="text-soft" />}
                  title={<Exact text={kind === "port" ? `Port ${target}` : target} />}
                  detail={`For tasks in ${folder}`}
                >
                  {kind === "path" && (
                    <Badge tone={writable ? "warn" : "plain"}>{writable ? "Read and write" : "Read only"}</Badge>
                  )}
                  <Button look="quiet" onClick={() => revoke.mutate(id)}>
                    Revoke
                  </Button>
                </Row>
              );
            })}
          </List>
        )}
      </Loaded>
      <Failed action={revoke} />
      {adding && <NewGrant onClose={() => setAdding(false)} />}
    </Section>
  );
}

function NewGrant({ onClose }: { onClose: () => void }) {
  const [spec, setSpec] = useState<Api["GrantSpec"]>({ folder: "", kind: "host", target: "" });
  const grant = useGrant(onClose);
  const { label, example, hint } = kinds[spec.kind];
  return (
    <Dialog title="Add a grant" onClose={onClose}>
      <Form onSubmit={() => grant.mutate({ ...spec, target: spec.target.trim() })}>
        <FolderField value={spec.folder} onChange={(folder) => setSpec({ ...spec, folder })} />
        <div className="flex items-center gap-3">
          <span className="font-medium">Its commands may reach</span>
          <Choice
            label="Kind of grant"
            value={spec.kind}
            options={{ host: "A host", port: "A port", path: "Another folder" }}
            onChange={(kind) => setSpec({ ...spec, kind })}
          />
        </div>
        <Field label={label} hint={hint}>
          <Input
            required
            placeholder={example}
            value={spec.target}
            onChange={(event) => setSpec({ ...spec, target: event.target.value })}
          />
        </Field>
        {spec.kind === "path" && (
          <Checkbox
            label="They may change it too"
            checked={!!spec.writable}
            onChange={(writable) => setSpec({ ...spec, writable })}
          />
        )}
        <Problem error={grant.error} />
        <Buttons onClose={onClose}>
          <Button type="submit" look="primary" busy={grant.isPending}>
            Grant
          </Button>
        </Buttons>
      </Form>
    </Dialog>
  );
}
