import { useMutation, useQuery } from "@tanstack/react-query";
import { GitCommitHorizontal } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { refresh } from "../../api/cache";
import { api, data } from "../../api/client";
import { Fault } from "../../api/fault";
import type { RunPath } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Button, CopyButton } from "../base/Button";
import { Dialog, SubmitButtons } from "../base/Dialog";
import { Field, Form, Input, SegmentedControl, Textarea } from "../base/Field";
import { ErrorNotice, Loaded, Notice } from "../base/Notice";

interface Props {
  task: Api["Task"];
  path: RunPath;
  selection: Pick<Api["Selection"], "expected_revision" | "paths">;
  onClose: () => void;
}

type Skips = Pick<Api["Committing"], "allow_unchecked" | "skip_hooks">;

const readPlan = (path: RunPath) => data(api.GET("/tasks/{id}/runs/{run_id}/changes/commit", { params: { path } }));

/** Commits the chosen files to a branch, and shows why if the hooks or the check refuse. */
export function CommitDialog({ selection, ...props }: Props) {
  // What was on the screen when the dialog opened is what was reviewed.
  const [reviewed] = useState(selection);
  const plan = useQuery({
    queryKey: ["commit plan", props.path.run_id],
    queryFn: () => readPlan(props.path),
    staleTime: Infinity,
    gcTime: 0,
  });
  return (
    <Dialog title="Commit to a branch" onClose={props.onClose}>
      <Loaded query={plan}>{(suggested) => <CommitForm {...props} selection={reviewed} plan={suggested} />}</Loaded>
    </Dialog>
  );
}

function CommitForm({ task, path, selection, plan, onClose }: Props & { plan: Api["CommitPlan"] }) {
  const [branch, setBranch] = useState(plan.branch);
  const [message, setMessage] = useState(plan.message);
  const [shape, setShape] = useState<"keep" | "single">(plan.commits.length > 0 ? "keep" : "single");
  const suggested = branch.trim() === plan.branch;
  // Closing the dialog stops a check that is still running, and with it the commit.
  const request = useRef<AbortController>(undefined);
  useEffect(() => () => request.current?.abort(), []);
  const commit = useMutation({
    mutationFn(skips: Skips) {
      request.current = new AbortController();
      return data(
        api.POST("/tasks/{id}/runs/{run_id}/changes/commit", {
          params: { path },
          body: { ...selection, ...skips, branch: branch.trim(), message: shape === "single" ? message : undefined },
          signal: request.current.signal,
        }),
      );
    },
    onSettled: () => refresh("changes"),
  });
  if (commit.data) return <Result done={commit.data} onClose={onClose} />;
  const checks = task.check_command && !commit.variables?.allow_unchecked;
  const hooks = plan.hooks && !commit.variables?.skip_hooks;
  return (
    <Form onSubmit={() => !commit.isPending && commit.mutate({})}>
      {plan.problem && <Notice tone="warn" title={plan.problem} />}
      <Field
        label="Branch"
        hint={
          plan.exists && suggested
            ? "This task made the branch, so the new work is added to it."
            : "Your checkout and your uncommitted work stay as they are."
        }
      >
        <Input required className="font-mono" value={branch} onChange={(event) => setBranch(event.target.value)} />
      </Field>
      {plan.commits.length > 0 && (
        <SegmentedControl
          label="Commits"
          value={shape}
          options={{ keep: "Keep the agent's commits", single: "One commit" }}
          onChange={setShape}
        />
      )}
      {shape === "keep" ? (
        <Subjects subjects={plan.commits} />
      ) : (
        <Field label="Message">
          <Textarea required rows={4} value={message} onChange={(event) => setMessage(event.target.value)} />
        </Field>
      )}
      {!commit.error && (checks || hooks) && (
        <p role="status" className="text-xs text-soft">
          {checks && (
            <>
              {commit.isPending ? "Running " : "First, Hecate runs "}
              <code>{task.check_command}</code> on a clean checkout of the commit.{" "}
            </>
          )}
          {hooks && "Your commit hooks run in the sandbox."}
        </p>
      )}
      <Refusal error={commit.error} skip={(skips) => commit.mutate({ ...commit.variables, ...skips })} />
      <SubmitButtons onClose={onClose} busy={commit.isPending}>
        {commit.error ? "Try again" : "Commit"}
      </SubmitButtons>
    </Form>
  );
}

function Subjects({ subjects }: { subjects: string[] }) {
  return (
    <div className="flex flex-col gap-1.5">
      <ol aria-label="The agent's commits" tabIndex={0} className="max-h-40 overflow-y-auto rounded-lg border py-1.5">
        {subjects.map((subject, i) => (
          <li key={i} className="flex items-center gap-2 px-3 py-0.5">
            <GitCommitHorizontal className="text-soft" />
            <span className="truncate">{subject}</span>
          </li>
        ))}
      </ol>
      <p className="text-xs text-soft">Anything that it left uncommitted follows as one more.</p>
    </div>
  );
}

function Refusal({ error, skip }: { error: unknown; skip: (skips: Skips) => void }) {
  const output = error instanceof Fault && error.output;
  return (
    <ErrorNotice error={error}>
      {output && (
        <pre
          aria-label="Output"
          tabIndex={0}
          ref={(element) => element?.scrollTo(0, element.scrollHeight)}
          className="max-h-44 w-full overflow-auto rounded-md border bg-page px-3 py-2 text-xs whitespace-pre-wrap"
        >
          {output}
        </pre>
      )}
      {Fault.is(error, "unchecked_work") && (
        <Button onClick={() => skip({ allow_unchecked: true })}>Commit anyway</Button>
      )}
      {Fault.is(error, "commit_hook_failed") && (
        <Button onClick={() => skip({ skip_hooks: true })}>Commit without the hooks</Button>
      )}
    </ErrorNotice>
  );
}

function Result({ done, onClose }: { done: Api["Committed"]; onClose: () => void }) {
  return (
    <>
      <Notice
        tone="good"
        title={`Committed ${count(done.file_count, "file")} in ${count(done.commit_count, "commit")}.`}
        detail={done.checked && "The check passed on a clean checkout."}
      >
        <code className="text-xs">{done.branch}</code>
        <CopyButton text={done.branch ?? ""} label="Copy the branch's name" />
      </Notice>
      {done.changed_by_hooks && (
        <Notice tone="warn" title="Your hooks changed files in the commit." detail={done.changed_by_hooks.join(", ")} />
      )}
      <Button autoFocus className="self-end" onClick={onClose}>
        Done
      </Button>
    </>
  );
}
