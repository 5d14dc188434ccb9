import type { Api } from "../types";

/** One batch of the live stream. `n` counts batches; `fresh` marks the first after connecting. */
export interface Frame {
  n: number;
  fresh: boolean;
  update: Api["Update"];
}

export interface Feed {
  n: number;
  /** The latest streamed text of each run, oldest first. */
  drafts: readonly Api["Draft"][];
}

export const emptyFeed: Feed = { n: 0, drafts: [] };

// A draft outlives its call, so that its text stays up until the stored reply has been read.
const maxDrafts = 256;
const draftCancellingEvents = new Set(["model.call.retrying", "model.call.abandoned", "gap.run_disconnected"]);

const dependents: Record<string, string[]> = {
  tasks: ["inbox"],
  races: ["tasks"],
  providers: ["settings"],
  settings: ["allowance"],
  presets: ["allowance"],
  rules: ["allowance"],
  agent_access: ["agents"],
  no_sandbox: ["sandbox"],
  grants: ["allowance", "review"],
};

/**
 * Applies a frame, and gives the query keys that it makes stale. Frames only
 * say what to read again, so none has to be waited for: after a gap everything
 * is read again (the empty key), which makes the late frames redundant.
 */
export function applyFrame(feed: Feed, { n, fresh, update }: Frame): { feed: Feed; stale: string[][] } {
  if (n <= feed.n) return { feed, stale: [] };
  if (fresh || n > feed.n + 1) return { feed: { n, drafts: update.drafts }, stale: [[]] };

  const replaced = new Set(update.drafts.map((draft) => draft.run_id));
  const topics = new Set(update.changed);
  const runs = new Set<string>();
  for (const event of update.events) {
    runs.add(event.run_id);
    if (draftCancellingEvents.has(event.type)) replaced.add(event.run_id);
    if (/^(run|task|approval)\./.test(event.type)) topics.add("tasks");
    if (/^(workspace\.(changed|landed)|run\.checked)$/.test(event.type)) topics.add("changes");
    if (event.type === "workspace.landed") topics.add("behind");
    // A rewind or an update outdates the verdict that a race shows.
    if (event.data instanceof Object && ("rewind" in event.data || "base" in event.data)) topics.add("tasks");
    if (event.data instanceof Object && "base" in event.data) topics.add("behind");
  }
  for (const topic of topics) dependents[topic]?.forEach((dependent) => topics.add(dependent));
  const drafts = [...feed.drafts.filter((draft) => !replaced.has(draft.run_id)), ...update.drafts].slice(-maxDrafts);
  return {
    feed: { n, drafts },
    stale: [...[...topics].map((topic) => [topic]), ...[...runs].map((id) => ["run", id])],
  };
}
