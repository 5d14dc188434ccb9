import { GitCompareArrows, SquareTerminal, type LucideIcon } from "lucide-react";
import { titleOf, type Chat } from "../api/queries/chats";
import { useProjects } from "../api/queries/projects";
import { pathOf } from "../api/queries/runs";
import { baseName } from "../lib/format";
import { AgentBadges } from "../ui/agents/AgentBadges";
import { Button } from "../ui/base/Button";
import { Menu } from "../ui/base/Dialog";
import { DismissibleError } from "../ui/base/Notice";
import { Badge, PageHeader } from "../ui/base/Page";
import { ChangesToggle } from "../ui/changes/ChangesPanel";
import { ContinueWith } from "../ui/handover/ContinueWith";
import { ProjectLink } from "../ui/projects/ProjectLinks";
import { ChatSettings, DeleteChat, MoveChat, Rename } from "./Dialogs";
import { FindInChat } from "./FindInChat";
import { panes, type Pane, type SideState } from "./SidePanes";
import type { Actions } from "./actions";

export function ChatHeader({ chat, side, actions }: { chat: Chat; side: SideState; actions: Actions }) {
  const { dialog, open, label, stop, close, compact, save } = actions;
  const onClose = () => open(undefined);
  const place = baseName(chat.folder ?? "");
  const named = useProjects().data?.some(({ id, name }) => id === chat.project_id && name === place);
  const toggle = (pane: Pane, icon: LucideIcon) => (
    <Button
      variant="quiet"
      icon={icon}
      aria-label={panes[pane]}
      aria-expanded={side.pane === pane}
      className="-mx-0.5 aria-expanded:bg-hover aria-expanded:text-ink"
      onClick={() => side.toggle(pane)}
    />
  );
  return (
    <>
      <PageHeader title={titleOf(chat)}>
        {chat.archived && <Badge>Archived</Badge>}
        <AgentBadges agentId={chat.agent_id} />
        {chat.agent_preset && <Badge>{chat.agent_preset.name}</Badge>}
        <ProjectLink id={chat.project_id} />
        <span title={chat.workspace} className="max-w-48 shrink-0 truncate px-1 text-xs text-soft">
          {place && (chat.workspace_mode === "in_place" ? !named && place : `a copy of ${place}`)}
        </span>
        {side.run && (
          <>
            {toggle("terminals", SquareTerminal)}
            {toggle("uncommitted", GitCompareArrows)}
            <ChangesToggle path={pathOf(side.run)} panel={side.panel} />
          </>
        )}
        <Menu label="Chat actions" items={actions.inMenu} />
      </PageHeader>
      <div className="flex flex-col gap-2 border-b p-2 empty:hidden">
        {[label, stop, close, compact, save].map((action, i) => (
          <DismissibleError key={i} action={action} />
        ))}
      </div>
      {dialog === "rename" && <Rename chat={chat} onClose={onClose} />}
      {dialog === "move" && <MoveChat chat={chat} onClose={onClose} />}
      {dialog === "settings" && <ChatSettings chat={chat} onClose={onClose} />}
      {dialog === "find" && <FindInChat chat={chat.id} onClose={onClose} />}
      {dialog === "handover" && chat.task_id && <ContinueWith taskId={chat.task_id} onClose={onClose} />}
      {dialog === "delete" && <DeleteChat chat={chat} onClose={onClose} />}
    </>
  );
}
