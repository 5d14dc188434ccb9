import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Api } from "../src/api/types";
import { expectAccessible } from "./axe";
import { expect, test } from "./hecate";
import { approval, button, conversation, dialog, field, row } from "./locators";
import { grantPeerFolder, peer, peerFolder, writeScript } from "./peer";

const plan = (...statuses: string[]) => ({
  update: {
    sessionUpdate: "plan",
    entries: ["Correct the greeting", "Run it"].map((content, i) => ({
      content,
      priority: "high",
      status: statuses[i],
    })),
  },
});

const runIt = {
  ask: { toolCallId: "run", kind: "execute", rawInput: { command: "sh greet.sh", description: "Try it" } },
  result: { rawOutput: { output: "Hello, world\n", exit_code: 0 } },
};

const script = {
  hello: { authMethods: [{ id: "agent-login", name: "Log in" }] },
  early: [
    { sessionUpdate: "available_commands_update", availableCommands: [{ name: "review", description: "Review" }] },
  ],
  session: {
    modes: { currentModeId: "plan", availableModes: ["plan", "code"].map((id) => ({ id, name: id })) },
    models: { currentModelId: "large", availableModels: [{ modelId: "large", name: "Large" }] },
  },
  turns: {
    "Fix the greeting.": [
      { say: "There is a typo in `greet.sh`." },
      plan("in_progress", "pending"),
      {
        ask: {
          toolCallId: "edit",
          kind: "edit",
          content: [{ type: "diff", path: "$cwd/greet.sh", oldText: "Helo", newText: "Hello" }],
        },
        allowed: [{ write: ["greet.sh", "echo Hello, world\n"] }],
      },
      runIt,
      plan("completed", "completed"),
      { update: { sessionUpdate: "usage_update", used: 9000, size: 200_000, cost: { amount: 0.12, currency: "USD" } } },
      { say: "It greets properly now." },
    ],
    "Run it again.": [runIt, { say: "Still fine." }],
    "Do both.": [
      {
        together: [
          runIt,
          { ask: { toolCallId: "far", kind: "delete", title: "Tidy", locations: [{ path: "/elsewhere/notes.txt" }] } },
        ],
      },
    ],
    "Once more.": [runIt, { write: ["late.txt", "late"] }],
  },
};

