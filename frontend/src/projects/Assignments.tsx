import { CirclePlay, Eye, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, data } from "../api/client";
import { useAgents } from "../api/queries/agents";
import {
  drivers,
  itemParams,
  itemRecordParams,
  runAddress,
  useRoles,
  type Item,
  type Project,
} from "../api/queries/projects";
import { isLive } from "../api/queries/tasks";
import type { Api } from "../api/types";
import { cost, count, joinFacts } from "../lib/format";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { Button, LinkButton } from "../ui/base/Button";
import { Menu } from "../ui/base/Dialog";
import { Field, Options, Select } from "../ui/base/Field";
import { RetryableError } from "../ui/base/Notice";
import { EmptyNote, List, Row, Section } from "../ui/base/Page";
import { openPanel } from "../ui/changes/usePanel";
import { EditorDialog, useAction, useEditor } from "../ui/forms/Editor";
import { CeilingField } from "../ui/forms/fields";
import { ceilingOf, ceilingText } from "../ui/forms/taskForm";
import { StatusIcon, statusOf } from "../ui/tasks/Status";
import { LaunchDialog } from "./LaunchDialog";
import { DriverField, RoleField } from "./Roles";
import { RootField } from "./Roots";

type Assignment = Api["Assignment"];

const route = "/projects/{id}/work-items/{item_id}/assignments/{record_id}";

interface Props {
  project: Project;
  item: Item;
  all: Assignment[];
  /** Files that the last completed one has changed only in its copy. */
  unlanded: number;
}

export function Assignments({ project, item, all, unlanded }: Props) {
  const [, navigate] = useLocation();
  const [dialog, open] = useState<{ to: "edit" | "start" | "inspect"; id?: string }>();
  const onClose = () => open(undefined);
  const roles = useRoles(project.id).data;
  const agents = useAgents().data;
  const act = useAction();
  const finished = all.findLast(
    ({ status, execution_ref }) => status === "completed" && execution_ref?.missing !== true && execution_ref,
  );
  const row = (assignment: Assignment) => {
    const {
      id,
      status,
      started_at,
      driver_kind,
      role_id,
      execution_ref,
      total_cost_micros_usd: spent = 0,
    } = assignment;
    const link = execution_ref?.missing || !started_at ? undefined : execution_ref;
    const runStatus = { status: status === "queued" && !started_at ? ("not_started" as const) : status };
    const manual = driver_kind === "manual";
    const live = isLive(runStatus.status);
    const role = roles?.find((one) => one.id === role_id);
    const agent =
      driver_kind === "external_agent" &&
      agents?.find((one) => one.id === (assignment.agent_id ?? role?.default_agent_id));
    const awaitsLanding = assignment === finished && unlanded > 0;
    const set = (to: Assignment["status"]) => () =>
      act.mutate(() => api.PATCH(route, { ...itemRecordParams(item, id), body: { status: to } }));
    return (
      <Row
        key={id}
        icon={<StatusIcon of={runStatus} />}
        title={joinFacts(agent ? agent.name : drivers[driver_kind], role?.name)}
        detail={joinFacts(
          statusOf(runStatus).name,
          !!assignment.handoff_id && "from a handoff",
          awaitsLanding && `${count(unlanded, "file")} not applied`,
          spent > 0 && cost(spent, assignment.cost_unknown),
          execution_ref?.missing && "its history has been deleted",
          status === "failed" && assignment.last_error,
        )}
      >
        {!live && status !== "completed" && (
          <Button
            variant={started_at || unlanded > 0 ? "plain" : "primary"}
            icon={CirclePlay}
            onClick={manual ? set("running") : () => open({ to: "start", id })}
          >
            {started_at ? "Start again" : "Start"}
          </Button>
        )}
        {manual && live && !link && <Button onClick={set("completed")}>Mark complete</Button>}
        {link && awaitsLanding && (
          <Button
            variant="primary"
            onClick={() => {
              openPanel(link.task_id ?? "");
              navigate(runAddress(link));
            }}
          >
            Review changes
          </Button>
        )}
        {link && !awaitsLanding && (
          <LinkButton to={runAddress(link)} variant={status === "awaiting_approval" ? "primary" : "plain"}>
            {status === "awaiting_approval" ? "Answer" : "Open"}
          </LinkButton>
        )}
        <Menu
          label="Assignment actions"
          items={[
            {
              name: "What it was given",
              icon: Eye,
              disabled: manual || !started_at,
              onSelect: () => open({ to: "inspect", id }),
            },
            {
              name: "Edit",
              icon: Pencil,
              disabled: live || status === "completed",
              onSelect: () => open({ to: "edit", id }),
            },
            {
              name: "Remove",
              icon: Trash2,
              disabled: live && !manual,
              onSelect: () => act.mutate(() => api.DELETE(route, itemRecordParams(item, id))),
            },
          ]}
        />
      </Row>
    );
  };
  return (
    <Section
      title="Assignments"
      action={
        <Button variant={all.length === 0 ? "primary" : "plain"} icon={Plus} onClick={() => open({ to: "edit" })}>
          Assign
        </Button>
      }
    >
      {all.length > 0 ? <List>{all.map(row)}</List> : <EmptyNote>Give this to an agent, or to a person.</EmptyNote>}
      <RetryableError action={act} />
      {dialog?.to === "edit" && (
        <AssignDialog
          project={project}
          item={item}
          assignment={all.find(({ id }) => id === dialog.id)}
          onClose={onClose}
          onAssigned={({ id, driver_kind }) => open(driver_kind === "manual" ? undefined : { to: "start", id })}
        />
      )}
      {dialog?.id && dialog.to !== "edit" && (
        <LaunchDialog item={item} id={dialog.id} past={dialog.to === "inspect"} onClose={onClose} />
      )}
    </Section>
  );
}

