import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { Api } from "../src/api/types";
import { expectAccessible } from "./axe";
import { chatAction, say } from "./chats";
import { expect, test } from "./hecate";
import { approval, button, conversation, dialog, expectStatus, field } from "./locators";
import { addPeer, askToRun, peer } from "./peer";

const prompt = "Fix the greeting.";
const fix = [askToRun("sed -i s/Helo/Hello/ greet.sh"), { say: "It greets properly now." }];
const notes = (page: Page) => page.getByRole("list", { name: "About Peer" });

test("with no provider, an installed agent goes from the first screen to a finished task", async ({ page, hecate }) => {
  const id = await addPeer(hecate, { turns: { [prompt]: fix, "Anything else?": [{ say: "Nothing else." }] } });
  await hecate.call("PUT", `/agent-adapters/${id}/access`, { hosts: ["api.example.com"] });
  await page.goto(hecate.url);
  await expect(button(page, "Use Peer")).toBeVisible();
  await expectAccessible(page);
  await button(page, "Use Peer").click();
  await expect(notes(page)).toContainText(/runs in the sandbox.*decides what to ask.*no cost ceiling/);
  await expect(page.getByText("No model is connected yet.")).toBeHidden();
  await page.goto(hecate.url);
  await expect(page.getByRole("heading", { name: "What shall we work on?" })).toBeVisible();

  await page.goto(`${hecate.url}/#/new`);
  await field(page, "Prompt").fill(prompt);
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Work in an isolated copy").uncheck();
  await expect(field(page, "Cost ceiling ($)")).toBeDisabled();
  await expect(field(page, "Work policy")).toBeHidden();
  await expect(page.getByRole("radio", { name: "QA" })).toBeHidden();
  await expectAccessible(page);
  await button(page, "Start task").click();
  await expect(approval(page)).toContainText(/Sandboxed.*can change only your folder.*also reaches api\.example\.com/);
  await expectAccessible(page);
  await button(page, "Approve").click();
  await expectStatus(page, "Done");
  expect(hecate.read("greet.sh")).toBe("echo Hello, world\n");
  await expect(page.getByText("no cost ceiling")).toBeVisible();

  await field(page, "Follow-up").fill("Anything else?");
  await button(page, "Send").click();
  await expect(conversation(page)).toContainText("Nothing else.");
});

test("an agent works in a copy in Auto, passes its check, and is applied", async ({ page, hecate }) => {
  hecate.commit();
  await addPeer(hecate, { turns: { [prompt]: fix } });
  await page.goto(`${hecate.url}/#/new`);
  await button(page, "Use Peer").click();
  await page.getByRole("radio", { name: "Auto" }).check();
  await field(page, "Prompt").fill(prompt);
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Check command").fill("grep Hello greet.sh");
  await expect(notes(page)).not.toContainText("decides what to ask");
  await button(page, "Start task").click();
  await expectStatus(page, "Done");
  await expect(conversation(page)).toContainText(/check passed/i);
  expect(hecate.read("greet.sh")).toBe("echo Helo, world\n");
  await expectAccessible(page);
  await button(page, "Review and apply").click();
  await button(page, "Apply 1 file to greeter").click();
  await expect.poll(() => hecate.read("greet.sh")).toBe("echo Hello, world\n");
});

test("an agent's plan is accepted, and the task goes on in Auto", async ({ page, hecate }) => {
  const agent_id = await addPeer(hecate, { turns: { "Plan a fix.": [{ say: "1. Correct it." }], "*": fix } });
  await page.goto(
    await hecate.startTask({
      execution_kind: "external_agent",
      agent_id,
      prompt: "Plan a fix.",
      approval_mode: "plan",
    }),
  );
  await button(page, "Accept in Auto").click();
  await expect(conversation(page)).toContainText("It greets properly now.");
  await expect(field(page, "Mode")).toHaveValue("auto");
  expect(hecate.read("greet.sh")).toBe("echo Hello, world\n");
});

