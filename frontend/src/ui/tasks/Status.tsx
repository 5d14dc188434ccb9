import clsx from "clsx";
import {
  AlarmClock,
  CircleCheck,
  CircleDashed,
  CircleStop,
  CircleX,
  Clock,
  Hand,
  History,
  LoaderCircle,
  MessageSquare,
  type LucideIcon,
} from "lucide-react";
import type { Chat } from "../../api/queries/chats";
import type { Status } from "../../api/queries/tasks";

export const statuses: Record<Status, { name: string; icon: LucideIcon; iconClass: string }> = {
  awaiting_approval: { name: "Needs you", icon: Hand, iconClass: "text-warn" },
  running: { name: "Working", icon: LoaderCircle, iconClass: "animate-spin text-accent" },
  queued: { name: "Queued", icon: Clock, iconClass: "text-soft" },
  completed: { name: "Done", icon: CircleCheck, iconClass: "text-good" },
  failed: { name: "Failed", icon: CircleX, iconClass: "text-bad" },
  cancelled: { name: "Stopped", icon: CircleStop, iconClass: "text-soft" },
  not_started: { name: "Not started", icon: CircleDashed, iconClass: "text-soft" },
};

const rewound = { name: "Rewound", icon: History, iconClass: "text-soft" };

const waiting = { name: "Waiting", icon: AlarmClock, iconClass: "text-soft" };

/** A task or a run. */
interface HasStatus {
  status: Status;
  stopped_by?: string;
  pending_approval_count?: number;
  /** Set while it waits for an agent's usage limit. */
  resume_at?: string;
}

/** A run that a rewind made is recorded as stopped, though nothing was. */
export function statusOf({ status, stopped_by, pending_approval_count, resume_at }: HasStatus) {
  if (resume_at) return waiting;
  if (status === "running" && pending_approval_count) return statuses.awaiting_approval; // a subagent asks
  return status === "cancelled" && stopped_by === "rewind" ? rewound : statuses[status];
}

export function StatusIcon({ of }: { of: HasStatus }) {
  const { name, icon: Icon, iconClass } = statusOf(of);
  return <Icon role="img" aria-label={name} className={iconClass} />;
}

export function StatusLabel({ of, className }: { of: HasStatus; className?: string }) {
  const { name, icon: Icon, iconClass } = statusOf(of);
  return (
    <span role="status" className={clsx("flex shrink-0 items-center gap-1.5 text-soft", className)}>
      <Icon className={iconClass} />
      {name}
    </span>
  );
}

/** A chat is never done, so its icon shows a status only while it works, waits or has failed. */
export function ChatIcon({ chat: { status, resume_at } }: { chat: Chat }) {
  const idle = status === "idle" || status === "completed" || status === "cancelled";
  return idle ? <MessageSquare className="text-soft" /> : <StatusIcon of={{ status, resume_at }} />;
}
