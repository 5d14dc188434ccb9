// An agent that follows a script, for the Go and browser tests: node peer.mjs FOLDER.
// It reads FOLDER/script.json, and adds every message that it gets to FOLDER/log.jsonl,
// or to log.jsonl in its home if a sandbox keeps it from that.
// It shares no code with the SDK that Hecate uses.
import { exec, spawn } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const script = () =>
  JSON.parse(readFileSync(join(process.argv[2], "script.json"), "utf8"));
function log(entry) {
  const line = `${JSON.stringify(entry)}\n`;
  try {
    appendFileSync(join(process.argv[2], "log.jsonl"), line);
  } catch {
    appendFileSync(join(process.env.HOME, "log.jsonl"), line);
  }
}
const send = (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const never = new Promise(() => {});

let sessionId = `native-${process.pid}`;
let cancel = () => {};
let requests = 0;
const replies = new Map();
// "$name" in a step stands for one of these.
const known = { cwd: process.cwd() };

const update = (body) =>
  send({ method: "session/update", params: { sessionId, update: body } });
const say = (text) =>
  update({
    sessionUpdate: "agent_message_chunk",
    content: { type: "text", text },
  });

function request(method, params) {
  const id = requests++ % 2 ? `request-${requests}` : requests - 1;
  send({ id, method, params: { sessionId, ...params } });
  return new Promise((resolve) => replies.set(id, resolve));
}

const options = [
  { optionId: "forever", kind: "allow_always", name: "Always" },
  { optionId: "no", kind: "reject_once", name: "No" },
  { optionId: "yes", kind: "allow_once", name: "Yes" },
];

let servers = [];
let commands = 0;

// Its output goes as Codex sends it.
async function sh(command, toolCallId = `command-${commands++}`) {
  const call = { sessionUpdate: "tool_call_update", toolCallId };
  update({
    ...call,
    kind: "execute",
    status: "in_progress",
    rawInput: { command },
    content: [{ type: "terminal", terminalId: toolCallId }],
  });
  const [error, data] = await new Promise((resolve) => {
    exec(`exec 2>&1; ${command}`, (...result) => resolve(result));
  });
  update({ ...call, _meta: { terminal_output_delta: { data } } });
  update({
    ...call,
    status: error ? "failed" : "completed",
    _meta: { terminal_exit: { exit_code: error?.code ?? 0 } },
  });
}

async function post(url, authorization, body, signal) {
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });
  const text = await response.text();
  const events = text.match(/(?<=^data: )\{.*/gm) ?? [text];
  return events.map((event) => JSON.parse(event));
}

async function model(content) {
  const { OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL } = process.env;
  const events = await post(
    `${OPENAI_BASE_URL}/chat/completions`,
    `Bearer ${OPENAI_API_KEY}`,
    { model: OPENAI_MODEL, stream: true, messages: [{ role: "user", content }] },
  );
  for (const { error, choices } of events)
    say(error?.message ?? choices[0]?.delta.content ?? "");
}

// With giveUp, a file, it stops waiting for the result once that exists.
async function tool([server, name, args], giveUp) {
  const { url, headers } = servers.find((one) => one.name === server);
  const waiting = new AbortController();
  const call = post(
    url,
    headers[0].value,
    {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name, arguments: args },
    },
    waiting.signal,
  );
  if (!giveUp) return say((await call)[0].result.content[0].text);
  while (!existsSync(giveUp)) await setTimeout(10);
  waiting.abort();
  return call.catch(() => say("It timed out."));
}

async function play(steps, turn) {
  for (const raw of steps) {
    const step = JSON.parse(
      JSON.stringify(raw).replace(
        /\$(\w+)/g,
        (all, name) => known[name] ?? all,
      ),
    );
    for (let i = 0; step.say && i < (step.times ?? 1); i++) say(step.say);
    if (step.bytes) say("x".repeat(step.bytes));
    if (step.spell) for (const letter of step.spell) say(letter);
    if (step.print) process.stdout.write(step.print);
    if (step.update) update(step.update);
    if (step.write) writeFileSync(...step.write);
    if (step.sh) await sh(step.sh, step.id);
    if (step.model) await model(step.model);
    if (step.tool) await tool(step.tool, step.giveUp);
    while (step.until && !existsSync(step.until)) await setTimeout(10);
    if (step.together)
      await Promise.all(step.together.map((one) => play([one], turn)));
    if (step.daemon)
      log({
        method: "daemon",
        pid: spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).pid,
      });
    if (step.request)
      known.terminal =
        (await request(step.request, step.params)).result?.terminalId ??
        known.terminal;
    if (step.ask) {
      const { result } = await request("session/request_permission", {
        toolCall: step.ask,
        options: step.options ?? options,
      });
      if (result.outcome.optionId === "yes") {
        await play(step.allowed ?? [], turn);
        update({
          sessionUpdate: "tool_call_update",
          toolCallId: step.ask.toolCallId,
          status: "completed",
          ...step.result,
        });
      }
    }
    if (step.wait) await (step.wait === "cancel" ? turn.cancelled : never);
    if (step.exit) process.exit(step.exit);
    Object.assign(turn.response, step.respond);
  }
}

const methods = {
  initialize: (s) => ({
    protocolVersion: 1,
    agentInfo: { name: "peer", version: "1.0" },
    agentCapabilities: { loadSession: true },
    ...s.hello,
  }),
  "session/new"(s, params) {
    servers = params.mcpServers;
    s.early?.forEach(update);
    return { sessionId, ...s.session };
  },
  "session/load"(s, params) {
    sessionId = params.sessionId;
    servers = params.mcpServers;
    say("Replayed before the reply.");
    setImmediate(() => say("Replayed after the reply."));
    return s.session ?? {};
  },
  "session/set_config_option": (s, { configId, value }) => ({
    configOptions: s.session.configOptions.map((option) =>
      option.id === configId ? { ...option, currentValue: value } : option,
    ),
  }),
  async "session/prompt"(s, { prompt }) {
    const link = prompt.find((block) => block.type === "resource_link");
    if (link) known.link = new URL(link.uri).pathname;
    const turn = { response: { stopReason: "end_turn" } };
    turn.cancelled = new Promise(
      (resolve) =>
        (cancel = () => resolve((turn.response.stopReason = "cancelled"))),
    );
    // A key that ends in * stands for any prompt that starts so.
    const { text } = prompt[0];
    const key = Object.keys(s.turns ?? {}).find(
      (one) =>
        one === text ||
        (one.endsWith("*") && text.startsWith(one.slice(0, -1))),
    );
    await play(s.turns?.[key] ?? [{ say: "Done." }], turn);
    return turn.response;
  },
  "session/cancel": () => cancel(),
};

log({ method: "start", pid: process.pid, env: process.env });
process.stdout.write(script().banner ?? "");
if (script().crash) {
  process.stderr.write(script().crash);
  process.exit(3);
}
setInterval(() => {}, 1e6); // like some real agents, it outlives its input

createInterface(process.stdin).on("line", async (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  const s = script();
  log(method ? message : { method: "reply", ...message });
  if (!method) return replies.get(id)(message);
  if (s.hangs === method) return undefined;
  if (s.errors?.[method]) return send({ id, error: s.errors[method] });
  const result = (await methods[method]?.(s, params)) ?? {};
  return id === undefined || send({ id, result });
});
