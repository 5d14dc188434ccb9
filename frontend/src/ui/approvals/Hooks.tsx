import type { Api } from "../../api/types";
import { joinFacts } from "../../lib/format";
import { Disclosure } from "../base/Disclosure";
import { VisibleText } from "../text/VisibleText";

const moments: Record<string, string> = {
  UserPromptSubmit: "When you send a message",
  PreToolUse: "Before a tool",
  PostToolUse: "After a tool",
  PostToolUseFailure: "After a tool fails",
  Stop: "When the agent is done",
  SubagentStop: "When a subagent is done",
};

const block = "rounded-lg border bg-well px-3 py-2 font-mono text-[0.8125rem] wrap-anywhere whitespace-pre-wrap";

/** A repository's hooks, and the scripts that a consent to them is bound to. */
export function HooksRequest({ hooks, scripts }: Api["HookReview"]) {
  return (
    <>
      {hooks.map(({ event, matcher, if: rule, source, command }) => (
        <div key={[source, event, matcher, rule, command].join()} className="flex flex-col gap-1">
          <p className="flex gap-2">
            <span className="shrink-0 font-medium">{moments[event] ?? event}</span>
            <span className="text-soft wrap-anywhere">
              <VisibleText text={joinFacts(matcher, rule, source)} />
            </span>
          </p>
          <pre className={block}>
            <VisibleText text={command} />
          </pre>
        </div>
      ))}
      {scripts.length > 0 && (
        <div>
          {scripts.map(({ path, sha256, text }) => (
            <Disclosure
              key={path}
              id={`${sha256} ${path}`}
              summary={
                <span className="truncate text-soft">
                  Read{" "}
                  <code className="text-xs text-ink">
                    <VisibleText text={path} />
                  </code>
                </span>
              }
            >
              <pre className={block}>{text ? <VisibleText text={text} /> : "This file is not text."}</pre>
            </Disclosure>
          ))}
        </div>
      )}
    </>
  );
}
