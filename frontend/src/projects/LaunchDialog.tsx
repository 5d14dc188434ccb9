import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { useAgentName } from "../api/queries/agents";
import { itemRecordParams, useWorkQuery, type Item } from "../api/queries/projects";
import { usePresets, useSettings } from "../api/queries/settings";
import type { Api } from "../api/types";
import { dollars, joinFacts } from "../lib/format";
import { ownSignIn } from "../ui/agents/AgentModel";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { Button, LinkButton } from "../ui/base/Button";
import { Dialog } from "../ui/base/Dialog";
import { Disclosure } from "../ui/base/Disclosure";
import { ErrorNotice, Loaded, Notice } from "../ui/base/Notice";
import { Badge, Facts, List, Row } from "../ui/base/Page";
import { Footer } from "../ui/forms/Editor";
import { PermissionsPreview } from "../ui/forms/PermissionsPreview";
import { PriceNeeded } from "../ui/models/PriceNeeded";
import { Code } from "../ui/text/Code";

const route = "/projects/{id}/work-items/{item_id}/assignments/{record_id}";
const kinds = { role: "Role", memory: "Memory", context_source: "Guidance", skill: "Skill" };
const amounts = { body: "Included", name: "Name only", nothing: "Left out" };

/** What an assignment would start with or, with `past`, what it did start with. */
export function LaunchDialog({
  item,
  id,
  past,
  onClose,
}: {
  item: Item;
  id: string;
  past: boolean;
  onClose: () => void;
}) {
  const at = itemRecordParams(item, id);
  const plan = useWorkQuery([item.id, id, past ? "context" : "preflight"], () =>
    data(past ? api.GET(`${route}/context`, at) : api.GET(`${route}/preflight`, at)),
  );
  const start = useMutation({ mutationFn: () => api.POST(`${route}/start`, at), onSuccess: onClose });
  return (
    <Dialog title={past ? "What the assignment was given" : "Start the assignment"} wide onClose={onClose}>
      <Loaded query={plan}>
        {(read) => (
          <>
            {!start.isPending &&
              read.blockers.map(({ message, operator_action }) => (
                <Notice key={message} tone="bad" title={message} detail={operator_action}>
                  {operator_action.includes("project's settings") && (
                    <LinkButton to={`/projects/${item.project_id}/settings`}>Open the project's settings</LinkButton>
                  )}
                  {operator_action.includes("provider") && (
                    <LinkButton to="/settings/models">Open model settings</LinkButton>
                  )}
                </Notice>
              ))}
            {read.warnings.map((warning) => (
              <Notice key={warning} tone="warn" title={warning} />
            ))}
            <Plan id={id} plan={read} past={past} />
            <ErrorNotice error={start.error} />
            {!past && (
              <Footer>
                <Button onClick={onClose}>Not now</Button>
                <Button variant="primary" disabled={!read.ready} busy={start.isPending} onClick={() => start.mutate()}>
                  Start
                </Button>
              </Footer>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Plan({
  id,
  plan: { task, context, driver_kind, ready },
  past,
}: {
  id: string;
  plan: Api["LaunchPlan"];
  past: boolean;
}) {
  const builtIn = driver_kind === "hecate_task";
  const agent = useAgentName(task.agent_id ?? "");
  const defaultModel = useSettings().data?.default_model;
  const preset = usePresets().data?.find((one) => one.id === task.agent_preset_id);
  return (
    <>
      <Facts
        of={{
          Agent: task.agent_id && agent,
          Model: task.requested_model ?? (builtIn ? defaultModel || "The first available" : ownSignIn),
          "Works in":
            task.working_directory &&
            `${task.workspace_mode === "in_place" ? "" : "A copy of "}${task.working_directory}`,
          "Work policy": preset?.name,
          "Cost ceiling": task.budget_micros_usd ? dollars(task.budget_micros_usd) : "None",
        }}
      />
      {!past && task.agent_id && (
        <AgentNotes
          agentId={task.agent_id}
          mode={task.approval_mode}
          provider={task.requested_provider}
          model={task.requested_model}
        />
      )}
      {!past && !!task.budget_micros_usd && (
        <PriceNeeded provider={task.requested_provider} model={task.requested_model} />
      )}
      <Disclosure
        id={`launch/${id}`}
        summary={
          <>
            <span className="shrink-0 font-medium">Prompt</span>
            <span className="flex-1 truncate text-soft">{task.prompt}</span>
          </>
        }
      >
        <Code text={task.prompt ?? ""} scroll />
      </Disclosure>
      {context.length > 0 && (
        <List>
          {context.map(({ kind, title, sent, reason, truncated }, i) => (
            <Row key={i} title={title} detail={joinFacts(kinds[kind], reason)}>
              <Badge tone={sent === "body" ? "good" : "plain"}>{truncated ? "Cut short" : amounts[sent]}</Badge>
            </Row>
          ))}
        </List>
      )}
      {ready && !past && <PermissionsPreview draft={task} />}
    </>
  );
}
