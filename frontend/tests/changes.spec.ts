import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, test } from "./hecate";
import { edit, shell } from "./model";
import { button, chooseAction, conversation, dialog, expectStatus, field, clickLink, row } from "./locators";

test.beforeEach(({ hecate }) => hecate.connect());

const panel = (page: Page) => page.getByRole("complementary", { name: "Changes" });
const file = (page: Page, path: string) => panel(page).getByRole("group", { name: `Changes to ${path}` });
const stepFile = (page: Page, path: string) => conversation(page).getByRole("group", { name: `Changes to ${path}` });
const openPanel = (page: Page) => page.getByRole("button", { name: /^Changes/ }).click();

const isolated = { prompt: "Tidy up", workspace_mode: "persistent", approval_mode: "auto" };

test("isolated work is reviewed, commented on, rewound and applied", async ({ page, hecate, model }) => {
  hecate.write(".gitignore", ".env\n");
  hecate.write(".env", "NAME=world\n");
  hecate.commit();
  model.script(
    edit("Helo", "Hello"),
    shell("mkdir docs; cat .env set-up.txt > docs/notes.md"),
    { say: "Fixed." },
    shell("echo 'echo HELLO' > greet.sh; rm docs/notes.md"),
    { say: "It shouts now." },
  );
  await page.goto(`${hecate.url}/#/new`);
  await field(page, "Folder").fill(hecate.folder);
  await page.getByRole("radio", { name: "Auto" }).check();
  await field(page, "Work in an isolated copy").uncheck();
  await expect(row(page, "Run commands")).toContainText("Allowed");
  await field(page, "Work in an isolated copy").check();
  await expect(row(page, "Run commands")).toContainText("Allowed");
  await page.getByRole("checkbox", { name: ".env" }).click();
  await expect(page.getByRole("checkbox", { name: ".env your choice" })).toBeChecked();
  await field(page, "Set-up command").fill("echo ready > set-up.txt");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Approved.")).toBeVisible();
  await field(page, "Prompt").fill("Fix the greeting");
  await page.keyboard.press("Enter");

  await button(page, "Review and apply").click();
  await stepFile(page, "docs/notes.md").getByRole("button").click();
  await expect(stepFile(page, "docs/notes.md").getByRole("insertion")).toHaveText(["NAME=world", "ready"]);
  await expect(file(page, "greet.sh").locator(".word")).toHaveText(["Helo", "Hello"]);
  await button(file(page, "greet.sh"), "Comment on line 1").click();
  await page.keyboard.type("Say it louder");
  await page.reload();
  await expect(file(page, "greet.sh")).toContainText("Say it louder");
  await button(page, "Send to the agent").click();
  await expect(file(page, "greet.sh").getByRole("insertion")).toHaveText("echo HELLO");
  expect(model.requests[3]?.messages.at(-1)?.content).toContain("greet.sh:1\n> echo Hello, world\nSay it louder");
  await expect(page.getByRole("region", { name: "Comments" })).toBeHidden();

  await expect(conversation(page)).toContainText("It shouts now.");
  await expectStatus(page, "Done");
  await button(page, "Rewind").nth(-2).click();
  await expect(dialog(page)).toContainText(/docs\/notes.mdcomes back.*greet.shis restored/);
  await button(dialog(page), "Rewind").click();
  await expectStatus(page, "Rewound");
  await expect(conversation(page)).not.toContainText("It shouts now.");
  await button(page, "Undo").click();
  await button(page, "Undo the rewind").click();
  await expect(file(page, "greet.sh").getByRole("insertion")).toHaveText("echo HELLO");
  await expect(conversation(page)).toContainText("It shouts now.");
  await button(page, "Rewind").nth(-2).click();
  await button(dialog(page), "Rewind").click();
  await expect(file(page, "greet.sh").getByRole("insertion")).toHaveText("echo Hello, world");

  hecate.write("greet.sh", "echo Mine\n");
  await button(page, "Apply 2 files to greeter").click();
  await expect(panel(page).getByRole("alert")).toContainText(
    /greet.sh has been changed.*Update the copy from your folder/,
  );
  expect(existsSync(join(hecate.folder, "docs"))).toBe(false);
  await field(page, "Include greet.sh").uncheck();
  await button(page, "Apply 1 file to greeter").click();
  await expect(file(page, "docs/notes.md")).toContainText("Applied");
  expect([hecate.read("docs/notes.md"), hecate.read("greet.sh")]).toEqual(["NAME=world\nready\n", "echo Mine\n"]);
  hecate.write("greet.sh", "echo Helo, world\n");
  await field(page, "Include greet.sh").check();
  await button(page, "Apply 1 file to greeter").click();
  await expect(panel(page)).toContainText("Applied to greeter");
  expect(hecate.read("greet.sh")).toBe("echo Hello, world\n");
  await button(page, "Hide the changes").click();
  await expect(button(page, "Review and apply")).toBeHidden();
});

