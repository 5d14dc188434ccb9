import { Fault } from "../../api/fault";
import { useInstalledAgents } from "../../api/queries/agents";
import { Button, LinkButton } from "../base/Button";
import { ErrorNotice, Notice } from "../base/Notice";

/** It offers the agents that are installed too, since they need no model. */
export function NoModelNotice({ chooseAgent }: { chooseAgent: (id: string) => void }) {
  const agents = useInstalledAgents();
  return (
    <Notice title="No model is connected yet." detail="What you type here is kept while you connect one.">
      <LinkButton to="/settings/models">Connect a model</LinkButton>
      {agents.map(({ id, name }) => (
        <Button key={id} onClick={() => chooseAgent(id)}>
          Use {name}
        </Button>
      ))}
    </Notice>
  );
}

interface Props {
  error: unknown;
  retry: () => void;
  chooseFolder: () => void;
}

/** Why a chat or a task did not start. If its folder was refused, it offers another folder instead of a retry. */
export function StartProblem({ error, retry, chooseFolder }: Props) {
  const aboutFolder = Fault.is(error, "invalid_request") && /folder/i.test(error.message + error.remedy);
  return (
    <ErrorNotice error={error} retry={aboutFolder ? undefined : retry}>
      {aboutFolder && <Button onClick={chooseFolder}>Choose a folder</Button>}
    </ErrorNotice>
  );
}
