import { useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";
import type { Api } from "../../api/types";
import { count, joinFacts } from "../../lib/format";
import { Dialog } from "../base/Dialog";
import { Disclosure } from "../base/Disclosure";
import { Loaded } from "../base/Notice";
import { Section } from "../base/Page";
import { Code, Json } from "../text/Code";
import type { ModelCall } from "./ReplyRow";

const layers: Record<string, string> = {
  skills: "Skills",
  agents: "Subagents",
  environment: "Hecate",
  orientation: "At the start",
  global: "Your settings",
  user: "Your file",
  workspace: "The folder",
  nested: "During the work",
  project: "The project",
  task: "The task",
};
const roles = { system: "System", user: "You", assistant: "Model", tool: "Tool result" };

function Line({ name, file, text }: { name: string; file?: string; text: string }) {
  return (
    <>
      <span className="w-32 shrink-0 font-medium">{name}</span>
      {file && <span className="max-w-1/2 truncate font-mono text-xs">{file}</span>}
      <span className="flex-1 truncate text-soft">{text.slice(0, 200)}</span>
    </>
  );
}

function LayerLine({ layer: { kind, source, digest, truncated, text } }: { layer: Api["Layer"] }) {
  // A file's text opens with a paragraph that only repeats its path.
  const preview = digest ? text.replace(/^.*\n\n/, "") : joinFacts(source, text);
  return (
    <Line name={layers[kind] ?? kind} file={digest && source} text={joinFacts(truncated && "cut short", preview)} />
  );
}

export function ContextDialog({ call: { path, index }, onClose }: { call: ModelCall; onClose: () => void }) {
  const packet = useQuery({
    queryKey: ["context", path.run_id, index],
    queryFn: () =>
      data(api.GET("/tasks/{id}/runs/{run_id}/context", { params: { path, query: { model_call_index: index } } })),
  });
  const id = `${path.run_id}/${index}`;
  return (
    <Dialog title="What the model saw" wide onClose={onClose}>
      <Loaded query={packet}>
        {(seen) => (
          <>
            <p className="text-soft">
              {joinFacts(`Model call ${index}`, seen.model, `about ${count(seen.input_tokens_estimate, "token")}`)}
            </p>
            <Section title="Instructions">
              <div>
                {seen.layers.map((layer, i) => (
                  <Disclosure key={i} id={`${id}/layer/${i}`} summary={<LayerLine layer={layer} />}>
                    {layer.reason && <p className="text-soft">{layer.reason}</p>}
                    <Code text={layer.text} scroll />
                  </Disclosure>
                ))}
              </div>
            </Section>
            <Section title="Messages">
              <div>
                {seen.messages.map(({ role, content, tool_calls }, i) => (
                  <Disclosure
                    key={i}
                    id={`${id}/message/${i}`}
                    summary={
                      <Line
                        name={roles[role]}
                        text={joinFacts(content, tool_calls?.map((call) => call.name).join(", "))}
                      />
                    }
                  >
                    {content && <Code text={content} scroll />}
                    {tool_calls && <Json value={tool_calls} />}
                  </Disclosure>
                ))}
              </div>
            </Section>
            <Section title="Tools offered">
              <p className="font-mono text-xs text-soft">{seen.tools.join(", ") || "None"}</p>
            </Section>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