test("an agent on a provider is stopped by its ceiling, and resumed", async ({ page, hecate, model }) => {
  await hecate.connect();
  model.script({ say: "First thought. ", dollars: 0.5 }, { say: "Last thought.", dollars: 0.1 });
  const turns = { [prompt]: [{ model: "one" }, { model: "two" }], "*": [{ model: "three" }] };
  await addPeer(hecate, { turns }, { model_api: "openai" });
  await page.goto(`${hecate.url}/#/chats/new`);
  // A model that was chosen for Hecate's own agent does not become the external one's.
  await field(page, "Model").selectOption({ label: "mock-small" });
  await field(page, "Agent").selectOption({ label: "Peer" });
  await expect(field(page, "Model").locator(":checked")).toHaveText("Its own sign-in");
  await field(page, "Model").selectOption({ label: "mock-coder" });
  await expect(notes(page)).toContainText("paid for through Mock");
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Cost ceiling ($)").fill("0.40");
  await expectAccessible(page);
  await say(page, prompt);

  await field(page, "New ceiling in dollars").fill("2");
  expect(model.requests).toHaveLength(1);
  await expectAccessible(page);
  await button(page, "Raise the ceiling and resume").click();
  await expect(conversation(page)).toContainText("Last thought.");
  await expect(page.getByText("$0.60 of $2.00")).toBeVisible();
  expect(model.requests.map((request) => request.model)).toEqual(["mock-coder", "mock-coder"]);

  // Its own sign-in would escape the ceiling, so the ceiling has to go first.
  await expect(button(page, "Send message")).toBeVisible();
  await field(page, "Model").selectOption({ label: "Its own sign-in" });
  await expect(page.getByRole("alert")).toContainText("cannot take a ceiling");
  await chatAction(page, "Chat settings");
  await field(dialog(page), "Cost ceiling ($)").fill("");
  await expectAccessible(page);
  await button(dialog(page), "Save").click();
  await expect(dialog(page)).toBeHidden();
  await field(page, "Model").selectOption({ label: "Its own sign-in" });
  await expect(page.getByText("No cost ceiling")).toBeVisible();
});

test("a race's ceiling holds an agent on a provider, and not one on its own sign-in", async ({
  page,
  hecate,
  model,
}) => {
  hecate.commit();
  await hecate.connect();
  model.script({ say: "A thought. ", dollars: 0.25 });
  await addPeer(hecate, { turns: { [prompt]: [{ sh: "sed -i s/Helo/Hello/ greet.sh" }] } });
  const asksModel = join(hecate.home, "metered");
  mkdirSync(asksModel);
  writeFileSync(join(asksModel, "script.json"), JSON.stringify({ turns: { [prompt]: [{ model: "one" }] } }));
  await hecate.call("POST", "/agent-adapters", {
    name: "Metered",
    command: process.execPath,
    args: [peer, asksModel],
    model_api: "openai",
  });
  await page.goto(`${hecate.url}/#/races/new`);
  await field(page, "Prompt").fill(prompt);
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Contestant 1").selectOption({ label: "Peer" });
  await field(page, "Contestant 2").selectOption({ label: "Metered" });
  await expect(field(page, "Model of contestant 1")).toBeDisabled();
  await expect(field(page, "Cost ceiling ($)")).toBeDisabled();
  await field(page, "Model of contestant 2").selectOption({ label: "mock-coder" });
  await field(page, "Cost ceiling ($)").fill("1");
  await expectAccessible(page);
  await button(page, "Start race").click();
  await expectStatus(page, "Done");
  await expect(field(page, "Standings")).toContainText(
    /PeerIts own sign-in.*Not reported.*Metered on mock-coderMock.*\$0\.25$/,
  );
  await expect(page.getByText("It does not hold an agent on its own sign-in.")).toBeVisible();
  await expectAccessible(page);
});

test("a role pays for its agent through a provider, and the assignment takes a mode and a ceiling", async ({
  page,
  hecate,
}) => {
  await hecate.connect();
  await addPeer(hecate, { turns: { "*": fix } }, { model_api: "openai" });
  const { id } = await hecate.call<Api["Project"]>("POST", "/projects", {
    name: "Greeter",
    workspace_path: hecate.folder,
  });
  await page.goto(`${hecate.url}/#/projects/${id}/settings`);
  await button(page, "Add a role").click();
  await field(dialog(page), "Name").fill("Fixer");
  await field(dialog(page), "Who").selectOption({ label: "Peer" });
  await field(dialog(page), "Model").selectOption({ label: "mock-small" });
  await expectAccessible(page);
  await button(dialog(page), "Save").click();
  await expect(dialog(page)).toBeHidden();

  await page.goto(`${hecate.url}/#/projects/${id}/work`);
  await button(page, "Add work").click();
  await field(page, "Title").fill("Fix the greeting");
  await button(dialog(page), "Add").click();
  await button(page, "Assign").click();
  await field(page, "Who").selectOption({ label: "Peer" });
  await expect(field(page, "Cost ceiling ($)")).toBeDisabled();
  await expectAccessible(page);
  await field(page, "Role").selectOption({ label: "Fixer" });
  await field(page, "Mode").selectOption("auto");
  await field(page, "Cost ceiling ($)").fill("3");
  await button(page, "Continue").click();
  await expect(dialog(page)).toContainText(/Peer.*mock-small.*\$3\.00.*paid for through Mock/);
  await expectAccessible(page);
  await button(dialog(page), "Start").click();
  await expect.poll(() => hecate.read("greet.sh")).toBe("echo Hello, world\n");
});