test("in the user's folder their edits stand apart, live, and a rewind names them", async ({ page, hecate, model }) => {
  const editor = join(hecate.folder, "../editor");
  hecate.write("../editor", `#!/bin/sh\necho "$1" > "$0.opened"\n`);
  chmodSync(editor, 0o700);
  await hecate.kill();
  await hecate.start({ HECATE_EDITOR: `${editor} {file}:{line}` });
  hecate.write("greet.sh", "# Greets.\necho Helo, world\n");
  model.script(edit("Helo", "Hello", { propose: true }), edit("Helo", "Hi"), { say: "Done both." });
  await page.goto(await hecate.startTask({ prompt: "Greet", approval_mode: "auto" }));
  await button(page, "Revert").click();
  await expect(conversation(page)).toContainText("Reverted");
  await button(page, "Apply").click();
  await expect(button(page, "Revert")).toBeVisible();
  expect(hecate.read("greet.sh")).toContain("Hello");

  await openPanel(page);
  await expect(file(page, "greet.sh").getByRole("insertion")).toHaveText("echo Hello, world");
  await button(file(page, "greet.sh"), "Open in editor").click();
  await expect.poll(() => existsSync(`${editor}.opened`) && hecate.read("../editor.opened")).toContain("greet.sh:2");
  hecate.write("mine.txt", "My own\n");
  await expect(page.getByRole("group", { name: "By you" })).toContainText("mine.txt");
  await expect(page.getByRole("group", { name: "By the agent" })).not.toContainText("mine.txt");
  await button(file(page, "greet.sh"), "Comment on line 1").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  hecate.write("greet.sh", "# Greets.\necho Howdy\n");
  await expect(file(page, "greet.sh")).toContainText("You edited the same lines");
  await page.keyboard.type("Still typing\n");
  await expect(file(page, "greet.sh").getByRole("insertion")).toHaveText("echo Howdy");
  await button(page, "1 comment").click();
  await expect(row(page, "greet.sh:2")).toContainText("Still typing");
  const width = async () => (await panel(page).boundingBox())?.width ?? 0;
  const before = await width();
  await page.getByRole("slider").dragTo(conversation(page), { targetPosition: { x: 5, y: 5 } });
  await expect.poll(width).toBeGreaterThan(before);

  await button(page, "Rewind").first().click();
  await page.getByRole("radio", { name: "Files" }).check();
  await expect(dialog(page)).toContainText("greet.sh has been changed by someone else");
  await page.getByRole("radio", { name: "Overwrite" }).check();
  await button(dialog(page), "Rewind").click();
  await button(page, "Undo").click();
  expect([hecate.read("greet.sh"), hecate.read("mine.txt")]).toEqual(["# Greets.\necho Helo, world\n", "My own\n"]);
  await button(page, "Undo the rewind").click();
  await expect(conversation(page)).toContainText("Undone");
  expect(hecate.read("greet.sh")).toBe("# Greets.\necho Howdy\n");
});

test("every kind of change shows in a small window, and goes to a branch or a patch", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write(".gitignore", "*.log\n");
  hecate.write("old.txt", "moved\n");
  hecate.write("gone.txt", "going\n");
  hecate.commit();
  const gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
  model.script(
    shell(`echo ${gif} | base64 -d > dot.gif; printf '\\0' > data.bin; ln -s greet.sh link; mv old.txt new.txt
      rm gone.txt; chmod 755 greet.sh; seq 200000 > many.txt; echo x > out.log; git init -q vendored`),
    { say: "Tidied." },
  );
  await page.setViewportSize({ width: 900, height: 600 });
  await page.goto(await hecate.startTask(isolated));
  await button(page, "Review and apply").click();
  await expect(panel(page)).toContainText("A new Git repository is in vendored.");
  const shown = {
    "data.bin": "new binary file",
    "dot.gif": "new image",
    "gone.txt": "deleted",
    "greet.sh": /mode \d+ → 755/,
    link: "It leads to greet.sh",
    "new.txt": "renamed from old.txt",
    "many.txt": "Show 200,000 changed lines",
  };
  for (const [path, text] of Object.entries(shown)) {
    await page.getByRole("navigation", { name: "Changed files" }).getByTitle(path).click();
    await expect(file(page, path)).toContainText(text);
    if (path === "dot.gif") await expect(file(page, path).getByRole("img")).toHaveJSProperty("naturalWidth", 1);
  }
  await expect(panel(page)).toContainText("out.log changed · ignored by Git");
  await file(page, "many.txt").getByRole("button", { expanded: false }).click();
  await expect(file(page, "many.txt").getByRole("insertion").first()).toHaveText("1");
  expect(await file(page, "many.txt").getByRole("insertion").count()).toBeLessThan(100);

  await field(page, "Include many.txt").uncheck();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save patch").click()]);
  const patch = readFileSync(await download.path(), "utf8");
  expect([patch.includes("-going"), patch.includes("many.txt")]).toEqual([true, false]);
  await button(page, "Commit…").click();
  await button(dialog(page), "Commit").click();
  await button(dialog(page), "Done").click();
  expect(hecate.git("ls-tree", "--name-only", "hecate/tidy-up")).toBe(
    ".gitignore\ndata.bin\ndot.gif\ngreet.sh\nlink\nnew.txt\n",
  );
  expect(hecate.git("status", "--porcelain")).toBe("");
});

