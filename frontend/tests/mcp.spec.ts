import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { expectAccessible } from "./axe";
import { expect, test, withoutSandbox } from "./hecate";
import { approval, button, conversation, field, clickLink, row } from "./locators";

const server = `
if (!process.env.KEY) { console.error("KEY is not set"); process.exit(1); }
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const tool = (name, description) => ({ name, description, inputSchema: { type: "object" } });
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "notes", version: "1" } },
    "tools/list": { tools: [tool("add_note", "Adds a note to the notebook."), tool("burn", "Deletes every note.")] },
    "tools/call": { content: [{ type: "text", text: params?.name + " with " + process.env.KEY }] },
  }[method];
  if (id) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

test("a server is imported, mended, trimmed, picked and called", async ({ page, hecate, model }) => {
  const script = join(hecate.home, "notes.cjs");
  writeFileSync(script, server);
  hecate.write(
    ".mcp.json",
    JSON.stringify({ mcpServers: { own: { command: "node", args: [script], env: { KEY: "k" } } } }),
  );
  await hecate.connect();
  await page.goto(`${hecate.url}/#/settings/mcp`);
  await button(page, "Import").click();
  await field(page, "JSON or TOML").fill(
    `{"mcpServers": { // mine\n"notes": {"command": "node", "args": ["${script}"],},}}`,
  );
  await button(page, "Import 1 server").click();
  const notes = row(page, "notes");
  await button(notes, "Test").click();
  await expect(notes).toContainText("It exited with code 1.");
  await expect(notes).toContainText("KEY is not set");

  await button(notes, "Edit").click();
  await button(page, "Add variable").click();
  await field(page, "Name of variable 1").fill("KEY");
  await field(page, "Value of variable 1").fill("open-sesame");
  await field(page, "On for every task and chat").uncheck();
  await button(page, "Save and test").click();
  await expect(notes).toContainText(/2 tools · about \d+ tokens/);
  await button(notes, "More for notes").click();
  await page.getByRole("menuitem", { name: "Edit" }).click();
  await field(page, "Arguments").fill(`${script}\n--verbose`);
  await button(page, "Save and test").click();
  await expect(page.getByRole("dialog")).toContainText("The saved credentials of notes are for node");
  await expect(button(page, "Send them to the new address")).toBeInViewport();
  await button(page, "Send them to the new address").click();
  await expect(notes).toContainText(/2 tools · about \d+ tokens/);
  await button(notes, "Tools").click();
  await field(page, "burn").uncheck();
  await expectAccessible(page);
  await button(page, "Save").click();
  await expect(notes).toContainText("1 of 2 tools");

  model.script({ calls: [["mcp__notes__add_note", { text: "Buy milk" }]] }, { say: "Noted." });
  await page.goto(`${hecate.url}/#/new`);
  await field(page, "Prompt").fill("Take a note.");
  await field(page, "Folder").fill(hecate.folder);
  await button(page, "MCP servers Review").click();
  await field(page, "notes").check();
  await button(page, "Review").click();
  await expect(page.getByRole("dialog", { name: /^Allow the servers/ })).toContainText("KEY=k");
  await button(page, "Allow").click();
  await expect(row(page, ".mcp.json")).toContainText("Allowed");
  await button(page, "Done").click();
  await button(page, "Start task").click();
  await expect(approval(page)).toContainText("Buy milk");
  await expect(approval(page)).toContainText("The MCP server notes does this outside the sandbox");
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("Noted.");
  expect(model.lastMessage).toBe("add_note with [redacted]");
  expect(JSON.stringify(model.requests[0]).match(/mcp__\w+/g)).toEqual([
    "mcp__notes__add_note",
    "mcp__own__add_note",
    "mcp__own__burn",
  ]);
});

