import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** One answer of the mock. A promise among its words holds the stream until it resolves. */
export interface Reply {
  reasoning?: string;
  say?: string | (string | Promise<unknown>)[];
  calls?: [tool: string, input: object][];
  dollars?: number;
  refuse?: { status: number; retryAfter?: number };
}

export const shell = (command: string): Reply => ({ calls: [["shell_exec", { command }]] });

/** Edits the one file that every project starts with. */
export const edit = (old_text: string, new_text: string, more = {}): Reply => ({
  calls: [["file_edit", { path: "greet.sh", old_text, new_text, ...more }]],
});

/** A promise that the test resolves when it chooses. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

/** An OpenAI-compatible server that gives its scripted replies in order. */
export class Model {
  /** The key that it insists on, if any. */
  key = "";
  readonly name = "mock-coder";
  /** What it lists. */
  models: { id: string; context_length?: number; capabilities?: object }[] = [{ id: this.name }, { id: "mock-small" }];
  /** The headers of the last request. */
  headers: IncomingMessage["headers"] = {};
  readonly requests: { model: string; reasoning_effort?: string; messages: { role: string; content: string }[] }[] = [];
  /** Takes the place of the script, where several conversations go on at once. */
  decide?: (request: Model["requests"][number]) => Reply;
  private readonly replies: Reply[] = [];
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch((error: unknown) => {
      // A test may end, and kill Hecate, while a request is on its way.
      if (request.complete) throw error;
    });
  });
  origin = "";

  get url() {
    return `${this.origin}/v1`;
  }

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.origin = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  script(...replies: Reply[]) {
    this.replies.push(...replies);
  }

  /** The last message of the last request. */
  get lastMessage() {
    return this.requests.at(-1)?.messages.at(-1)?.content;
  }

  private async answer(request: IncomingMessage, response: ServerResponse) {
    const refuse = (status: number, message: string) =>
      response.writeHead(status).end(JSON.stringify({ error: { message } }));
    this.headers = request.headers;
    if (this.key && request.headers.authorization !== `Bearer ${this.key}`) return refuse(401, "Incorrect API key");
    if (request.url === "/v1/models") return response.end(JSON.stringify({ object: "list", data: this.models }));
    if (request.url !== "/v1/chat/completions") return refuse(404, "No such route");
    const asked = (await json(request)) as Model["requests"][number];
    this.requests.push(asked);
    const reply = this.decide?.(asked) ?? this.replies.shift();
    if (!reply) return refuse(400, "The script has no reply left");
    if (!reply.refuse) return this.stream(reply, response);
    if (reply.refuse.retryAfter) response.setHeader("Retry-After", reply.refuse.retryAfter);
    return refuse(reply.refuse.status, "Too many requests");
  }

  private async stream({ reasoning, say = [], calls = [], dollars }: Reply, response: ServerResponse) {
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const frame = (body: object) => response.write(`data: ${JSON.stringify(body)}\n\n`);
    const delta = (fields: object) => frame({ choices: [{ index: 0, delta: fields }] });
    if (reasoning) delta({ reasoning_content: reasoning });
    for (const part of [say].flat()) {
      if (typeof part === "string") delta({ content: part });
      else await part;
    }
    calls.forEach(([name, input], index) => {
      delta({
        tool_calls: [
          {
            index,
            id: `call_${this.requests.length}_${index}`,
            type: "function",
            function: { name, arguments: JSON.stringify(input) },
          },
        ],
      });
    });
    const usage = { prompt_tokens: 1200 + 350 * this.requests.length, completion_tokens: 84, cost: dollars };
    frame({ choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }], usage });
    return response.end("data: [DONE]\n\n");
  }
}