test("work that was never landed is deleted only on a second yes, which frees its disk", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.call("PUT", `/folders/settings?folder=${encodeURIComponent(hecate.folder)}`, { setup_command: "true" });
  model.script(edit("Helo", "Hello"), { say: "Fixed." });
  await page.goto(await hecate.startTask(isolated));
  await expectStatus(page, "Done");
  await chooseAction(page, "Delete");
  await button(page, "Delete task").click();
  await expect(dialog(page)).toContainText("changes to 1 file that exist nowhere else");
  await button(page, "Review the changes").click();
  await expect(file(page, "greet.sh")).toBeVisible();

  await clickLink(page, "Settings");
  await clickLink(page, "Storage");
  await button(row(page, "Set-up: true"), "Forget").click();
  await expect(row(page, "Set-up: true")).toBeHidden();
  await button(page, "Reclaim space").click();
  await expect(page.getByRole("region", { name: "Checkpoints" }).getByRole("status")).toContainText(/free/i);
  await button(page, "Delete Tidy up").click();
  await button(page, "Delete task").click();
  await button(page, "Discard the work and delete").click();
  await expect(page.getByRole("region", { name: "Isolated copies" })).toContainText("0 B in all");
});

test("a rewind brings back ignored files and Git's state, and leaves what is unticked", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write(".gitignore", "*.db\n");
  hecate.commit();
  hecate.write("dev.db", "a week of data\n");
  model.script(
    shell(
      "git clean -fdxq; echo a > keep.txt; echo b > drop.txt; git switch -c work; git commit -m Work --allow-empty",
    ),
    { say: "Tidied." },
  );
  await page.goto(await hecate.startTask({ prompt: "Tidy", approval_mode: "auto" }));
  await expect(conversation(page)).toContainText("Also changed 1 ignored or large file, the branch work and HEAD.");
  await button(page, "Rewind").first().click();
  await expect(dialog(page)).toContainText("dev.dbcomes back");
  await expect(dialog(page)).toContainText(/The branch work, now at \w+ “Work”, is deleted/);
  await field(page, "Rewind keep.txt").uncheck();
  await expect(dialog(page)).toContainText("2 files will change");
  await button(dialog(page), "Rewind").click();
  await expectStatus(page, "Rewound");
  expect([hecate.read("dev.db"), hecate.read("keep.txt")]).toEqual(["a week of data\n", "a\n"]);
  expect(existsSync(join(hecate.folder, "drop.txt"))).toBe(false);
  expect(hecate.read(".git/HEAD")).not.toContain("work");
});

test("a rewind takes back a nested repository's commit, and removes one that the agent made", async ({
  page,
  hecate,
  model,
}) => {
  hecate.commit();
  const commit = "git -C nested -c user.name=A -c user.email=a@example.com commit -qam agent";
  model.script(shell("git clone -q . nested"), shell(`echo mine > nested/greet.sh; ${commit}`), { say: "Done." });
  await page.goto(await hecate.startTask({ prompt: "Clone", approval_mode: "auto" }));
  await expectStatus(page, "Done");
  await button(page, "Rewind").nth(1).click();
  await page.getByRole("radio", { name: "Files", exact: true }).check();
  await expect(dialog(page)).toContainText("The repository in nested goes back to where it stood.");
  await button(dialog(page), "Rewind").click();
  await expect.poll(() => hecate.read("nested/greet.sh")).toBe(hecate.read("greet.sh"));
  await expect(dialog(page)).toBeHidden();
  await button(page, "Rewind").first().click();
  await page.getByRole("radio", { name: "Files", exact: true }).check();
  await expect(dialog(page)).toContainText("The repository in nested is removed.");
  await button(dialog(page), "Rewind").click();
  await expect.poll(() => existsSync(join(hecate.folder, "nested"))).toBe(false);
});
