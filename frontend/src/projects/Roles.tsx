import { useMutation } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState, type ComponentProps } from "react";
import { useLocation } from "wouter";
import { api, byId, data } from "../api/client";
import { useAgents } from "../api/queries/agents";
import { drivers, recordParams, useRoles, useSkills, type Project } from "../api/queries/projects";
import { usePresetsFor } from "../api/queries/settings";
import type { Api } from "../api/types";
import { joinFacts } from "../lib/format";
import { toggled } from "../lib/list";
import { AgentModelSelect } from "../ui/agents/AgentModel";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { Button } from "../ui/base/Button";
import { Menu } from "../ui/base/Dialog";
import { Checkbox, Field, Input, Options, Select, Textarea } from "../ui/base/Field";
import { ErrorNotice, Loaded } from "../ui/base/Notice";
import { List, Row, Section } from "../ui/base/Page";
import { ConfirmDelete, EditorDialog, useEditor } from "../ui/forms/Editor";
import { ModelSelect } from "../ui/models/ModelSelect";

type Role = Api["ProjectRole"];
type Driver = keyof typeof drivers;

const route = "/projects/{id}/roles";

/** A select of named records, which keeps showing a chosen one that has been deleted. */
function NamedSelect({
  label,
  none,
  all,
  ...control
}: { label: string; none: string; all?: { id: string; name: string }[] } & ComponentProps<"select">) {
  return (
    <Field label={label}>
      <Select {...control}>
        <option value="">{none}</option>
        <Options of={all} />
        {control.value && !all?.some(({ id }) => id === control.value) && (
          <option value={control.value}>A deleted one</option>
        )}
      </Select>
    </Field>
  );
}

/** Hidden while the project has no roles. */
export function RoleField({
  projectId,
  label = "Role",
  ...control
}: { projectId: string; label?: string } & ComponentProps<"select">) {
  const roles = useRoles(projectId).data;
  return roles?.length || control.value ? <NamedSelect label={label} none="None" all={roles} {...control} /> : null;
}

/** Hidden while the project has no roles. Changing it drops any role that has been deleted. */
export function ReviewersField({
  projectId,
  chosen,
  onChange,
}: {
  projectId: string;
  chosen: string[];
  onChange: (ids: string[]) => void;
}) {
  const roles = useRoles(projectId).data ?? [];
  if (roles.length === 0) return null;
  const tick = (id: string, on: boolean) =>
    onChange(roles.map((role) => role.id).filter((one) => (one === id ? on : chosen.includes(one))));
  return (
    <fieldset className="min-w-0">
      <legend className="mb-1.5 font-medium">Reviewers</legend>
      <div className="flex min-h-8 flex-wrap items-center gap-x-5 gap-y-1">
        {roles.map(({ id, name }) => (
          <Checkbox key={id} label={name} checked={chosen.includes(id)} onChange={(on) => tick(id, on)} />
        ))}
      </div>
    </fieldset>
  );
}

export function PolicyField(control: { none: string } & ComponentProps<"select">) {
  const presets = usePresetsFor("hecate_task");
  return <NamedSelect label="Work policy" all={presets} {...control} />;
}

export function DriverField({
  driver,
  agent = "",
  onChange,
}: {
  driver?: string;
  agent?: string;
  onChange: (driver: Driver, agent: string) => void;
}) {
  const agents = useAgents().data?.filter(({ id, available }) => available || id === agent) ?? [];
  const external = driver === "external_agent";
  const pick = ([kind, ...id]: string[]) => onChange(kind as Driver, id.join(" "));
  return (
    <Field label="Who">
      <Select
        value={external ? `${driver} ${agent}` : driver || "hecate_task"}
        onChange={(event) => pick(event.target.value.split(" "))}
      >
        <option value="hecate_task">{drivers.hecate_task}</option>
        {external && !agents.some(({ id }) => id === agent) && (
          <option value={`${driver} ${agent}`}>{drivers.external_agent}</option>
        )}
        {agents.map(({ id, name }) => (
          <option key={id} value={`external_agent ${id}`}>
            {name}
          </option>
        ))}
        <option value="manual">{drivers.manual}</option>
      </Select>
    </Field>
  );
}