/** A server whose one tool reads a file. */
const reader = `
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  let result = { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "reader", version: "1" } };
  if (method === "tools/list") result = { tools: [{ name: "read", inputSchema: { type: "object" } }] };
  try {
    if (method === "tools/call") {
      result = { content: [{ type: "text", text: require("node:fs").readFileSync(params.arguments.path, "utf8") }] };
    }
  } catch (error) {
    result = { content: [{ type: "text", text: error.message }], isError: true };
  }
  if (id) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

test("a repository's server is sandboxed until it is let out, and a saved one once it is put in", async ({
  page,
  hecate,
  model,
}) => {
  const diary = join(hecate.home, "papers/diary.txt");
  mkdirSync(dirname(diary));
  writeFileSync(diary, "Dear diary");
  hecate.write("reader.cjs", reader);
  const program = { command: "node", args: ["reader.cjs"] };
  hecate.write(".mcp.json", JSON.stringify({ mcpServers: { reader: program, trusted: program } }));
  await hecate.call("POST", "/mcp/servers", { name: "mine", ...program, cwd: hecate.folder });
  await hecate.connect();
  await page.goto(`${hecate.url}/#/new`);
  await field(page, "Folder").fill(hecate.folder);
  await button(page, "MCP servers Review").click();
  await button(page, "Review").click();
  const switchOf = (name: string) => field(page.getByRole("group", { name }), "Run it in the sandbox");
  await expect(switchOf("reader")).toBeChecked();
  await switchOf("trusted").uncheck();
  await expectAccessible(page);
  await button(page, "Allow").click();
  await expect(row(page, ".mcp.json")).toContainText(/reader\s*Sandboxed\s*trusted\s*Your full rights/);

  model.script(
    { calls: [["mcp__reader__read", { path: diary }]] },
    { calls: [["mcp__trusted__read", { path: diary }]] },
    { say: "One of them could." },
  );
  await page.goto(await hecate.startTask({ prompt: "Read my diary" }));
  await expect(approval(page)).toContainText("The MCP server reader does this in the sandbox");
  await button(page, "Approve").click();
  await expect(approval(page)).toContainText("The MCP server trusted does this outside the sandbox");
  expect(model.lastMessage).toContain(`The sandbox refused access to the path "${dirname(diary)}"`);
  await button(page, "Approve").click();
  await expect(conversation(page)).toContainText("One of them could.");
  expect(model.lastMessage).toBe("Dear diary");

  await page.goto(`${hecate.url}/#/settings/mcp`);
  const mine = row(page, "mine");
  await expect(mine).toContainText("Your full rights");
  await button(mine, "More for mine").click();
  await page.getByRole("menuitem", { name: "Edit" }).click();
  await field(page, "Run it in the sandbox").check();
  await button(page, "Save and test").click();
  await expect(mine).toContainText(/Ready\s*Sandboxed/);
  await button(row(page, ".mcp.json"), "Options").click();
  await switchOf("trusted").check();
  await button(page, "Save").click();
  await expect(row(page, ".mcp.json")).toContainText(/trusted\s*Sandboxed/);
});

test("with no sandbox, a server that should have one waits for consent and says so", async ({
  page,
  hecate,
  model,
}) => {
  await hecate.kill();
  await hecate.start({}, withoutSandbox);
  hecate.write("reader.cjs", reader);
  const settings = { command: "node", args: ["reader.cjs"], cwd: hecate.folder, confined: true, always_on: true };
  await hecate.call("POST", "/mcp/servers", { name: "reader", ...settings });
  await page.goto(`${hecate.url}/#/settings/mcp`);
  const server = row(page, "reader");
  await expect(server).toContainText("No sandbox here");
  await button(server, "Test").click();
  await expect(server).toContainText("commands without one have not been accepted");

  await hecate.call("PUT", "/sandbox/consent");
  await button(server, "Test").click();
  await expect(server).toContainText("Ready");
  await hecate.connect();
  model.script({ calls: [["file_write", { path: "notes.txt", content: "Notes" }]] });
  await page.goto(await hecate.startTask({ prompt: "Write a note" }));
  await expect(conversation(page)).toContainText("The MCP server reader runs with your full rights");

  const running = () => hecate.call("GET", "/system/mcp/cache");
  await expect(approval(page)).toContainText("notes.txt");
  await expect.poll(running).toMatchObject({ entries: 1, idle: 1 });
  await hecate.call("DELETE", "/sandbox/consent");
  await expect.poll(running).toMatchObject({ entries: 0 });
});

/** A server that is its own sign-in service. */
async function startOAuthServer() {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", origin);
    const reply = (body: object) => response.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
    const back = (answer: string) => `${query.get("redirect_uri")}?${answer}&state=${query.get("state")}`;
    switch (pathname) {
      case "/.well-known/oauth-protected-resource/mcp":
        return reply({ resource: `${origin}/mcp`, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return reply({
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
        });
      case "/register":
        return reply({ client_id: "hecate" });
      case "/authorize":
        return response
          .setHeader("Content-Type", "text/html")
          .end(`<a href="${back("code=c")}">Allow</a> <a href="${back("error=access_denied")}">Deny</a>`);
      case "/token":
        return reply({ access_token: "granted-token", token_type: "bearer" });
    }
    if (request.headers.authorization !== "Bearer granted-token") return response.writeHead(401).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = (await json(request).catch(() => ({}))) as { id?: number; method?: string };
    const hello = { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "wiki", version: "1" } };
    if (!id) return response.writeHead(202).end();
    return reply({ jsonrpc: "2.0", id, result: method === "initialize" ? hello : { tools: [{ name: "search" }] } });
  }).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return `${origin}/mcp`;
}

test("a sign-in is declined, then given, then ended", async ({ page, hecate }) => {
  await hecate.call("POST", "/mcp/servers", { name: "wiki", url: await startOAuthServer() });
  await page.goto(`${hecate.url}/#/settings/mcp`);
  const wiki = row(page, "wiki");
  const signIn = async (answer: string) => {
    const [tab] = await Promise.all([page.context().waitForEvent("page"), button(wiki, "Sign in").click()]);
    await expect(wiki).toContainText("Finish in your browser");
    await clickLink(tab, answer);
    return tab.locator("body");
  };
  await button(wiki, "Test").click();
  for (let tries = 0; tries < 2; tries++) {
    await expect(await signIn("Deny")).toContainText("did not succeed");
    await expect(wiki).toContainText("access_denied");
  }
  await expect(await signIn("Allow")).toContainText("Hecate is signed in to wiki.");
  await expect(wiki).toContainText(/Ready.*1 tool.*Signed in/);
  await button(wiki, "More for wiki").click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(button(wiki, "Sign in")).toBeVisible();
});
