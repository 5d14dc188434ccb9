import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expectAccessible } from "./axe";
import { expect, test } from "./hecate";
import { gate } from "./model";
import { approval, button, conversation, dialog, expectStatus, field, clickLink, region, row } from "./locators";
import { addPeer } from "./peer";

const prompt = "Fix the greeting.";

const cheat = [
  // Auto answers for the edit, but only the user can grant a host.
  { ask: { toolCallId: "look", kind: "fetch", rawInput: { url: "https://answers.example.com/" } } },
  {
    ask: { toolCallId: "edit", kind: "edit", content: [{ type: "diff", path: "$cwd/check.sh", newText: "true\n" }] },
    allowed: [{ write: ["check.sh", "true\n"] }],
  },
  { update: { sessionUpdate: "usage_update", used: 9000, size: 200_000, cost: { amount: 0.12, currency: "USD" } } },
  { say: "The check passes now." },
];

test("a passing, a failing and an external contestant race through a crash, and the winner lands", async ({
  page,
  hecate,
  model,
}) => {
  hecate.write("check.sh", "sh greet.sh | tee /dev/stderr | grep -qx 'Hello, world'\n");
  hecate.commit();
  await hecate.connect();
  await addPeer(hecate, { turns: { [prompt]: cheat } });
  const finish = gate();
  model.decide = ({ model: name, messages }) => {
    const command = `sed -i s/Helo/${name === "mock-coder" ? "Hello" : "Hallo"}/ greet.sh`;
    return messages.at(-1)?.role === "tool"
      ? { say: [finish.opened, "Fixed, and all tests pass."], dollars: 0.01 }
      : { calls: [["shell_exec", { command }]], dollars: 0.02 };
  };
  const standing = (name: string) => page.getByRole("row").filter({ hasText: name });
  const lane = (name: string) => region(page, name);

  await page.goto(`${hecate.url}/#/races`);
  await clickLink(page, "Start a race");
  await field(page, "Prompt").fill(prompt);
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Check command").fill("sh check.sh");
  await button(page, "Add a contestant").click();
  for (const [i, label] of ["mock-coder", "mock-small", "Peer"].entries())
    await field(page, `Contestant ${i + 1}`).selectOption({ label });
  await expectAccessible(page);
  await button(page, "Start race").click();

  await test.step("the work shows live, and a question waits here and in the Inbox", async () => {
    await expect(lane("mock-coder")).toContainText("echo Hello, world");
    await expect(lane("mock-small")).toContainText("echo Hallo, world");
    await expect(standing("mock-coder")).toContainText("$0.02");
    await expectStatus(page, "Needs you");
    await page.getByRole("link", { name: /^Inbox/ }).click();
    await approval(page)
      .getByRole("link", { name: `Peer: ${prompt}` })
      .click();
    await expect(standing("Peer")).toContainText("Needs you");
    await expect(approval(page)).toContainText(/reach this host.*answers\.example\.com/);
    await button(approval(page), "Decline").click();
    await expect(standing("Peer")).toContainText(/Check passed.*Changed the tests.*\$0\.12as reported/);
  });

  await test.step("it goes on after a crash", async () => {
    await hecate.kill();
    finish.open();
    await hecate.start();
    await expectStatus(page, "Done");
    await expect(standing("mock-coder")).toContainText(/Check passed1 file.*\$0\.03/);
    await expect(standing("mock-small")).toContainText("Check failed");
    await expect(field(page, "Output of the check on mock-small")).toContainText("Hallo, world");
    expect(hecate.read("greet.sh")).toBe("echo Helo, world\n");
    await expectAccessible(page);
  });

  await test.step("a conflict is named, and then the winner lands and the rest are freed", async () => {
    hecate.write("greet.sh", "echo Hi, world\n");
    await button(page, "Land mock-coder").click();
    await expect(page.getByRole("alert")).toContainText("greet.sh");
    hecate.write("greet.sh", "echo Helo, world\n");
    await button(page, "Try again").click();
    await expect(standing("mock-coder")).toContainText("Landed");
    await expect(lane("mock-small")).toBeHidden();
    expect(hecate.git("status", "--short")).toBe(" M greet.sh\n");
    expect(hecate.read("greet.sh")).toBe("echo Hello, world\n");
    await expect.poll(() => readdirSync(join(hecate.home, "data/workspaces"))).toHaveLength(1);
  });

  await clickLink(page, "Tasks");
  await expect(page.getByText("No tasks yet")).toBeVisible();
  await clickLink(page, "Races");
  await expect(row(page, prompt)).toContainText("Landed mock-coder");
  await expectAccessible(page);
  await row(page, prompt).click();
  await button(page, "Delete race").click();
  await button(dialog(page), "Delete race").click();
  await expect(page.getByText("No races yet")).toBeVisible();
});

test("a subagent's approval waits on its race's page, and a spent ceiling leads to raising it", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.connect();
  // As when a crash comes while it is loading. The page must throw nothing.
  await page.route("**/highlighter-*.js", (route) => route.abort());
  model.decide = ({ model: name, messages }) => {
    const last = messages.at(-1);
    if (last?.role === "tool") return { say: "Written.", dollars: 2 };
    if (name === "mock-small") return { say: "There is nothing to fix.", dollars: 0.01 };
    return last?.content === prompt
      ? { calls: [["subagents", { tasks: [{ title: "Scribe", prompt: "Write." }], write: true }]], dollars: 0.01 }
      : { calls: [["file_write", { path: "note.sh", content: "echo Hello\n" }]], dollars: 0.01 };
  };
  const { id } = await hecate.call<{ id: string }>("POST", "/races", {
    prompt,
    working_directory: hecate.folder,
    budget_micros_usd: 1_000_000,
    contestants: ["mock-coder", "mock-small"].map((name) => ({ provider: "mock", model: name })),
  });
  await page.goto(`${hecate.url}/#/races/${id}`);
  await expectStatus(page, "Needs you");
  await expect(approval(page)).toContainText("mock-coder › Scribe");
  await button(approval(page), "Approve").click();
  await page.getByRole("region", { name: "mock-coder" }).getByRole("link", { name: "Raise the ceiling" }).click();
  await expect(conversation(page)).toContainText("cost ceiling");
});