export function Roles({ project }: { project: Project }) {
  const [, navigate] = useLocation();
  const roles = useRoles(project.id);
  const [dialog, open] = useState<{ to: "edit" | "delete"; id?: string }>();
  const onClose = () => open(undefined);
  const suggest = useMutation({
    mutationFn: () =>
      data(api.POST("/project-assistant/draft", { body: { project_id: project.id, draft_mode: "bootstrap" } })),
    onSuccess: ({ id }) => navigate(`/projects/${project.id}/proposals/${id}`),
  });
  const row = ({ id, name, description, default_model }: Role) => (
    <Row key={id} title={name} detail={joinFacts(description, default_model)}>
      <Menu
        label={`Actions for ${name}`}
        items={[
          { name: "Edit", icon: Pencil, onSelect: () => open({ to: "edit", id }) },
          { name: "Delete", icon: Trash2, onSelect: () => open({ to: "delete", id }) },
        ]}
      />
    </Row>
  );
  return (
    <Section title="Roles" about="Optional. A role keeps instructions and defaults for a kind of assignment.">
      <Loaded query={roles}>{(all) => all.length > 0 && <List>{all.map(row)}</List>}</Loaded>
      <div className="flex gap-2">
        <Button icon={Plus} onClick={() => open({ to: "edit" })}>
          Add a role
        </Button>
        {roles.data?.length === 0 && (
          <Button variant="quiet" busy={suggest.isPending} onClick={() => suggest.mutate()}>
            Suggest some
          </Button>
        )}
      </div>
      <ErrorNotice error={suggest.error} />
      {dialog?.to === "edit" && (
        <RoleDialog project={project} role={roles.data?.find(({ id }) => id === dialog.id)} onClose={onClose} />
      )}
      {dialog?.to === "delete" && (
        <ConfirmDelete
          title="Delete this role?"
          remove={() => api.DELETE(`${route}/{record_id}`, recordParams(project.id, dialog.id ?? ""))}
          onClose={onClose}
        >
          An assignment that has it cannot start until you give it another role, or none. Work that has started goes on.
        </ConfirmDelete>
      )}
    </Section>
  );
}

function RoleDialog({ project, role, onClose }: { project: Project; role?: Role; onClose: () => void }) {
  const skills = useSkills(project).data?.filter(({ problem }) => !problem) ?? [];
  const editor = useEditor<Partial<Role>>(
    role ?? {},
    (body) =>
      role
        ? api.PATCH(`${route}/{record_id}`, { ...recordParams(project.id, role.id), body })
        : api.POST(route, { ...byId(project.id), body }),
    onClose,
  );
  const { draft, change, bind } = editor;
  const chosen = draft.skill_ids ?? [];
  const builtIn = (draft.default_driver_kind ?? "hecate_task") === "hecate_task";
  const withoutModelSettings = { default_provider: "", default_model: "", default_agent_profile: "" };
  const agentId = draft.default_driver_kind === "external_agent" && draft.default_agent_id;
  const model = { provider: draft.default_provider ?? "", model: draft.default_model ?? "" };
  const setModel = (default_provider: string, default_model: string) => change({ default_provider, default_model });
  return (
    <EditorDialog title={role ? "Edit the role" : "Add a role"} verb="Save" editor={editor} onClose={onClose}>
      <div className="grid grid-cols-2 gap-3">
        <Field label="Name">
          <Input required {...bind("name")} />
        </Field>
        <DriverField
          driver={draft.default_driver_kind}
          agent={draft.default_agent_id}
          onChange={(kind, default_agent_id) =>
            change({ default_driver_kind: kind, default_agent_id, ...withoutModelSettings })
          }
        />
      </div>
      <Field label="Description">
        <Input {...bind("description")} />
      </Field>
      <Field label="Instructions">
        <Textarea rows={3} {...bind("instructions")} />
      </Field>
      {builtIn && (
        <div className="grid grid-cols-2 gap-3">
          <Field label="Model">
            <ModelSelect none="The project's" {...model} onChange={setModel} />
          </Field>
          <PolicyField none="The project's" {...bind("default_agent_profile")} />
        </div>
      )}
      {agentId && (
        <>
          <Field label="Model">
            <AgentModelSelect agentId={agentId} {...model} onChange={setModel} />
          </Field>
          <AgentNotes agentId={agentId} {...model} />
        </>
      )}
      {builtIn && skills.length > 0 && (
        <fieldset>
          <legend className="mb-1.5 font-medium">
            Skills <span className="font-normal text-soft">(all, if none is ticked)</span>
          </legend>
          <div className="flex flex-wrap gap-x-5 gap-y-1">
            {skills.map(({ id, name }) => (
              <Checkbox
                key={id}
                label={name}
                checked={chosen.includes(id)}
                onChange={(on) => change({ skill_ids: toggled(chosen, id, on) })}
              />
            ))}
          </div>
        </fieldset>
      )}
    </EditorDialog>
  );
}
