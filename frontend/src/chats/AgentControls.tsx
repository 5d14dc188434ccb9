import { useMutation } from "@tanstack/react-query";
import { SlidersHorizontal } from "lucide-react";
import { refresh } from "../api/cache";
import { api, byId } from "../api/client";
import { useAgentSession } from "../api/queries/agents";
import { Button } from "../ui/base/Button";
import { Dialog } from "../ui/base/Dialog";
import { Select } from "../ui/base/Field";
import { ErrorNotice } from "../ui/base/Notice";
import { Picker } from "../ui/base/Picker";

/** The options of a chat's agent that Hecate leaves to it. Showing them starts nothing. */
export function AgentControls({ chatId }: { chatId: string }) {
  const session = useAgentSession(chatId).data;
  const refreshAfter = { onSettled: () => refresh("agent_sessions") };
  const start = useMutation({ mutationFn: () => api.POST("/chat/sessions/{id}/agent", byId(chatId)), ...refreshAfter });
  const set = useMutation({
    mutationFn: ({ option_id, value }: { option_id: string; value: string }) =>
      api.POST("/chat/sessions/{id}/config-options/{option_id}", {
        params: { path: { id: chatId, option_id }, query: { messages: false } },
        body: { value },
      }),
    ...refreshAfter,
  });
  const failed = [set, start].find((action) => action.error);
  return (
    <>
      {session && !session.agent_id && (
        <Button variant="quiet" small icon={SlidersHorizontal} busy={start.isPending} onClick={() => start.mutate()}>
          Load its options
        </Button>
      )}
      {session?.config_options.map(({ id, name, description, category, current_value, options }) => {
        const value = set.isPending && set.variables.option_id === id ? set.variables.value : current_value;
        const chosen = options.find((choice) => choice.value === value)?.name;
        // Hecate's own mode and model stand beside these.
        const label = category === "mode" || category === "model" ? `Its ${category}` : name;
        return (
          <Picker key={id} text={`${category === "model" ? "" : `${label}: `}${chosen ?? value}`}>
            <Select
              aria-label={label}
              title={description || name}
              value={value}
              onChange={(event) => set.mutate({ option_id: id, value: event.target.value })}
            >
              {!chosen && <option>{value}</option>}
              {options.map((choice) => (
                <option key={choice.value} value={choice.value} title={choice.description}>
                  {choice.name}
                </option>
              ))}
            </Select>
          </Picker>
        );
      })}
      {failed && (
        <Dialog title="The agent could not do that" onClose={failed.reset}>
          <ErrorNotice error={failed.error} />
        </Dialog>
      )}
    </>
  );
}
