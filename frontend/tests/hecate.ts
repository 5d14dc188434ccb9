import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { test as base, expect } from "@playwright/test";
import type { Api } from "../src/api/types";
import { Model } from "./model";

/** Runs a program as on a system with no sandbox. */
export const withoutSandbox = join(import.meta.dirname, "../../backend/testkit/without-sandbox.sh");

/** The real program, with a home, a data directory and a project of its own. */
export class Hecate {
  readonly home = mkdtempSync(join(tmpdir(), "hecate-"));
  readonly folder = join(this.home, "greeter");
  url = "";
  private process?: ChildProcess;
  private stderr = "";

  constructor(
    private readonly model: Model,
    private readonly env: Record<string, string>,
  ) {
    this.write("greet.sh", "echo Helo, world\n");
  }

  async start(more: Record<string, string> = {}, launcher?: string) {
    const program = process.env.HECATE_BIN;
    if (!program) throw new Error("HECATE_BIN must name the program. Run `build/task test:browser`.");
    const env = {
      PATH: process.env.PATH,
      HOME: this.home,
      HECATE_DATA_DIR: join(this.home, "data"),
      HECATE_ADDRESS: this.url ? new URL(this.url).host : "127.0.0.1:0",
      // Discovery asks the mock, never a server of whoever runs the tests.
      PROVIDER_OLLAMA_BASE_URL: `${this.model.origin}/absent/v1`,
      PROVIDER_LMSTUDIO_BASE_URL: `${this.model.origin}/absent/v1`,
      PROVIDER_LLAMACPP_BASE_URL: `${this.model.origin}/absent/v1`,
      ...this.env,
      ...more,
    };
    const child = (this.process = spawn(launcher ?? program, launcher ? [program, "serve"] : ["serve"], { env }));
    child.stderr.on("data", (chunk) => (this.stderr += chunk));
    for await (const line of createInterface(child.stdout)) {
      this.url = /http:\S+/.exec(line)?.[0] ?? "";
      if (this.url) return;
    }
    throw new Error(`Hecate did not start: ${this.stderr}`);
  }

  /** Ends it as a crash would. */
  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  /** Ends it, and gives its log with a dump of every goroutine. */
  async quitAndDumpLog() {
    // A process that it started may keep the pipe open.
    if (this.process?.kill("SIGQUIT")) await Promise.race([once(this.process, "close"), setTimeout(5000)]);
    return this.stderr;
  }

  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await fetch(`${this.url}/hecate/v1${path}`, { method, body: body && JSON.stringify(body) });
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text && JSON.parse(text).data;
  }

  /** As a cloud provider, since a local model is known to be free. */
  connect() {
    return this.call("POST", "/settings/providers", { name: "Mock", kind: "cloud", base_url: this.model.url });
  }

  /** Starts a task in the project, and gives the address of its page. */
  async startTask(spec: Api["Spec"]) {
    const task = await this.call<Api["Task"]>("POST", "/tasks", {
      working_directory: this.folder,
      workspace_mode: "in_place",
      ...spec,
    });
    await this.call("POST", `/tasks/${task.id}/start`);
    return `${this.url}/#/tasks/${task.id}`;
  }

  write(name: string, content: string) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
  }

  git(...words: string[]) {
    const env = { PATH: process.env.PATH, HOME: this.home };
    return execFileSync("git", words, { cwd: this.folder, env, encoding: "utf8" });
  }

  /** Makes the project a repository with one commit. */
  commit() {
    this.git("init", "-qb", "main");
    this.git("config", "user.name", "Test");
    this.git("config", "user.email", "test@example.com");
    this.git("add", ".");
    this.git("commit", "-qm", "Start");
  }

  read(name: string) {
    return readFileSync(join(this.folder, name), "utf8");
  }
}

export const test = base.extend<{ env: Record<string, string>; model: Model; hecate: Hecate }>({
  env: [{}, { option: true }],
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async model({}, provide) {
    const model = new Model();
    await model.start();
    await provide(model);
    model.stop();
  },
  // Every test also checks that the page threw nothing, kept to its content policy and asked no other host.
  async hecate({ model, env, page }, provide, info) {
    const hecate = new Hecate(model, env);
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => !request.url().includes(hecate.url) && faults.push(request.url()));
    await hecate.start();
    await provide(hecate);
    if (info.status !== info.expectedStatus) {
      const path = info.outputPath("hecate.log");
      writeFileSync(path, await hecate.quitAndDumpLog());
      await info.attach("Hecate's log", { path });
    }
    await hecate.kill();
    rmSync(hecate.home, { recursive: true, force: true, maxRetries: 3 });
    expect(faults).toEqual([]);
  },
});

export { expect };
