import { expect, test } from "./hecate";
import { shell } from "./model";
import { button, dialog, expectStatus, field } from "./locators";

test.beforeEach(({ hecate }) => hecate.connect());

test("a commit keeps the agent's commits, shows why the check failed, and is added to", async ({
  page,
  hecate,
  model,
}) => {
  hecate.commit();
  hecate.write("helper.sh", "true\n");
  const commit = "git -c user.name=a -c user.email=a@example.com commit -q";
  model.script(
    shell(`echo '. ./helper.sh' > greet.sh; ${commit} -am 'Greet through the helper'; echo x > notes.md`),
    { say: "Ready." },
    shell("echo true > greet.sh"),
    { say: "It stands alone now." },
  );
  await page.goto(
    await hecate.startTask({
      prompt: "Fix the greeting",
      workspace_mode: "persistent",
      approval_mode: "auto",
      check_command: "sh -e greet.sh",
    }),
  );
  await expectStatus(page, "Done");
  await page.getByRole("button", { name: /^Changes/ }).click();
  await button(page, "Commit…").click();
  await expect(field(page, "Branch")).toHaveValue("hecate/fix-greeting");
  await expect(dialog(page).getByRole("listitem")).toHaveText("Greet through the helper");
  await button(dialog(page), "Commit").click();
  await expect(dialog(page).getByRole("alert")).toContainText("the check failed on a clean checkout");
  await expect(dialog(page).getByLabel("Output")).toContainText("helper.sh");
  expect(hecate.git("branch", "--list", "hecate/*")).toBe("");
  await button(dialog(page), "Commit anyway").click();
  await expect(dialog(page)).toContainText("Committed 2 files in 2 commits.");
  await button(dialog(page), "Done").click();

  await page.getByRole("main").getByRole("textbox").first().fill("Do without the helper");
  await page.keyboard.press("Enter");
  await expect(page.getByText("It stands alone now.")).toBeVisible();
  await expectStatus(page, "Done");
  await expect(page.getByRole("complementary", { name: "Changes" })).not.toContainText("helper.sh");
  await button(page, "Commit…").click();
  await expect(dialog(page)).toContainText("This task made the branch");
  await field(page, "Message").fill("Stand alone");
  await button(dialog(page), "Commit").click();
  await expect(dialog(page)).toContainText("The check passed on a clean checkout.");
  expect(hecate.git("log", "--format=%s", "HEAD..hecate/fix-greeting")).toBe(
    "Stand alone\nUpdate notes.md\nGreet through the helper\n",
  );
  expect(hecate.git("status", "--porcelain")).toBe("?? helper.sh\n");
});

test("cancelling the commit dialog stops the check, and makes no branch", async ({ page, hecate, model }) => {
  hecate.commit();
  model.script(shell("echo x > notes.md"), { say: "Ready." });
  const check_command = '[ "$(git branch --show-current)" != slow ] || sleep 600';
  await page.goto(
    await hecate.startTask({
      prompt: "Take notes",
      workspace_mode: "persistent",
      approval_mode: "auto",
      check_command,
    }),
  );
  await expectStatus(page, "Done");
  await page.getByRole("button", { name: /^Changes/ }).click();
  await button(page, "Commit…").click();
  await field(page, "Branch").fill("slow");
  await button(dialog(page), "Commit").click();
  await expect(dialog(page)).toContainText("Running");
  await button(dialog(page), "Cancel").click();

  // A task commits one thing at a time, so this passes only once the first check has ended.
  await button(page, "Commit…").click();
  await expect(async () => {
    await dialog(page).locator("button[type=submit]").click({ timeout: 1000 });
    await expect(dialog(page)).toContainText("Committed 1 file");
  }).toPass();
  expect(hecate.git("branch", "--format=%(refname:short)")).toBe("hecate/take-notes\nmain\n");
});
