import { Bot } from "lucide-react";
import { useLocation } from "wouter";
import { useInstalledAgents } from "../api/queries/agents";
import { Button } from "../ui/base/Button";
import { List, Row, Section } from "../ui/base/Page";
import { withAgent } from "../ui/forms/agentForm";
import { newChatForm } from "../ui/forms/chatForm";
import { newTaskForm } from "../ui/forms/taskForm";

/** Offers the external agents that were found, which need no provider. */
export function InstalledAgents() {
  const agents = useInstalledAgents();
  const [, navigate] = useLocation();
  if (agents.length === 0) return null;
  const choose = (id: string) => {
    newChatForm.change(withAgent(id));
    newTaskForm.change(withAgent(id));
    navigate("/chats/new");
  };
  return (
    <Section title="Agents that you have installed" about="Each can use its own sign-in, with no model connected.">
      <List>
        {agents.map(({ id, name, confined }) => (
          <Row
            key={id}
            icon={<Bot className="text-soft" />}
            title={name}
            detail={confined ? "Runs in Hecate's sandbox" : "Runs outside the sandbox, with all your rights"}
          >
            <Button variant="primary" onClick={() => choose(id)}>
              Use {name}
            </Button>
          </Row>
        ))}
      </List>
    </Section>
  );
}
