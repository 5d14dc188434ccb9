import { expectAccessible } from "./axe";
import { say, startChat } from "./chats";
import { expect, test } from "./hecate";
import { button, clickLink, conversation, field, row } from "./locators";

test("the effort is chosen in Settings, for a task, for its follow-up and in a chat", async ({
  page,
  hecate,
  model,
}) => {
  model.models = [{ id: "gpt-5.4" }, { id: "mock-plain", capabilities: { thinking: { supported: false } } }];
  model.decide = ({ reasoning_effort }) => ({ say: `Effort: ${reasoning_effort}.` });
  await hecate.connect();
  const effort = field(page, "Effort");
  const chosen = effort.locator("option:checked");

  await page.goto(`${hecate.url}/#/settings/models`);
  await field(page, "Default model").selectOption({ label: "gpt-5.4" });
  await field(page, "Cheaper model").selectOption({ label: "mock-plain" });
  await expect.poll(() => hecate.call("GET", "/settings")).toMatchObject({ cheaper_model: "mock-plain" });
  await page.goto(`${hecate.url}/#/new`);
  await expect(chosen).toHaveText("Default (Medium)");
  await field(page, "Model").selectOption({ label: "mock-plain" });
  await expect(effort).toBeDisabled();
  await field(page, "Model").selectOption({ label: "gpt-5.4" });
  await effort.selectOption("High");
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Prompt").fill("Think");
  await button(page, "Start task").click();
  await expect(conversation(page)).toContainText("Effort: high.");
  await effort.selectOption("Off");
  await field(page, "Follow-up").fill("Again");
  await button(page, "Send").click();
  await expect(conversation(page)).toContainText("Effort: none.");

  await page.goto(`${hecate.url}/#/settings/models`);
  await field(page, "Default effort").selectOption("Low");
  await expect.poll(() => hecate.call("GET", "/settings")).toMatchObject({ reasoning_effort: "low" });
  await page.goto(await startChat(hecate, {}, "Hello"));
  await expect(conversation(page)).toContainText("Effort: low.");
  await say(page, "/effort max");
  await expect(chosen).toHaveText("Max");
  await say(page, "Again");
  await expect(conversation(page)).toContainText("Effort: max.");
  await expectAccessible(page);
});

test("a provider's key comes from a command", async ({ page, hecate, model }) => {
  model.key = "short-lived";
  await page.goto(`${hecate.url}/#/settings/models`);
  await field(page, "Provider").selectOption("Vertex AI");
  await field(page, "Address").fill("aiplatform.googleapis.com");
  await field(page, "Key command").fill("echo short-lived");
  await button(page, "Connect").click();
  await expect(page.getByRole("alert")).toContainText("names no project");
  await expectAccessible(page);

  await page.getByRole("radio", { name: "Custom URL" }).check();
  await field(page, "Base URL").fill(model.url);
  await page.getByText("More options").click();
  await field(page, "Key command").fill("echo Sign in first >&2; exit 1");
  await button(page, "Connect").click();
  await expect(page.getByRole("alert")).toContainText("Sign in first");
  await field(page, "Key command").fill("echo short-lived");
  await button(page, "Connect").click();
  await expect(row(page, "key from a command")).toContainText("Ready");
});

test("a policy and a contestant each have their own effort", async ({ page, hecate, model }) => {
  model.models = [{ id: "gpt-5.4" }, { id: "gpt-5.2" }];
  model.decide = ({ reasoning_effort }) => ({ say: `Effort: ${reasoning_effort}.` });
  hecate.commit();
  await hecate.connect();
  await page.goto(`${hecate.url}/#/settings/policies`);
  await button(page, "New policy").click();
  await field(page, "Name").fill("Thinker");
  await field(page, "Effort").selectOption("High");
  await button(page, "Save policy").click();
  await expect(row(page, "Thinker")).toBeVisible();
  const policies = await hecate.call<{ id: string }[]>("GET", "/agent-presets");
  await page.goto(await hecate.startTask({ prompt: "Think", agent_preset_id: policies.at(-1)?.id }));
  await expect(conversation(page)).toContainText("Effort: high.");

  await page.goto(`${hecate.url}/#/races`);
  await clickLink(page, "Start a race");
  await field(page, "Prompt").fill("Think");
  await field(page, "Folder").fill(hecate.folder);
  await field(page, "Check command").fill("true");
  for (const [i, label] of ["gpt-5.4", "gpt-5.2"].entries()) {
    await field(page, `Contestant ${i + 1}`).selectOption({ label });
    await field(page, `Effort of contestant ${i + 1}`).selectOption(i ? "High" : "Low");
  }
  await button(page, "Start race").click();
  await expect(page.getByRole("region", { name: "gpt-5.4" })).toContainText("Effort: low.");
  await expect(page.getByRole("region", { name: "gpt-5.2" })).toContainText("Effort: high.");
});
