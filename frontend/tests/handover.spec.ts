import type { Api } from "../src/api/types";
import { expectAccessible } from "./axe";
import { expect, test, type Hecate } from "./hecate";
import { button, chooseAction, conversation, dialog, expectStatus, field } from "./locators";
import { peer } from "./peer";

// The peer's script and log are in the project, where a confined agent can write.
const follow = (hecate: Hecate, script: object) => hecate.write("script.json", JSON.stringify(script));

async function addPeer(hecate: Hecate, name: string) {
  const spec = { name, command: "node", args: [peer, hecate.folder] };
  return (await hecate.call<Api["Adapter"]>("POST", "/agent-adapters", spec)).id;
}

async function startChat(hecate: Hecate, agent_id: string, content: string) {
  const { id } = await hecate.call<Api["Session"]>("POST", "/chat/sessions", { agent_id, workspace: hecate.folder });
  await hecate.call("POST", `/chat/sessions/${id}/messages?wait=false`, { content });
  return `${hecate.url}/#/chats/${id}`;
}

const heard = (hecate: Hecate, method: string) => hecate.read("log.jsonl").split(`"method":"${method}"`).length - 1;

const resetsAt = new Date(Date.now() + 3 * 3600_000).toISOString();
const outOfQuota = {
  errors: { "session/prompt": { code: -32_003, message: "You've hit your weekly limit", data: { resetsAt } } },
};

test("a task at its agent's usage limit waits through a crash, and is handed over", async ({ page, hecate, model }) => {
  await hecate.connect();
  model.decide = () => ({ say: "I took over, and it is done." });
  follow(hecate, { turns: { "Fix it.": [{ write: ["greet.sh", "echo Hello\n"] }, { say: "The typo is fixed." }] } });
  const agent_id = await addPeer(hecate, "Peer");
  await page.goto(await hecate.startTask({ execution_kind: "external_agent", agent_id, prompt: "Fix it." }));
  await expectStatus(page, "Done");
  follow(hecate, outOfQuota);
  await field(page, "Follow-up").fill("Now test it.");
  await button(page, "Send").click();
  await expect(conversation(page)).toContainText("Peer has reached its usage limit");
  await expect(conversation(page)).toContainText("It resets on");

  await button(page, "Wait until it resets").click();
  await expectStatus(page, "Waiting");
  await hecate.kill();
  await hecate.start();
  await page.reload();
  await expect(conversation(page)).toContainText("Hecate resumes on");
  await button(page, "Stop waiting").click();
  await expectStatus(page, "Failed");

  await button(page, "Continue with…").click();
  await field(dialog(page), "Agent").selectOption({ label: "Hecate's agent" });
  await field(dialog(page), "Model").selectOption({ label: model.name });
  await expectAccessible(page);
  await button(dialog(page), "Continue").click();
  await expect(conversation(page)).toContainText("I took over, and it is done.");
  await page.getByRole("button", { name: "Read the brief" }).click();
  await expect(conversation(page)).toContainText("greet.sh: modified");
  await expectAccessible(page);
  expect(model.requests[0]?.messages.at(-1)?.content).toContain("> Now test it.");
});

test("a ceiling is given up only on purpose, and a chat is handed over by the setting", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.connect();
  model.decide = () => ({ say: "Hecate's agent answers.", dollars: 0.01 });
  follow(hecate, {});
  const agent_id = await addPeer(hecate, "Peer");
  await page.goto(await hecate.startTask({ prompt: "Look around.", budget_micros_usd: 2_000_000 }));
  await expectStatus(page, "Done");
  await chooseAction(page, "Continue with…");
  await field(dialog(page), "Agent").selectOption({ label: "Peer" });
  await expect(button(dialog(page), "Continue")).toBeDisabled();
  await field(dialog(page), "Remove the ceiling of $2.00").check();
  await button(dialog(page), "Continue").click();
  await expect(conversation(page)).toContainText("to Peer.");
  await expect(conversation(page)).toContainText("Done.");

  await page.goto(`${hecate.url}/#/settings/agents`);
  await field(page, "Hand over").check();
  await expect.poll(() => hecate.call("GET", "/settings")).toMatchObject({ on_quota: "hand_over" });
  follow(hecate, outOfQuota);
  await page.goto(await startChat(hecate, agent_id, "Fix it."));
  await expect(conversation(page)).toContainText("Peer reached its usage limit, so Hecate handed the work to");
  await expect(conversation(page)).toContainText("Hecate's agent answers.");

  follow(hecate, { turns: { "Your turn.": [{ say: "Peer is back." }] } });
  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name: "Continue with…" }).click();
  await field(dialog(page), "Agent").selectOption({ label: "Peer" });
  await field(dialog(page), "Message").fill("Your turn.");
  await button(dialog(page), "Continue").click();
  await expect(conversation(page)).toContainText("Peer is back.");
});

test("one click resumes a task and a chat that a crash interrupted, each in its session", async ({ page, hecate }) => {
  const busy = { update: { sessionUpdate: "tool_call", toolCallId: "busy", title: "Toil", status: "in_progress" } };
  follow(hecate, { turns: { "Work.": [busy, { wait: "cancel" }] } });
  const agent_id = await addPeer(hecate, "Peer");
  const pages = [
    await hecate.startTask({ execution_kind: "external_agent", agent_id, prompt: "Work." }),
    await startChat(hecate, agent_id, "Work."),
  ];
  for (const address of pages) {
    await page.goto(address);
    await expect(conversation(page)).toContainText("Toil");
  }
  await hecate.kill();
  await hecate.start();
  for (const [done, address] of pages.entries()) {
    await page.goto(address);
    await button(page, "Resume").click();
    await expect(conversation(page)).toContainText("Done.");
    await expect(conversation(page)).not.toContainText("Replayed");
    expect(heard(hecate, "session/load")).toBe(done + 1);
  }
  expect(heard(hecate, "session/new")).toBe(2);
});