test("an external agent is added, asks in the Inbox, is rewound, and is not replayed after a crash", async ({
  page,
  hecate,
}) => {
  const follow = (changes = {}) => writeScript(hecate, { ...script, ...changes });
  const send = async (text: string) => {
    await field(page, "Message").fill(text);
    await field(page, "Message").press("Enter");
  };
  follow();
  await grantPeerFolder(hecate);
  await page.goto(`${hecate.url}/#/settings/agents`);
  await button(page, "Add an agent").click();
  await field(page, "Name").fill("Peer");
  await field(page, "Program").fill("node");
  await field(page, "Arguments").fill(`${peer}\n${peerFolder(hecate)}`);
  await button(page, "Save").click();
  await expect(row(page, "Peer")).toContainText("Found");
  expect(existsSync(join(peerFolder(hecate), "log.jsonl"))).toBe(false);
  await button(row(page, "Peer"), "Test").click();
  await button(page, "Sign in").click();
  await expect(row(page, "Peer")).toContainText("signed in");

  await page.goto(`${hecate.url}/#/chats/new`);
  await field(page, "Agent").selectOption({ label: "Peer" });
  await expect(page.getByText("Peer runs in the sandbox.")).toBeVisible();
  await field(page, "Folder").fill(hecate.folder);
  await button(page, "Its options").click();
  await field(page, "Its mode").selectOption("code");
  await field(page, "Message").fill("/re");
  await expect(page.getByRole("option", { name: "/review" })).toBeVisible();
  await send("Fix the greeting.");
  await expect(approval(page)).toContainText("echo Hello, world");
  await expect(page.getByRole("list", { name: "Plan" })).toContainText("In progress: Correct the greeting");
  await expectAccessible(page);
  await button(page, "Approve").click();

  const chat = page.url();
  const session = `/chat/sessions/${chat.split("/").at(-1)}`;
  await page.goto(`${hecate.url}/#/inbox`);
  await expect(approval(page)).toContainText("sh greet.sh");
  await field(page, "The answer holds for").selectOption("workspace_tool");
  await button(page, "Approve").click();
  await page.goto(chat);
  await expect(conversation(page)).toContainText("It greets properly now.");
  await expect(field(page, "Its mode")).toHaveValue("code");
  await send("Run it again.");
  await expect(conversation(page)).toContainText("A standing answer approved");
  await expect(conversation(page)).toContainText("Still fine.");
  const approvals = await hecate.call<Api["ChatApproval"][]>("GET", `${session}/approvals?status=approved`);
  expect(approvals.map(({ tool_kind, path }) => `${tool_kind} ${path}`)).toEqual([
    "file_write operator",
    "shell_exec operator",
    "shell_exec grant",
  ]);

  await button(conversation(page), "Rewind").first().click();
  await button(dialog(page), "Rewind").click();
  await expect.poll(() => hecate.read("greet.sh")).toBe("echo Helo, world\n");

  await page.goto(`${hecate.url}/#/settings/agents`);
  await button(row(page, "Peer may run commands"), "Revoke").click();
  await expect(page.getByText("None yet")).toBeVisible();
  await page.goto(chat);
  await send("Once more.");
  await expect(approval(page)).toBeVisible();
  await hecate.kill();
  follow({ hello: {}, errors: { "session/load": { code: -32_603, message: "No such session" } } });
  await hecate.start();
  await expect(conversation(page)).toContainText("This turn was interrupted");
  await button(page, "Resume").click();
  await expect(conversation(page)).toContainText("could not load its side of this conversation");
  await button(page, "Start a fresh session").click();
  await expect(conversation(page)).toContainText("Done.");
  expect(existsSync(join(hecate.folder, "late.txt"))).toBe(false);

  // The tray opens one request after another on the same page, and a scope stays with the one it was chosen for.
  await send("Do both.");
  await expect(approval(page)).toHaveCount(2);
  await page.setViewportSize({ width: 1280, height: 1200 });
  await expect(approval(page).last()).toContainText("Sandboxed, with no network");
  await page.waitForTimeout(600); // longer than a card takes to arm
  await expect(page.locator("[aria-keyshortcuts=A]")).toHaveCount(0); // one key must not answer both
  const open = await hecate.call<Api["ChatApproval"][]>("GET", `${session}/approvals?status=pending`);
  const [asked, far] = ["shell_exec", "file_delete"].map((kind) => open.find(({ tool_kind }) => tool_kind === kind));
  await page.goto(`${hecate.url}/#/inbox/${asked?.id}`);
  await expect(approval(page)).toHaveCount(1);
  await field(page, "The answer holds for").selectOption("adapter_tool");
  await page.goto(`${hecate.url}/#/inbox/${far?.id}`);
  await expect(approval(page)).toContainText("Peer asks to delete a file outside the project's files");
  await expect(approval(page)).toContainText("/elsewhere/notes.txt");
  await expect(field(page, "The answer holds for")).toHaveValue("once");
  await button(page, "Reject").click();
  await expect(page.getByText("That approval is no longer waiting")).toBeVisible();
  await page.goto(chat);
  const denied = await hecate.call("POST", `${session}/approvals/${asked?.id}/resolve`, { decision: "deny" });
  expect(denied).toMatchObject({ status: "denied", selected_option: "no" });
  await expect(button(page, "Send message")).toBeVisible();
  const running = () =>
    execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).includes(`${peer} ${peerFolder(hecate)}`);
  expect(running()).toBe(true);
  await hecate.call("DELETE", session);
  expect(running()).toBe(false);
});
