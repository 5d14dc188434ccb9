import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expectAccessible } from "./axe";
import { expect, test, withoutSandbox } from "./hecate";
import { approval, button, chooseAction, conversation, dialog, field, clickLink, row } from "./locators";
import { shell } from "./model";

test.beforeEach(({ hecate }) => hecate.connect());

const server = `require("http").createServer((_, reply) => reply.end("Served from inside")).listen(4173, "127.0.0.1");
process.stdin.on("data", (line) => console.log(String(line).toUpperCase()));
console.log("Ready");`;

test("a run's terminal is followed, typed into and killed, and its server is opened", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write("server.cjs", server);
  model.script(
    { calls: [["terminal_open", { command: "node server.cjs" }]] },
    { calls: [["shell_exec", { command: "sleep 0" }]] },
  );
  await page.goto(await hecate.startTask({ prompt: "Start the server" }));
  await expect(approval(page)).toContainText("Start this in a terminal?");
  await button(page, "Approve").click();
  await clickLink(page, "Terminals");
  const terminal = page.getByRole("region", { name: "Terminal" });
  await expect(terminal).toContainText("Ready");
  await terminal.getByRole("textbox").pressSequentially("hello there\n");
  await expect(terminal).toContainText("HELLO THERE");
  await page.keyboard.press("Shift+Tab");
  await expect(terminal.getByRole("textbox")).not.toBeFocused();

  const opened = page.context().waitForEvent("page");
  await button(row(page, "port 4173"), "Open").click();
  await expect((await opened).getByText("Served from inside")).toBeVisible();
  await button(page, "Kill").click();
  await expect(terminal.getByRole("status")).toHaveText("Killed");
});

test("a withheld folder is granted in one click, and revoked in Settings", async ({ page, hecate, model }) => {
  const notes = join(hecate.home, "notes");
  mkdirSync(notes);
  writeFileSync(join(notes, "plan.txt"), "The plan is simple.");
  const read = { calls: [["shell_exec", { command: `cat ${notes}/plan.txt` }]] as [string, object][] };
  model.script(read, read, { say: "I have read it." });
  await page.goto(await hecate.startTask({ prompt: "Read my notes" }));
  await button(page, "Approve").click();
  await button(page, "Allow reading").click();
  await expect(conversation(page).getByText("Granted", { exact: true })).toBeVisible();
  await expect(approval(page)).toContainText(`you have granted ${notes} (read only)`);
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("I have read it.");
  expect(model.lastMessage).toContain("The plan is simple.");

  await clickLink(page, "Settings");
  await clickLink(page, "Sandbox");
  await button(row(page, notes), "Revoke").click();
  await button(page, "Add a grant").click();
  await page.getByRole("radio", { name: "A port" }).check();
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Port number").fill(new URL(model.origin).port);
  await button(page, "Grant").click();
  await expect(page.getByRole("region", { name: "Grants" }).getByRole("listitem")).toHaveText([/^Port \d+/]);

  await page.getByRole("link", { name: "Agent", exact: true }).click();
  await field(page, "Search provider").selectOption("Exa");
  await field(page, "API key").fill("exa-key");
  await button(page, "Save key").click();
  await button(row(page, "Exa"), "Turn off").click();
  await expect(field(page, "API key")).toHaveValue("");
});

test("the agent asks for access, and one answer lets it go on", async ({ page, hecate, model }) => {
  const notes = join(hecate.home, "notes");
  mkdirSync(notes);
  writeFileSync(join(notes, "plan.txt"), "The plan is simple.");
  model.script(
    { calls: [["request_access", { kind: "host", target: "example.invalid", reason: "To read its <b>docs</b>." }]] },
    { calls: [["request_access", { kind: "packages", reason: "The fix needs a date parser." }]] },
    {
      calls: [
        ["request_access", { kind: "path", target: notes, reason: "Your plan is there." }],
        ["shell_exec", { command: `cat ${notes}/plan.txt` }],
      ],
    },
    { say: "I have read it." },
  );
  const task = await hecate.startTask({ prompt: "Follow my plan" });
  await page.goto(`${hecate.url}/#/inbox`);
  await expect(approval(page)).toContainText("To read its <b>docs</b>.");
  await expect(field(page, "May install packages")).not.toBeChecked();
  await expectAccessible(page);
  await button(page, "Decline").click();
  await expect(approval(page)).toContainText("and no other host");
  await button(page, "Always for this folder").click();
  await expect(approval(page)).toContainText("Let commands read this folder?");
  await button(page, "Allow for this task").click();

  await page.goto(task);
  await expect(conversation(page)).toContainText("I have read it.");
  expect(model.lastMessage).toContain("The plan is simple.");
  await chooseAction(page, "Grants");
  await expect(dialog(page).getByRole("listitem")).toHaveText([/Package registries.*For tasks in/, /notes.*Only here/]);
  await button(row(page, "Only here"), "Revoke").click();
  await expect(dialog(page).getByRole("listitem")).toHaveCount(1);
});

