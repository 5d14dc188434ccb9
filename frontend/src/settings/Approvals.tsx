import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { lockOf, useRules, useSandbox, useSaveSettings } from "../api/queries/settings";
import type { Api } from "../api/types";
import { toggled } from "../lib/list";
import { RuleName } from "../ui/approvals/CallDetails";
import { Button } from "../ui/base/Button";
import { Checkbox, Locked } from "../ui/base/Field";
import { Loaded, RetryableError } from "../ui/base/Notice";
import { List, Row, Section } from "../ui/base/Page";

const gates = {
  shell_exec: { label: "Running commands", hint: "Shell commands, unless a rule covers them." },
  file_write: { label: "Changing files", hint: "You see the diff first." },
  git_exec: { label: "Using Git", hint: "Git commands that change something." },
  network_egress: { label: "Using the network", hint: "Anything that could send your code elsewhere." },
  read_file: { label: "Reading files", hint: "Reads, searches, diffs and commands that only read." },
  all_tools: { label: "Every step", hint: "Whatever the other choices say." },
};

export function Approvals({ settings }: { settings: Api["Setup"] }) {
  const save = useSaveSettings();
  const [chosen, setChosen] = useState<string[]>();
  const lockedBy = lockOf(settings.locks, "approval_policies");
  const on = chosen ?? settings.approval_policies;
  const setGate = (gate: string, checked: boolean) => {
    const approval_policies = toggled(on, gate, checked);
    setChosen(approval_policies);
    save.mutate({ approval_policies }, { onSettled: () => setChosen(undefined) });
  };
  return (
    <>
      <Section
        title="Ask me before"
        about="For every task. A work policy can ask for more, or refuse instead of asking."
        action={lockedBy && <Locked by={lockedBy} />}
      >
        <div className="grid grid-cols-2 gap-4 rounded-lg border bg-card p-4">
          {Object.entries(gates).map(([gate, words]) => (
            <Checkbox
              key={gate}
              {...words}
              disabled={!!lockedBy}
              checked={on.includes(gate)}
              onChange={(checked) => setGate(gate, checked)}
            />
          ))}
        </div>
        <RetryableError action={save} />
      </Section>
      <Rules />
      <Hooks settings={settings} />
    </>
  );
}

function Rules() {
  const revoke = useMutation({ mutationFn: (id: string) => api.DELETE("/approval-rules/{id}", byId(id)) });
  return (
    <Section
      title="Saved rules"
      about="Commands and hosts that need no approval in a folder. A final * stands for any further arguments."
    >
      <Loaded query={useRules()}>
        {(rules) => (
          <List>
            {rules.length === 0 && (
              <Row title="No saved rules" detail="To save one, tick it under “Always allow” when you approve it." />
            )}
            {rules.map(({ id, command, folder }) => (
              <Row key={id} title={<RuleName rule={command} />} detail={folder}>
                <Button variant="quiet" onClick={() => revoke.mutate(id)}>
                  Revoke
                </Button>
              </Row>
            ))}
          </List>
        )}
      </Loaded>
      <RetryableError action={revoke} />
      <ReadingRule />
    </Section>
  );
}

function ReadingRule() {
  const sandbox = useSandbox().data;
  const save = useMutation({
    mutationFn: (on: boolean) => api.PATCH("/sandbox", { body: { ask_before_reading: !on } }),
  });
  return (
    <div className="flex flex-col gap-3 rounded-lg border bg-card p-4">
      <Checkbox
        label="Run commands that only read without asking"
        hint="Such as ls, cat, rg and git log, in the sandbox of any folder. One that could show a secret file still asks."
        disabled={!sandbox}
        checked={save.isPending ? save.variables : !sandbox?.ask_before_reading}
        onChange={save.mutate}
      />
      <RetryableError action={save} />
    </div>
  );
}

function Hooks({ settings }: { settings: Api["Setup"] }) {
  const save = useSaveSettings();
  const lockedBy = lockOf(settings.locks, "hooks_off");
  return (
    <Section title="Hooks" action={lockedBy && <Locked by={lockedBy} />}>
      <div className="flex flex-col gap-3 rounded-lg border bg-card p-4">
        <Checkbox
          label="Run the hooks in Claude Code's settings"
          hint="They run in a sandbox. A repository's ask you first."
          disabled={!!lockedBy}
          checked={save.isPending ? !save.variables.hooks_off : !settings.hooks_off}
          onChange={(on) => save.mutate({ hooks_off: !on })}
        />
        <RetryableError action={save} />
      </div>
    </Section>
  );
}
