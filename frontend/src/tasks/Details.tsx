import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, data } from "../api/client";
import { pathOf } from "../api/queries/runs";
import { folderOf } from "../api/queries/tasks";
import type { Api } from "../api/types";
import { bytes, cost, dateTime, dollars, joinFacts } from "../lib/format";
import { CopyButton } from "../ui/base/Button";
import { Disclosure } from "../ui/base/Disclosure";
import { Loaded } from "../ui/base/Notice";
import { Facts, PageBody, Section } from "../ui/base/Page";
import { Paged } from "../ui/base/Paged";
import { Code, Json } from "../ui/text/Code";
import { VisibleText } from "../ui/text/VisibleText";

function copyable(name: string, text?: string) {
  return (
    text && (
      <span className="flex items-center gap-1">
        <code className="text-xs">{text}</code>
        <CopyButton text={text} label={`Copy the ${name}`} />
      </span>
    )
  );
}

/** The ids and raw records of a run. */
export function Details({ task, run }: { task: Api["Task"]; run: Api["Run"] }) {
  const params = { path: pathOf(run) };
  const steps = useQuery({
    queryKey: ["run", run.id, "steps"],
    queryFn: () => data(api.GET("/tasks/{id}/runs/{run_id}/steps", { params })),
  });
  const artifacts = useQuery({
    queryKey: ["run", run.id, "artifacts"],
    queryFn: () => data(api.GET("/tasks/{id}/runs/{run_id}/artifacts", { params })),
  });
  const ownAgent = run.execution_kind === "agent_loop";
  return (
    <PageBody>
      <Section title={`Run ${run.number}`}>
        <Facts
          of={{
            Started: run.started_at && dateTime(run.started_at),
            Ended: run.finished_at && dateTime(run.finished_at),
            Model: joinFacts(run.model, run.provider, run.reasoning_effort && `effort ${run.reasoning_effort}`),
            "Model calls": ownAgent
              ? `${run.model_call_count}${task.max_model_calls ? ` of at most ${task.max_model_calls}` : ""}`
              : run.relayed_call_count,
            Cost:
              (ownAgent || !!run.requested_model) &&
              joinFacts(
                cost(run.total_cost_micros_usd, run.cost_unknown),
                run.prior_cost_micros_usd > 0 && `${dollars(run.prior_cost_micros_usd)} in earlier runs`,
              ),
            Folder: copyable("folder", folderOf(task)),
            "Isolated copy": task.workspace_mode !== "in_place" && copyable("path of the copy", run.workspace_path),
            "Task id": copyable("task id", task.id),
            "Run id": copyable("run id", run.id),
            "Trace id": copyable("trace id", run.trace_id),
          }}
        />
      </Section>
      <Section title="Steps">
        <Loaded query={steps}>
          {(all) => (
            <Records
              all={all}
              name={(step) => `${step.index}. ${step.title}`}
              note={(step) => step.status.replace("_", " ")}
              body={(step) => <Json value={step} />}
            />
          )}
        </Loaded>
      </Section>
      <Section title="Artifacts">
        <Loaded query={artifacts}>
          {(all) => (
            <Records
              all={all}
              name={(artifact) => artifact.name}
              note={(artifact) => joinFacts(artifact.kind.replace("_", " "), bytes(artifact.size_bytes))}
              body={(artifact) =>
                artifact.content_text ? (
                  <Code
                    scroll
                    text={artifact.content_text}
                    language={/json|diff|markdown/.exec(artifact.mime_type)?.[0]}
                  />
                ) : (
                  <p className="text-soft">It is empty.</p>
                )
              }
            />
          )}
        </Loaded>
      </Section>
    </PageBody>
  );
}

function Records<T extends { id: string }>({
  all,
  name,
  note,
  body,
}: {
  all: T[];
  name(record: T): string;
  note(record: T): string;
  body(record: T): ReactNode;
}) {
  if (all.length === 0) return <p className="text-soft">None so far. They appear as the run works.</p>;
  return (
    <Paged all={all}>
      {(record) => (
        <Disclosure
          key={record.id}
          id={record.id}
          summary={
            <>
              <span className="flex-1 truncate">
                <VisibleText text={name(record)} />
              </span>
              <span className="shrink-0 text-xs text-soft">{note(record)}</span>
            </>
          }
        >
          {body(record)}
        </Disclosure>
      )}
    </Paged>
  );
}
