import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { Api } from "../src/api/types";
import { expectAccessible } from "./axe";
import { say, startChat } from "./chats";
import { expect, test, type Hecate } from "./hecate";
import { button, chooseAction, dialog, expectStatus, field, region } from "./locators";
import type { Model } from "./model";

const check_command = "grep Hello greet.sh";

function fixGreeting(model: Model) {
  model.decide = ({ messages }) =>
    messages.at(-1)?.role === "tool"
      ? { say: "Fixed." }
      : { calls: [["shell_exec", { command: "echo echo Hello, world > greet.sh" }]] };
}

/** Edits a task's copy as the user would in another program. */
async function edit(hecate: Hecate, taskId: string, text: string) {
  const [run] = await hecate.call<Api["Run"][]>("GET", `/tasks/${taskId}/runs`);
  writeFileSync(join(run?.workspace_path ?? "", "greet.sh"), text);
}

const comeBack = (page: Page) => page.evaluate("window.dispatchEvent(new Event('focus'))");

test("an edit outdates a task's check, which can be run again", async ({ page, hecate, model }) => {
  await hecate.connect();
  fixGreeting(model);
  const url = await hecate.startTask({
    prompt: "Fix the greeting",
    workspace_mode: "persistent",
    approval_mode: "auto",
    check_command,
  });
  const id = url.slice(url.lastIndexOf("/") + 1);
  const verdict = (name: string) => page.getByRole("group", { name });
  await page.goto(url);
  await expect(button(verdict("The check passed"), "Check again")).toBeVisible();

  await edit(hecate, id, "echo Hi\n");
  await comeBack(page);
  await expect(verdict("The files have changed since this check")).toBeVisible();
  await button(page, "Review and apply").click();
  await expect(page.getByRole("button", { name: /^Apply .* anyway$/ })).toBeVisible();
  await expectAccessible(page);
  await button(verdict("The files have changed since this check"), "Check again").click();
  await expect(verdict("The check failed")).toBeVisible();

  await edit(hecate, id, "echo Hello, you\n");
  await expect(page.getByText("The files have changed since the check.")).toBeVisible();
  await page.getByRole("button", { name: /^Apply .* anyway$/ }).click();
  await expect(page.getByText("Applied to greeter")).toBeVisible();
  expect(hecate.read("greet.sh")).toBe("echo Hello, you\n");
  expect(model.requests).toHaveLength(2);
});

test("a chat goes on after its check was run again", async ({ page, hecate, model }) => {
  await hecate.connect();
  fixGreeting(model);
  await page.goto(await startChat(hecate, { approval_mode: "auto", check_command }));
  await say(page, "Fix the greeting");
  await expect(button(page, "Check again")).toBeVisible();
  hecate.write("greet.sh", "echo Hi\n");
  await button(page, "Check again").click();
  await expect(page.getByRole("group", { name: "The check failed" })).toBeVisible();
  await expect(button(page, "Resume")).toBeVisible();
  await say(page, "Fix it again");
  await expect(button(page.getByRole("group", { name: "The check passed" }), "Check again")).toBeVisible();
});

test("a contestant that was edited lands only after a check or a question", async ({ page, hecate, model }) => {
  await hecate.connect();
  fixGreeting(model);
  const race = await hecate.call<Api["Race"]>("POST", "/races", {
    prompt: "Fix the greeting",
    working_directory: hecate.folder,
    approval_mode: "auto",
    check_command,
    contestants: ["mock-coder", "mock-small"].map((name) => ({ provider: "mock", model: name })),
  });
  const id = race.contestants[0]?.task_id ?? "";
  const standing = page.getByRole("row").filter({ hasText: "mock-coder" });
  await page.goto(`${hecate.url}/#/races/${race.id}`);
  await expect(standing).toContainText("Check passed");

  await edit(hecate, id, "echo Hi\n");
  await button(page, "Land mock-coder").click();
  await expectAccessible(page);
  await button(dialog(page), "Run the check").click();
  await expect(standing).toContainText("Check failed");

  await edit(hecate, id, "echo Hello, you\n");
  await comeBack(page);
  await expect(standing).toContainText("Changed since the check");
  await expect(region(page, "mock-coder")).toContainText("echo Hello, you");
  await button(region(page, "mock-coder"), "Check again").click();
  await expect(standing).toContainText("Check passed");

  await edit(hecate, id, "echo Hello, all\n");
  await button(page, "Land mock-coder").click();
  await button(dialog(page), "Land anyway").click();
  await expect(standing).toContainText("Landed");
  expect(hecate.read("greet.sh")).toBe("echo Hello, all\n");
});

test("the form suggests a check from the project's files, and a wrong one is corrected later", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.connect();
  fixGreeting(model);
  hecate.write("go.mod", "module greeter\n");
  const command = field(page, "Check command");
  await page.goto(`${hecate.url}/#/new`);
  await field(page, "Folder").fill(hecate.folder);
  await button(page, "Use go test ./...").click();
  await expect(command).toHaveValue("go test ./...");

  const spec = {
    prompt: "Fix the greeting",
    approval_mode: "auto",
    check_command: "gerp Hello greet.sh",
    check_rounds: 1,
  };
  await page.goto(await hecate.startTask(spec));
  await expectStatus(page, "Failed");
  await chooseAction(page, "Change the check");
  await command.fill(check_command);
  await button(page, "Save and check").click();
  await expect(page.getByRole("group", { name: "The check passed" })).toBeVisible();
  await expectStatus(page, "Done");
  expect(model.requests).toHaveLength(2);

  const download = page.waitForEvent("download");
  await chooseAction(page, "Export as ATIF trajectory");
  expect(readFileSync(await (await download).path(), "utf8")).toContain('"function_name": "shell_exec"');
});