test("edits are allowed for a task, and its mode changes while it waits", async ({ page, hecate, model }) => {
  model.script(
    { calls: [["shell_exec", { command: "ls && cat greet.sh" }]] },
    { calls: [["file_write", { path: "a.txt", content: "one" }]] },
    { calls: [["file_write", { path: "b.txt", content: "two" }]] },
    { calls: [["shell_exec", { command: "cat a.txt b.txt > c.txt" }]] },
    { say: "All three are written." },
  );
  await page.goto(await hecate.startTask({ prompt: "Write three files" }));
  await button(page, "Allow edits in this task").click();
  await expect(approval(page)).toContainText("Run this command?");
  await field(page, "Mode").selectOption("auto");
  await expect(conversation(page)).toContainText("All three are written.");
  await expect(conversation(page)).toContainText("You switched from ask to auto mode.");
  expect(hecate.read("c.txt")).toBe("onetwo");
});

test.describe(() => {
  test.use({ env: { HECATE_TASK_HTTP_ALLOW_PRIVATE_IPS: "true" } });

  test("a request's card shows all that is sent, and its host can be allowed for good", async ({
    page,
    hecate,
    model,
  }) => {
    const url = `${model.url}/models?pad=${"x".repeat(400)}&last=1`;
    hecate.write(".env", "TOKEN=1\n");
    model.script(
      { calls: [["http_request", { url, method: "post", headers: { "X-Team": "blue" }, body: "name=Ada" }]] },
      { calls: [["http_request", { url: `${model.url}/models` }]] },
      { calls: [["read_file", { path: ".env" }]] },
    );
    await page.goto(await hecate.startTask({ prompt: "Ask the server" }));
    for (const part of [`POST ${url}`, "X-Teamblue", "name=Ada"]) await expect(approval(page)).toContainText(part);
    await field(page, "Requests to 127.0.0.1").check();
    await button(page, "Approve").click();
    await expect(approval(page)).toContainText("likely to hold secrets");
    expect(model.lastMessage).toContain(model.name);
    expect(await hecate.call("GET", "/approval-rules")).toMatchObject([{ command: "host:127.0.0.1" }]);
  });
});

test("having no sandbox shows on every page and card, is accepted once, and can be revoked", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.kill();
  await hecate.start({}, withoutSandbox);
  model.script(
    { calls: [["shell_exec", { command: "echo made > made.txt" }]] },
    { calls: [["file_write", { path: "notes.txt", content: "Notes\n" }]] },
    { say: "Both are there." },
  );
  await page.goto(await hecate.startTask({ prompt: "Make two files" }));
  await expect(approval(page)).toContainText("Run commands without a sandbox?");
  await expectAccessible(page);
  await button(page, "Approve").click();
  await expect(approval(page)).toContainText("echo made");
  await expect(approval(page)).toContainText("No sandbox");
  await button(page, "Approve").click();
  await expect(approval(page)).toContainText("notes.txt");
  await expect(approval(page)).toContainText("no sandbox");
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("Both are there.");
  expect(hecate.read("made.txt")).toBe("made\n");

  await clickLink(page, "Why, and what to do");
  await expect(page.getByText(/bubblewrap/).first()).toBeVisible();
  const consent = page.getByRole("group", { name: "Commands without a sandbox" });
  await button(consent, "Revoke").click();
  await expect(consent).toContainText("not allowed yet");
  await button(consent, "Allow").click();
  await expect(consent).toContainText("You accepted that");
});

test("a change to Git's hooks is shown with what it risks, even in auto mode", async ({ page, hecate, model }) => {
  hecate.commit();
  const content = "#!/bin/sh\necho checked\n";
  model.script({ calls: [["git_settings", { hook: "pre-commit", content }]] }, { say: "It is installed." });
  await page.goto(await hecate.startTask({ prompt: "Install the hook", approval_mode: "auto" }));
  await expect(approval(page)).toContainText("echo checked");
  await expect(approval(page)).toContainText("Your own Git will obey this outside the sandbox");
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("It is installed.");
  expect(hecate.read(".git/hooks/pre-commit")).toBe(content);
});

test("a registry's login is shared in one answer, and stays masked", async ({ page, hecate, model }) => {
  writeFileSync(
    join(hecate.home, ".npmrc"),
    "@corp:registry=http://corp.test/\n//corp.test/:_authToken=decoy-token-1\n",
  );
  model.script(
    { calls: [["request_access", { kind: "login", target: "corp.test", reason: "The scope is private." }]] },
    { calls: [["shell_exec", { command: "grep Token ~/.npmrc" }]] },
    { say: "The login is there." },
  );
  await page.goto(await hecate.startTask({ prompt: "Install the private package", approval_mode: "auto" }));
  await expect(approval(page)).toContainText("Share this login with commands?");
  await button(page, "Always for this folder").click();
  await expect(conversation(page)).toContainText("The login is there.");
  expect(model.lastMessage).toContain("_authToken=[secret:registry_login]");
});

test("a limit that is changed in Settings stops the next command", async ({ page, hecate, model }) => {
  const write = shell("yes | head -c 24M > $TMPDIR/big && sleep 15");
  model.script(write, { say: "It did not fit." });
  await page.goto(`${hecate.url}/#/settings/sandbox`);
  const limit = field(page, "Temporary files, in MiB");
  await limit.fill("1");
  await limit.press("Enter");
  await expect(page.getByRole("alert")).toContainText("from 16");
  await limit.fill("16");
  await limit.press("Enter");
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();

  await page.goto(await hecate.startTask({ prompt: "Write a large file", approval_mode: "auto" }));
  await expect(conversation(page)).toContainText("It did not fit.");
  await expect(conversation(page)).toContainText("limit of 16 MiB of temporary files");
  expect(model.lastMessage).toContain("limit of 16 MiB of temporary files");
});
