import { useMutation } from "@tanstack/react-query";
import { Bot, Pencil, Plus, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { refresh } from "../../api/cache";
import { api, byId } from "../../api/client";
import { useAgents, type Agent } from "../../api/queries/agents";
import { joinFacts } from "../../lib/format";
import { UnconfinedBadge } from "../../ui/agents/AgentBadges";
import { Button, CopyButton } from "../../ui/base/Button";
import { Confirm, Menu } from "../../ui/base/Dialog";
import { ErrorNotice, Loaded, Notice } from "../../ui/base/Notice";
import { Badge, List, Section } from "../../ui/base/Page";
import { VisibleText } from "../../ui/text/VisibleText";
import { AgentAccess } from "./AgentAccess";
import { AgentDialog } from "./AgentDialog";
import { AgentGrants } from "./AgentGrants";
import { QuotaChoice } from "./QuotaChoice";
import { TestRefusals } from "./TestRefusals";

export function Agents() {
  const [editing, setEditing] = useState<Agent | "new">();
  return (
    <>
      <Section
        title="External agents"
        about="Other vendors' agents, with Hecate's sandbox, modes, Inbox and rewind."
        action={
          <Button icon={Plus} onClick={() => setEditing("new")}>
            Add an agent
          </Button>
        }
      >
        <Loaded query={useAgents()}>
          {(agents) => (
            <List>
              {agents
                .toSorted((a, b) => Number(b.available) - Number(a.available))
                .map((agent) => (
                  <AgentRow key={agent.id} agent={agent} edit={() => setEditing(agent)} />
                ))}
            </List>
          )}
        </Loaded>
      </Section>
      <QuotaChoice />
      <AgentGrants />
      {editing && <AgentDialog agent={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}

const statuses = {
  unverified: { name: "Found", tone: "plain" },
  ready: { name: "Ready", tone: "good" },
  not_installed: { name: "Not installed", tone: "plain" },
  auth_required: { name: "Needs sign-in", tone: "warn" },
  error: { name: "Failed", tone: "bad" },
} as const;

type Action = "probe" | "authenticate" | "logout";

function AgentRow({ agent, edit }: { agent: Agent; edit: () => void }) {
  const { id, name, status, capabilities, agent_info: info } = agent;
  const [removing, setRemoving] = useState(false);
  const waiting = useRef<AbortController>(undefined);
  const action = useMutation({
    mutationFn: async (what: Action) => {
      waiting.current = new AbortController();
      const { signal } = waiting.current;
      await api.POST(`/agent-adapters/{id}/${what}`, { ...byId(id), signal }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
    },
    onSettled: () => refresh("agents"),
  });
  const remove = useMutation({ mutationFn: () => api.DELETE("/agent-adapters/{id}", byId(id)) });
  const runningAction = action.isPending ? action.variables : undefined;
  const button = (what: Action, label: string) => (
    <Button
      busy={runningAction === what}
      disabled={!!runningAction && runningAction !== what}
      onClick={() => action.mutate(what)}
    >
      {label}
    </Button>
  );
  const command = [agent.path ?? agent.command, ...(agent.args ?? [])].join(" ");
  const install = !agent.available && agent.install_hint;
  // With a grant on offer below, the hint would only point back to this page.
  const hint = !agent.refusals?.some(({ grantable }) => grantable) && agent.hint;
  const statusError = !install && !runningAction && agent.error;
  const signsIn = capabilities?.supports_authenticate || (agent.available && agent.separate_sign_in === "offered");
  const signsOut = agent.separate_sign_in === "made" || (capabilities?.supports_logout && status !== "auth_required");
  return (
    <li className="flex flex-col gap-2 px-4 py-2.5">
      <div className="flex items-center gap-3">
        <Bot className="text-soft" />
        <div className="min-w-0 flex-1">
          <p className="flex items-center gap-2 font-medium">
            <span className="truncate">{name}</span>
            <Badge tone={statuses[status].tone}>{statuses[status].name}</Badge>
            {agent.available && <UnconfinedBadge agentId={id} />}
            <span className="truncate text-xs font-normal text-soft">
              {joinFacts(info?.version && `version ${info.version}`, agent.auth_status === "ok" && "signed in")}
            </span>
          </p>
          <p className="truncate font-mono text-xs text-soft" title={install || command}>
            <VisibleText text={install || command} />
          </p>
        </div>
        {install && <CopyButton text={install} label={`Copy how to install ${name}`} />}
        {signsIn && agent.auth_status !== "ok" && button("authenticate", "Sign in")}
        {signsOut && button("logout", "Sign out")}
        {agent.available && button("probe", "Test")}
        {agent.custom && (
          <Menu
            label={`Actions for ${name}`}
            items={[
              { name: "Edit", icon: Pencil, onSelect: edit },
              { name: "Remove", icon: Trash2, onSelect: () => setRemoving(true) },
            ]}
          />
        )}
      </div>
      {runningAction === "authenticate" && (
        <Notice title={`Waiting for ${name}.`} detail="If it opens a page in your browser, sign in there.">
          <Button onClick={() => waiting.current?.abort()}>Cancel</Button>
        </Notice>
      )}
      {statusError ? (
        <Notice tone={status === "auth_required" ? "warn" : "bad"} title={statusError} detail={hint} />
      ) : (
        <ErrorNotice error={action.error} />
      )}
      {!runningAction && <TestRefusals agent={agent} testAgain={() => action.mutate("probe")} />}
      {agent.available && (
        <div className="-mt-1 -mb-1.5 pl-7">
          <AgentAccess agent={agent} />
        </div>
      )}
      {removing && (
        <Confirm title={`Remove ${name}?`} verb="Remove" action={remove} onClose={() => setRemoving(false)}>
          Its grants are revoked. Its chats can still be read, but not continued.
        </Confirm>
      )}
    </li>
  );
}
