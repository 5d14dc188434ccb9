import clsx from "clsx";
import { AppWindow, Globe, ShieldCheck, ShieldOff } from "lucide-react";
import type { RunPath } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { Notice } from "../base/Notice";
import { Code } from "../text/Code";
import { Diff } from "../text/Diff";
import { VisibleText } from "../text/VisibleText";
import { accessName, AccessRequest } from "./Access";
import { BrowserCall, isBrowserCall } from "./BrowserCall";
import { Arguments, Keys, Literal, Request, TerminalName, terminalOf } from "./CallDetails";
import { isMcpCall, McpCalls } from "./McpCalls";

/** Exactly what each call of an approval would do. Given the run, terminals are named by their commands. */
export function Calls({ review, run }: { review: Api["Review"]; run?: RunPath }) {
  const several = review.calls.length > 1;
  return review.calls.map((call, i) => {
    const { tool_call_id, tool_name, verb, subject, preview = {}, verdict } = call;
    const { command, directory, changes, problem, access } = preview;
    const terminal = terminalOf(call);
    const request = tool_name === "http_request";
    const shownWhole = !!command || !!changes?.length || request || isBrowserCall(call) || !!access;
    const refused = verdict.decision === "deny" || verdict.decision === "unavailable";
    return (
      <div key={tool_call_id} className="flex flex-col gap-1.5">
        {(!shownWhole || several || terminal) && (
          <p className="text-soft">
            {several && `${i + 1}. `}
            {verb || tool_name} {terminal && command && "into "}
            {terminal && run ? (
              <TerminalName id={terminal} run={run} />
            ) : (
              (terminal || !shownWhole) && <Literal text={terminal ?? subject} />
            )}
          </p>
        )}
        {command && (terminal ? <Keys text={command} /> : <Code text={command} language="bash" />)}
        {directory && directory !== "." && (
          <p className="text-xs text-soft">
            In the folder <Literal text={directory} />
          </p>
        )}
        {changes?.map((change) => (
          <Diff key={change.path} id={`${review.approval_id}/${tool_call_id}`} change={change} />
        ))}
        {access && <AccessRequest request={access} />}
        {request && <Request call={call} />}
        {isBrowserCall(call) && <BrowserCall call={call} />}
        {!shownWhole && <Arguments call={call} />}
        {verdict.policy === "likely_secret" && <Notice tone="warn" title={verdict.reason} />}
        {tool_name === "git_settings" && !refused && (
          <Notice
            tone="warn"
            title="Your own Git will obey this outside the sandbox, with your full rights."
            detail="That goes for any program, folder or file that it names, too. A rewind does not undo it."
          />
        )}
        {problem && (
          <Notice tone="warn" title="As things stand, this step would fail." detail={<VisibleText text={problem} />} />
        )}
        {refused && (
          <Notice title="This step is blocked, and will not run even if you approve." detail={verdict.reason} />
        )}
      </div>
    );
  });
}

const usesNetwork = ({ tool_name }: Api["CallReview"]) => tool_name === "http_request" || tool_name === "web_search";

const runsCommands = (calls: Api["CallReview"][]) => calls.length === 0 || calls.some((call) => call.preview?.command);

/** The grants that widen what SandboxSummary describes. */
function Granted({ granted = [] }: Api["Confinement"]) {
  if (granted.length === 0) return null;
  const names = granted.map((access) => {
    const name = accessName(access);
    if (access.kind === "path") return `${name} (${access.writable ? "read and write" : "read only"})`;
    return name.replace(/^./, (first) => first.toLowerCase());
  });
  return (
    <p className="-mt-2 pl-6 text-soft">
      Besides that, you have granted <VisibleText text={names.join(", ")} />.
    </p>
  );
}

/** Where an approval's calls go: to the network, to the workspace, or both. */
export function AccessSummary({ review, external }: { review: Api["Review"]; external: boolean }) {
  const { calls } = review;
  // Whatever an external agent calls its step, only the sandbox limits it, as it does a command.
  const runs = runsCommands(calls) || (external && calls.some((call) => !isMcpCall(call) && !call.preview?.access));
  return (
    <>
      {calls.some(usesNetwork) && (
        <p className="flex gap-2 text-soft">
          <Globe className="mt-[3px]" />
          Hecate sends {calls.length > 1 ? "requests and searches" : "it"} from this computer, outside the sandbox.
        </p>
      )}
      {calls.some(isBrowserCall) && (
        <p className="flex gap-2 text-soft">
          <AppWindow className="mt-[3px]" />A fresh browser opens it, outside the sandbox, without your cookies. It
          reaches no other origin.
        </p>
      )}
      <McpCalls calls={calls} />
      {(calls.length === 0 ||
        !calls.every(
          (call) => usesNetwork(call) || isBrowserCall(call) || isMcpCall(call) || call.preview?.access,
        )) && <SandboxSummary review={review} runs={runs} />}
      {runs && review.sandbox.kind !== "none" && <Granted {...review.sandbox} />}
      {!runs && review.sandbox.kind === "none" && (
        <p className="flex gap-2 text-soft">
          <ShieldOff className="mt-[3px] text-warn" />
          There is no sandbox here: this task's commands can reach all your files and the network.
        </p>
      )}
    </>
  );
}

/** Where the calls act, and what the sandbox will let their commands reach. */
function SandboxSummary({ review: { sandbox, calls }, runs }: { review: Api["Review"]; runs: boolean }) {
  const unsandboxed = runs && sandbox.kind === "none";
  const place = sandbox.in_place ? "your folder" : "an isolated copy";
  const Icon = unsandboxed ? ShieldOff : ShieldCheck;
  const limits = () => {
    if (!runs) return `Acts in ${place}`;
    if (unsandboxed) return `No sandbox: it can reach all your files and the network. It starts in ${place}`;
    return `Sandboxed, ${sandbox.network ? "with the network" : "with no network"}. It can change only ${place}`;
  };
  return (
    <p className={clsx("flex gap-2", unsandboxed ? "text-bad" : "text-soft")}>
      <Icon className="mt-[3px]" />
      <span>
        {limits()}
        {sandbox.in_place ? (
          <>
            ,{" "}
            <code className="text-xs">
              <VisibleText text={sandbox.workspace} />
            </code>
          </>
        ) : (
          "."
        )}
        {runs && !unsandboxed && calls.some((call) => call.preview?.access) && (
          <span className="block">It also gets the access above.</span>
        )}
      </span>
    </p>
  );
}