const modes = { "": "Ask before each change", auto: "Auto: ask less", plan: "Plan: change nothing" };

function AssignDialog({
  project,
  item,
  assignment,
  onClose,
  onAssigned,
}: Pick<Props, "project" | "item"> & {
  assignment?: Assignment;
  onClose: () => void;
  onAssigned: (made: Assignment) => void;
}) {
  const roles = useRoles(project.id).data;
  const [ceiling, setCeiling] = useState(ceilingText(assignment?.budget_micros_usd));
  const withRole = (role_id?: string): Partial<Assignment> => {
    const role = roles?.find(({ id }) => id === role_id);
    const driver_kind = role?.default_driver_kind as Assignment["driver_kind"] | undefined;
    return { role_id, ...(driver_kind && { driver_kind, agent_id: role?.default_agent_id ?? "" }) };
  };
  const wanted = [...(item.status === "review" ? (item.reviewer_role_ids ?? []) : []), item.owner_role_id];
  const suggested = wanted.find((one) => roles?.some(({ id }) => id === one));
  const editor = useEditor<Partial<Assignment>>(
    assignment ?? { driver_kind: "hecate_task", ...withRole(suggested) },
    async (fields) => {
      const limits = manual
        ? { budget_micros_usd: 0, approval_mode: "" }
        : { budget_micros_usd: ownSignIn ? 0 : ceilingOf(ceiling) };
      const body = { ...fields, ...limits };
      onAssigned(
        await data(
          assignment
            ? api.PATCH(route, { ...itemRecordParams(item, assignment.id), body })
            : api.POST("/projects/{id}/work-items/{item_id}/assignments", { ...itemParams(item), body }),
        ),
      );
    },
  );
  const { draft, change, bind } = editor;
  const manual: boolean = draft.driver_kind === "manual";
  const external: boolean = draft.driver_kind === "external_agent";
  const role = roles?.find(({ id }) => id === draft.role_id);
  // The model of any other role was chosen for Hecate's own agent.
  const agentRole = role?.default_driver_kind === "external_agent" ? role : undefined;
  const ownSignIn: boolean = external && !agentRole?.default_model;
  return (
    <EditorDialog title="Assign the work" verb={manual ? "Assign" : "Continue"} editor={editor} onClose={onClose}>
      <div className="grid grid-cols-2 gap-x-3 gap-y-4">
        <DriverField
          driver={draft.driver_kind}
          agent={draft.agent_id}
          onChange={(driver_kind, agent_id) => change({ driver_kind, agent_id })}
        />
        <RoleField
          projectId={project.id}
          value={draft.role_id ?? ""}
          onChange={(event) => change(withRole(event.target.value))}
        />
        {!manual && <RootField project={project} none="The work item's" {...bind("root_id")} />}
        {!manual && (
          <>
            <Field label="Mode">
              <Select {...bind("approval_mode")}>
                <Options of={modes} />
              </Select>
            </Field>
            <CeilingField
              hint={ownSignIn ? "To have one, choose a role that gives the agent a model." : undefined}
              ownSignIn={ownSignIn}
              value={ceiling}
              onChange={setCeiling}
            />
          </>
        )}
      </div>
      {external && (
        <AgentNotes
          agentId={draft.agent_id || (role?.default_agent_id ?? "")}
          mode={draft.approval_mode}
          provider={agentRole?.default_provider}
          model={agentRole?.default_model}
        />
      )}
    </EditorDialog>
  );
}
