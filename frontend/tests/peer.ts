import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Api } from "../src/api/types";
import type { Hecate } from "./hecate";

/** A scripted external agent. It follows script.json in the folder that it is given. */
export const peer = join(import.meta.dirname, "../../backend/external/acp/testdata/peer.mjs");

/** Where the peer has its script and its log. It can write there only with a grant. */
export const peerFolder = (hecate: Hecate) => join(hecate.home, "peer");

export function writeScript(hecate: Hecate, script: object) {
  mkdirSync(peerFolder(hecate), { recursive: true });
  writeFileSync(join(peerFolder(hecate), "script.json"), JSON.stringify(script));
}

/** Lets the confined peer keep its log while it works in the project. */
export const grantPeerFolder = (hecate: Hecate) =>
  hecate.call("POST", "/grants", { folder: hecate.folder, kind: "path", target: peerFolder(hecate), writable: true });

/** Saves the peer as an agent, with no grant, and gives its id. */
export async function savePeer(hecate: Hecate, script: object, spec: Partial<Api["AgentSpec"]> = {}) {
  writeScript(hecate, script);
  const { id } = await hecate.call<Api["Adapter"]>("POST", "/agent-adapters", {
    name: "Peer",
    command: process.execPath,
    args: [peer, peerFolder(hecate)],
    ...spec,
  });
  return id;
}

/** Saves the peer, ready to work in the project, and gives its id. */
export async function addPeer(hecate: Hecate, script: object, spec: Partial<Api["AgentSpec"]> = {}) {
  const id = await savePeer(hecate, script, spec);
  await grantPeerFolder(hecate);
  return id;
}

/** A step that asks to run a command, and runs it if it may. */
export const askToRun = (command: string) => ({
  ask: { toolCallId: command, kind: "execute", rawInput: { command } },
  allowed: [{ sh: command, id: command }],
});
