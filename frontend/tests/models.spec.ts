import { expect, test as base } from "./hecate";
import { Model } from "./model";
import { button, conversation, expectStatus, field, clickLink, row } from "./locators";

const test = base.extend<{ others: [Model, Model] }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async others({}, provide) {
    const others: [Model, Model] = [new Model(), new Model()];
    for (const other of others) await other.start();
    await provide(others);
    for (const other of others) other.stop();
  },
});

test("a vendor's key is pasted or imported, and moves to another address only with consent", async ({
  page,
  hecate,
  model,
  others: [mistral, elsewhere],
}) => {
  mistral.key = "sk-imported";
  model.key = "sk-right";
  await hecate.kill();
  await hecate.start({
    PROVIDER_GROQ_BASE_URL: model.url,
    PROVIDER_MISTRAL_BASE_URL: mistral.url,
    MISTRAL_API_KEY: mistral.key,
  });
  await page.goto(`${hecate.url}/#/settings/models`);
  await field(page, "Provider").selectOption("Groq");
  await field(page, "API key").fill("sk-wrong");
  await button(page, "Connect").click();
  await expect(page.getByRole("alert")).toContainText("refused the API key");
  await field(page, "API key").fill(' "sk-right" ');
  await button(page, "Connect").click();
  await expect(button(row(page, "Groq"), "2 models")).toBeVisible();
  await button(page, "Add a provider").click();
  await button(row(page, "MISTRAL_API_KEY"), "Import the key").click();
  await expect(row(page, "Mistral")).toContainText("key in a file that only you can read");

  await button(row(page, "Groq"), "Edit").click();
  await field(page, "Base URL").fill(elsewhere.url);
  await button(page, "More options").click();
  await button(page, "Add a header").click();
  await field(page, "Header name").fill("X-Team");
  await field(page, "Header value").fill("blue");
  await button(page, "Check and save").click();
  await expect(page.getByRole("alert")).toContainText(`to ${elsewhere.origin} instead of`);
  expect(elsewhere.headers).toEqual({});
  await button(page, "Send them to the new address").click();
  await expect(row(page, "Groq")).toContainText("1 extra header");
  expect(elsewhere.headers).toMatchObject({ authorization: "Bearer sk-right", "x-team": "blue" });
});

test("one of hundreds of models is found, tested and priced", async ({ page, hecate, model }) => {
  model.models = Array.from({ length: 400 }, (_, i) => ({ id: `lab/coder-${i}`, context_length: 64_000 }));
  model.script({ say: "I would rather talk." });
  await hecate.connect();
  await page.goto(`${hecate.url}/#/settings/models`);
  await button(page, "400 models").click();
  await expect(page.getByText("Show more (385 left)")).toBeVisible();
  await field(page, "Search the models").fill("lab 317");
  const entry = page.getByRole("button", { name: "lab/coder-317" });
  await expect(entry).toContainText("64KUnknown");
  await entry.click();
  await button(page, "Test tool use").click();
  await expect(page.getByText("Tools tested")).toBeVisible();
  expect(model.requests).toMatchObject([{ model: "lab/coder-317" }]);
  await field(page, "Input").fill("0");
  await field(page, "Output").fill("1,5");
  await button(page, "Save price").click();
  await expect(page.getByRole("alert")).toContainText("is not an amount");
  await field(page, "Output").fill("$1.50");
  await page.keyboard.press("Enter");
  await expect(entry).toContainText("$0.00 in, $1.50 out");
  await page.keyboard.press("Escape");
  await button(row(page, "lab/coder-317"), "Delete").click();
  await expect(page.getByText("No prices of your own")).toBeVisible();

  await expect(page.getByText(/\d+ models, built in/)).toBeVisible();
  await field(page, "Refresh it daily").click();
  await expect.poll(() => hecate.call("GET", "/settings")).toMatchObject({ offline_prices: true });
});

test("a denied model is swapped on resume, and an unknown cost is never shown as zero", async ({
  page,
  hecate,
  model,
}) => {
  model.models = [model.name, "mock-small", "mock-large"].map((id) => ({ id, context_length: 32_000 }));
  model.script(
    { say: [] },
    { say: "First answer. ".repeat(400) },
    { say: "The summary so far.", dollars: 0.25 },
    { say: "Second answer.", dollars: 0.25 },
  );
  await hecate.connect();
  const task = await hecate.startTask({
    prompt: "Say something",
    budget_micros_usd: 5e6,
    requested_provider: "mock",
    requested_model: model.name,
  });
  await page.goto(task);
  await expectStatus(page, "Failed");
  await clickLink(page, "Usage");
  await expect(page.getByRole("row", { name: model.name })).toContainText("Unknown");
  await expect(page.getByRole("main")).not.toContainText("$0");

  await clickLink(page, "Settings");
  await button(page, "New rule").click();
  await field(page, "Models").fill("*coder");
  await field(page, "Reason").fill("Too dear");
  await button(page, "Save rule").click();
  await expect(row(page, "Deny *coder")).toBeVisible();
  await page.goto(task);
  await button(page, "Resume").click();
  await expect(page.getByText(/Too dear/).first()).toBeVisible();
  await field(page, "Model to resume with").selectOption("mock-small");
  await button(page, "Resume").click();
  const needed = page.getByRole("group", { name: "Price of mock-small" });
  await field(needed, "Input").fill("0");
  await field(needed, "Output").fill("0");
  expect(model.requests).toHaveLength(1);
  await button(needed, "Set the price and resume").click();
  await expectStatus(page, "Done");
  expect(model.requests.at(-1)?.model).toBe("mock-small");

  await field(page, "Follow-up").fill("Go on");
  await button(page, "Change the model").click();
  await field(page, "Model for the next message").selectOption("mock-large");
  const price = page.getByRole("group", { name: "Price of mock-large" });
  await field(price, "Input").fill("1");
  await field(price, "Output").fill("2");
  await button(price, "Save price").click();
  await expect(price).toBeHidden();
  await expect(page.getByRole("meter", { name: "Context" })).toHaveAttribute("aria-valuetext", /of 32K tokens/);
  await button(page, "Compact").click();
  await expect(page.getByText("Compacts before the next model call")).toBeVisible();
  await field(page, "Follow-up").press("Enter");
  await expect(conversation(page)).toContainText("Second answer.");
  expect(model.requests.at(-1)?.model).toBe("mock-large");
  await page.getByRole("button", { name: /Compacted from/ }).click();
  await expect(conversation(page)).toContainText("The summary so far.");

  await clickLink(page, "Usage");
  await page.getByRole("radio", { name: "7 days" }).check();
  const chart = page.getByRole("slider", { name: "Spend by day" });
  await expect(chart).toHaveAttribute("aria-valuemax", "6");
  await expect(page.getByRole("row", { name: "Say something" })).toContainText("At least $0.50");
  await chart.press("Home");
  await expect(chart).toHaveAttribute("aria-valuetext", /\$0\.00, 0 calls/);
});
