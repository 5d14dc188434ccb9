import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Api } from "../src/api/types";
import { expectAccessible } from "./axe";
import { startChat } from "./chats";
import { expect, test, withoutSandbox, type Hecate } from "./hecate";
import { approval, button, conversation, dialog, expectStatus, field, row } from "./locators";
import { addPeer, askToRun, peer, peerFolder, savePeer } from "./peer";

const startAgent = (hecate: Hecate, agent_id: string, spec: Api["Spec"] = {}) =>
  hecate.startTask({ execution_kind: "external_agent", agent_id, prompt: "Go on.", ...spec });

/** A folder beside the project, with one file. */
function makeNotes(hecate: Hecate) {
  const folder = join(hecate.home, "notes");
  mkdirSync(folder);
  writeFileSync(join(folder, "word.txt"), "marmalade\n");
  return folder;
}

/** Saves a peer that cannot start until it may read the folder. */
const savePeerNeeding = (hecate: Hecate, folder: string, script = {}) =>
  savePeer(hecate, script, {
    command: "sh",
    args: ["-c", `cat ${folder}/word.txt >/dev/null && exec node "$@"`, "sh", peer, peerFolder(hecate)],
  });

test("a confined agent's requests for access are declined and granted as our own agent's are", async ({
  page,
  hecate,
}) => {
  const notes = makeNotes(hecate);
  const request = (kind: string, target: string) => ({
    tool: ["hecate", "request_access", { kind, target, reason: "The word is there." }],
  });
  const id = await addPeer(hecate, {
    hello: { agentCapabilities: { loadSession: true, mcpCapabilities: { http: true } } },
    turns: {
      "Go on.": [request("host", "words.example.com"), request("path", notes)],
      "*": [{ sh: `cat ${notes}/word.txt` }],
    },
  });
  await page.goto(await startAgent(hecate, id, { approval_mode: "auto" }));
  await expect(approval(page)).toContainText(/Let commands reach this host\?.*The word is there/);
  await expect(approval(page).getByRole("button")).toHaveText([
    /Allow for this task/,
    /Always for this folder/,
    /Decline/,
  ]);
  await expect(approval(page).locator("select, input")).toHaveCount(0);
  await expectAccessible(page);
  await expect(button(page, "Decline")).toHaveAttribute("aria-keyshortcuts", "D");
  await page.keyboard.press("d");
  await expect(conversation(page)).toContainText("You declined");

  await expect(approval(page)).toContainText("Let commands read this folder?");
  await button(page, "Always for this folder").click();
  await expect(conversation(page)).toContainText("marmalade");
  await expectStatus(page, "Done");
  const grants = await hecate.call<Api["Access"][]>("GET", "/grants");
  expect(grants.map(({ target }) => target).toSorted()).toEqual([notes, peerFolder(hecate)]);
});

test("an agent is unconfined only after a confirmation, and is then marked wherever it shows", async ({
  page,
  hecate,
}) => {
  const id = await savePeer(hecate, { turns: { "Go on.": [askToRun(`cat ${makeNotes(hecate)}/word.txt`)] } });
  const confine = field(page, "Run it in the sandbox");
  await page.goto(`${hecate.url}/#/settings/agents`);
  await button(row(page, "Peer"), "Runs in the sandbox").click();
  await confine.click();
  await button(dialog(page), "Cancel").click();
  await expect(confine).toBeChecked();
  await confine.click();
  await expect(dialog(page)).toContainText("read your keys, change any file of yours and use the network");
  await expectAccessible(page);
  await button(dialog(page), "Run it unconfined").click();
  await expect(row(page, "Peer")).toContainText("Unconfined");

  await page.goto(`${hecate.url}/#/new`);
  await button(page, "Use Peer").click();
  await field(page, "Folder").fill(hecate.folder);
  await page.getByRole("radio", { name: "Auto" }).check();
  await expect(page.getByRole("list", { name: "About Peer" })).toContainText(/all your rights.*Auto needs the sandbox/);
  await expect(page.getByRole("radio", { name: "Plan" })).toBeHidden();
  await expectAccessible(page);

  await page.goto(await startAgent(hecate, id, { approval_mode: "auto" }));
  await expect(page.locator("main > header")).toContainText("Unconfined");
  await expect(approval(page)).toContainText(/Unconfined.*Peer does this itself, outside the sandbox/);
  await expectAccessible(page);
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("marmalade");

  await page.goto(`${hecate.url}/#/settings/agents`);
  await confine.click();
  await expect(confine).toBeChecked();
  await expect(row(page, "Peer")).not.toContainText("Unconfined");

  await hecate.kill();
  await hecate.start({}, withoutSandbox);
  await expect(row(page, "Peer")).toContainText(/Unconfined.*This computer has no sandbox/);
  await expect(confine).toBeDisabled();
});

