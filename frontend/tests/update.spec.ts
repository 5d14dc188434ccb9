import type { Page } from "@playwright/test";
import { expect, test } from "./hecate";
import { button, conversation, dialog, expectStatus } from "./locators";
import { shell } from "./model";

test.beforeEach(({ hecate }) => hecate.connect());

const panel = (page: Page) => page.getByRole("complementary", { name: "Changes" });
const conflict = (page: Page, path: string) => dialog(page).getByRole("region", { name: `Conflicts in ${path}` });
const isolated = { prompt: "Tidy up", workspace_mode: "persistent", approval_mode: "auto" };
const notes = (first: string, last: string) => `${first}\ntwo\nthree\nfour\nfive\nsix\nseven\n${last}\n`;

test("a copy that is behind is updated, and its conflicts are resolved by hand and by the agent", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write("notes.txt", notes("one", "eight"));
  hecate.write("logo.bin", "\0");
  hecate.commit();
  model.script(
    shell(
      `sed -i 's/one/agent first/; s/eight/agent last/' notes.txt; printf '\\0a' > logo.bin; echo 'echo Hi' > greet.sh`,
    ),
    { say: "Tidied." },
    shell("echo 'echo Hi, you' > greet.sh"),
    { say: "Resolved." },
  );
  await page.goto(await hecate.startTask(isolated));
  await expect(page.getByText("The isolated copy holds 3 changed files.")).toBeVisible();
  hecate.write("notes.txt", notes("my first", "my last"));
  hecate.write("logo.bin", "\0mine");
  hecate.write("greet.sh", "echo Helo, you\n");
  await page.evaluate(() => window.dispatchEvent(new Event("focus")));
  await expect(page.getByText("3 files behind your folder")).toBeVisible();

  await button(page, "Review and apply").click();
  await expect(panel(page)).toContainText("Your folder has moved on.");
  await button(page, "Update from my folder").click();
  await button(dialog(page), "Later").click();
  await expect(button(page, "Apply 3 files to greeter")).toBeDisabled();
  await button(conversation(page), "Undo").click();
  await button(page, "Undo the update").click();

  await button(page, "Apply 3 files to greeter").click();
  await button(panel(page).getByRole("alert"), "Update from my folder").click();
  const lines = conflict(page, "notes.txt");
  await expect(lines.getByRole("group", { name: "Mine" })).toContainText(["my first", "my last"]);
  await lines.getByRole("radio", { name: "Mine" }).first().check();
  await expect(button(lines, "Resolve this file")).toBeDisabled();
  await lines.getByRole("radio", { name: "Both" }).last().check();
  await button(lines, "Resolve this file").click();
  await expect(lines).toBeHidden();
  await button(conflict(page, "logo.bin"), "Keep mine").click();
  await expect(conflict(page, "logo.bin")).toBeHidden();
  await button(page, "Let the agent resolve them").click();
  await expect(conversation(page)).toContainText("Resolved.");
  await expectStatus(page, "Done");
  expect(JSON.stringify(model.requests[2]?.messages)).toContain("It left conflicts in greet.sh,");

  await button(page, "Apply 2 files to greeter").click();
  await expect(panel(page)).toContainText("Applied to greeter");
  expect(["notes.txt", "logo.bin", "greet.sh"].map((name) => hecate.read(name))).toEqual([
    notes("my first", "agent last\nmy last"),
    "\0mine",
    "echo Hi, you\n",
  ]);
});
