import { useMutation } from "@tanstack/react-query";
import {
  ArrowRightLeft,
  Braces,
  CircleStop,
  FileText,
  Flag,
  ListChecks,
  RotateCcw,
  Route,
  ShieldCheck,
  SquarePen,
  Trash2,
} from "lucide-react";
import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { api, byId, data } from "../api/client";
import { saveFile } from "../api/native";
import { useAgent } from "../api/queries/agents";
import { canHandOver } from "../api/queries/handover";
import { useStartRun, useStop } from "../api/queries/runs";
import { folderOf, hasConversation, isLive, isSample } from "../api/queries/tasks";
import type { Api } from "../api/types";
import { AgentBadges } from "../ui/agents/AgentBadges";
import { GrantList } from "../ui/approvals/GrantList";
import { Button, LinkButton } from "../ui/base/Button";
import { Dialog, Menu } from "../ui/base/Dialog";
import { RetryableError } from "../ui/base/Notice";
import { Badge, PageHeader } from "../ui/base/Page";
import { ModePicker, modesFor, type Mode } from "../ui/forms/ModePicker";
import { ContinueWith } from "../ui/handover/ContinueWith";
import { ProjectLink } from "../ui/projects/ProjectLinks";
import { DeleteTask } from "../ui/tasks/DeleteTask";
import { StatusLabel } from "../ui/tasks/Status";
import { reusePrompt } from "./useNewTask";
import { EditCheck } from "./EditCheck";

function useTaskActions(task: Api["Task"]) {
  const [, navigate] = useLocation();
  const save = useMutation({
    async mutationFn(format: "markdown" | "json" | "atif") {
      const file = await data(api.GET("/tasks/{id}/export", { params: { path: { id: task.id }, query: { format } } }));
      await saveFile(file);
    },
  });
  const reuse = () => {
    reusePrompt(task.prompt ?? "", folderOf(task), task.project_id);
    navigate("/new");
  };
  const setMode = useMutation({
    mutationFn: (approval_mode: Mode) => api.POST("/tasks/{id}/mode", { ...byId(task.id), body: { approval_mode } }),
  });
  return { save, reuse, setMode, stop: useStop(), restart: useStartRun(task.id) };
}

export function TaskHeader({ task, children }: { task: Api["Task"]; children: ReactNode }) {
  const [, navigate] = useLocation();
  const { save, reuse, setMode, stop, restart } = useTaskActions(task);
  const [deleting, setDeleting] = useState(false);
  const [showingGrants, setShowingGrants] = useState(false);
  const [editingCheck, setEditingCheck] = useState(false);
  const [handingOver, setHandingOver] = useState(false);
  const hasModes = hasConversation(task) && !task.workflow_mode && !task.delegation;
  const agent = useAgent(task.agent_id);
  const live = isLive(task.status);
  const partOfAnother = !!task.origin_kind;
  const ofRace = task.origin_kind === "race";
  return (
    <>
      <PageHeader title={task.title ?? "Task"}>
        <ProjectLink id={task.project_id} itemId={task.work_item_id} />
        {isSample(task) && <Badge tone="accent">Scripted model</Badge>}
        {task.workflow_mode === "qa" && <Badge>QA</Badge>}
        <AgentBadges agentId={task.agent_id} />
        {hasModes && (
          <ModePicker
            mode={task.approval_mode as Mode}
            choices={ofRace ? ["ask", "auto"] : modesFor(agent, task.approval_mode ?? "")}
            onChange={setMode.mutate}
          />
        )}
        {task.agent_preset_name && <Badge>{task.agent_preset_name}</Badge>}
        {ofRace && (
          <LinkButton variant="quiet" icon={Flag} to={`/races/${task.origin_id}`}>
            Race
          </LinkButton>
        )}
        {children}
        <StatusLabel of={task} className="px-2" />
        {live && (
          <Button
            icon={CircleStop}
            busy={stop.isPending}
            onClick={() => stop.mutate({ id: task.id, run_id: task.latest_run_id ?? "" })}
          >
            Stop
          </Button>
        )}
        <Menu
          label="Task actions"
          items={[
            {
              name: "Continue with…",
              icon: ArrowRightLeft,
              disabled: live || partOfAnother || !task.latest_run_id || !canHandOver(task),
              onSelect: () => setHandingOver(true),
            },
            {
              name: "Retry from the start",
              icon: RotateCcw,
              disabled: live || partOfAnother || !task.latest_run_id,
              onSelect: () => restart.mutate({ how: "start" }),
            },
            { name: "Use the prompt in a new task", icon: SquarePen, disabled: !task.prompt, onSelect: reuse },
            {
              name: task.check_command ? "Change the check" : "Add a check",
              icon: ListChecks,
              disabled: live || partOfAnother || !hasModes,
              onSelect: () => setEditingCheck(true),
            },
            { name: "Grants", icon: ShieldCheck, onSelect: () => setShowingGrants(true) },
            { name: "Export as Markdown", icon: FileText, onSelect: () => save.mutate("markdown") },
            { name: "Export as JSON", icon: Braces, onSelect: () => save.mutate("json") },
            {
              name: "Export as ATIF trajectory",
              icon: Route,
              disabled: task.execution_kind !== "agent_loop" || !task.latest_run_id,
              onSelect: () => save.mutate("atif"),
            },
            { name: "Delete", icon: Trash2, disabled: live || partOfAnother, onSelect: () => setDeleting(true) },
          ]}
        />
      </PageHeader>
      <div className="flex flex-col gap-2 border-b p-2 empty:hidden">
        {live && <RetryableError action={stop} />}
        <RetryableError action={restart} />
        <RetryableError action={setMode} />
        <RetryableError action={save} />
      </div>
      {showingGrants && <TaskGrants taskId={task.id} onClose={() => setShowingGrants(false)} />}
      {handingOver && <ContinueWith taskId={task.id} onClose={() => setHandingOver(false)} />}
      {editingCheck && <EditCheck task={task} onClose={() => setEditingCheck(false)} />}
      {deleting && (
        <DeleteTask
          id={task.id}
          isolated={task.workspace_mode !== "in_place"}
          onDeleted={() => navigate("/tasks", { replace: true })}
          onClose={() => setDeleting(false)}
        />
      )}
    </>
  );
}

/** What one task or chat has been granted, and its folder. */
function TaskGrants({ taskId, onClose }: { taskId: string; onClose: () => void }) {
  return (
    <Dialog title="Grants" onClose={onClose}>
      <GrantList taskId={taskId} />
    </Dialog>
  );
}