test("a start that the sandbox refused is granted in the timeline, and tried again", async ({ page, hecate }) => {
  const notes = makeNotes(hecate);
  const id = await savePeerNeeding(hecate, notes, { turns: { "Go on.": [{ say: "I have started." }] } });
  await page.goto(await startAgent(hecate, id));
  const refused = page.getByRole("list", { name: "Withheld by the sandbox" });
  await expect(refused).toContainText(notes);
  await expectStatus(page, "Failed");
  await expectAccessible(page);
  await button(refused, "Allow reading").click();
  await expect(button(refused, "Try again")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(conversation(page)).toContainText("I have started.");
  await expectStatus(page, "Done");
});

test("a test that the sandbox refused is granted in Settings, where hosts and folders are edited", async ({
  page,
  hecate,
}) => {
  const notes = makeNotes(hecate);
  const id = await savePeerNeeding(hecate, notes);
  const saved = async () =>
    (await hecate.call<Api["Adapter"][]>("GET", "/agent-adapters")).find((one) => one.id === id);
  await page.goto(`${hecate.url}/#/settings/agents`);
  await button(row(page, "Peer"), "Test").click();
  await expect(page.getByRole("list", { name: "Withheld by the sandbox" })).toContainText(notes);
  await expectAccessible(page);
  await button(page, "Allow reading and test again").click();
  await expect(page.getByText("Ready", { exact: true })).toBeVisible();

  await button(page, "Runs in the sandbox · 1 extra folder").click();
  await expect(field(page, "Extra folders")).toHaveValue(notes);
  await field(page, "Extra hosts").fill("not a host");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("host");
  await field(page, "Extra hosts").fill("api.example.com\n");
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeDisabled();
  await expectAccessible(page);
  expect((await saved())?.access).toMatchObject({ hosts: ["api.example.com"], folders: [notes] });

  await button(page, "Actions for Peer").click();
  await page.getByRole("menuitem", { name: "Edit" }).click();
  await field(page, "Model API").selectOption("anthropic");
  await expectAccessible(page);
  await button(dialog(page), "Save").click();
  await expect.poll(async () => (await saved())?.model_apis).toEqual(["anthropic"]);
});

test("a server that a confined agent has started is opened from its chat", async ({ page, hecate }) => {
  hecate.write(
    "server.cjs",
    `require("http").createServer((_, reply) => reply.end("Served from inside"))
      .listen(4173, "127.0.0.1", () => require("fs").writeFileSync("ready", ""));`,
  );
  const serve = [{ sh: "node server.cjs >server.log 2>&1 &" }, { until: "ready" }];
  const agent_id = await addPeer(hecate, { turns: { "Serve it.": serve } });
  await page.goto(await startChat(hecate, { agent_id }, "Serve it."));
  await button(page, "Terminals").click();
  const opened = page.context().waitForEvent("page");
  await button(row(page, "port 4173"), "Open").click();
  await expect((await opened).getByText("Served from inside")).toBeVisible();
});
