import { expectAccessible } from "./axe";
import { box, startChat } from "./chats";
import { expect, test } from "./hecate";
import { approval, clickLink, conversation, row } from "./locators";

const hook = (matcher: string, command: string) => [{ matcher, hooks: [{ type: "command", command }] }];

test("a saved command is listed and sent, and a repository's hooks ask, block and are revoked", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write(
    ".claude/commands/release.md",
    "---\ndescription: Cut a release\nargument-hint: [version]\n---\nTag $1.",
  );
  hecate.write(".claude/commands/resume.md", "---\ndescription: never closed");
  hecate.write(".claude/hooks/guard.sh", "if grep -q 'git push'; then\n  echo 'Only CI pushes.' >&2\n  exit 2\nfi\n");
  const hooks = { PreToolUse: hook("Bash", "sh .claude/hooks/guard.sh"), Stop: hook("", "echo all tidy") };
  hecate.write(".claude/settings.json", JSON.stringify({ hooks }));
  await hecate.connect();
  model.script({ calls: [["shell_exec", { command: "git push --tags" }]] }, { say: "The push is left to CI." });
  await page.goto(await startChat(hecate, {}));
  await box(page).fill("/re");
  await expect(page.getByRole("option", { name: "/resume" })).toContainText("Its front matter is unclosed");
  await page.getByRole("option", { name: "/release [version] · Cut a release" }).click();
  await box(page).pressSequentially("1.2");
  await box(page).press("Enter");

  await expect(approval(page)).toContainText(
    /Run this repository's hooks\?.*Before a tool.*sh .claude\/hooks\/guard.sh/s,
  );
  await approval(page).getByRole("button", { name: "Read .claude/hooks/guard.sh" }).click();
  await expect(approval(page)).toContainText("Only CI pushes.");
  await expectAccessible(page);
  await approval(page).getByRole("button", { name: "Always for this folder" }).click();
  await expect(conversation(page)).toContainText("The model was given the text of .claude/commands/release.md.");
  await expect(conversation(page)).toContainText(
    /A hook blocked it. Only CI pushes.*The push is left to CI.*echo all tidy/s,
  );

  await clickLink(page, "Settings");
  await clickLink(page, "Sandbox");
  await row(page, "The repository's hooks").getByRole("button", { name: "Revoke" }).click();
  await expect(row(page, "No grants")).toBeVisible();
  await clickLink(page, "Approvals");
  await page.getByRole("checkbox", { name: "Run the hooks" }).uncheck();
  await expect.poll(() => hecate.call("GET", "/settings")).toMatchObject({ hooks_off: true });
});
