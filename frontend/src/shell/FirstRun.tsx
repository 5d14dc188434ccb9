import { FlaskConical } from "lucide-react";
import { useInstalledAgents } from "../api/queries/agents";
import { useSample } from "../api/queries/tasks";
import { Connect } from "../settings/models/Connect";
import { Button } from "../ui/base/Button";
import { RetryableError } from "../ui/base/Notice";
import { List, PageBody, Row, Section } from "../ui/base/Page";
import { InstalledAgents } from "./InstalledAgents";

export function FirstRun() {
  const sample = useSample();
  const firstStep = useInstalledAgents().length > 0 ? "Choose an agent or connect a model" : "Connect a model";
  return (
    <PageBody>
      <div className="pt-[5vh]">
        <h1 className="text-2xl font-semibold tracking-tight">Welcome to Hecate</h1>
        <p className="mt-2 text-[0.9375rem] text-soft">
          {firstStep}, then give it work. You can take back each change.
        </p>
      </div>
      <InstalledAgents />
      <Connect />
      <Section title="No model yet?">
        <List>
          <Row
            icon={<FlaskConical className="text-soft" />}
            title="Fix a failing test in a small repository"
            detail="The model is scripted. The tools, the sandbox and the approvals are real."
          >
            <Button busy={sample.isPending} onClick={() => sample.mutate()}>
              Try a sample
            </Button>
          </Row>
        </List>
        <RetryableError action={sample} />
      </Section>
    </PageBody>
  );
}
