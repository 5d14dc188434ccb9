import type { Api } from "../../api/types";
import { cost, count, joinFacts } from "../../lib/format";

const endings = { completed: "", failed: "failed", cancelled: "cut off" };

/** What one of an external agent's calls to its model took and cost. */
export function RelayedCallRow({ call }: { call: Api["RelayItem"] }) {
  const used = call.prompt_tokens + call.completion_tokens;
  return (
    <p
      className="h-5 truncate text-right text-xs leading-5 text-soft"
      title={joinFacts(
        call.provider,
        `${call.prompt_tokens} in`,
        `${call.completion_tokens} out`,
        !!call.cached_tokens && `${call.cached_tokens} cached`,
      )}
    >
      {joinFacts(
        call.side_call ? `Side call to ${call.model}` : call.model,
        endings[call.status],
        used > 0 && `${call.tokens_estimated ? "about " : ""}${count(used, "token")}`,
        used > 0 && cost(call.cost_micros_usd, call.cost_unknown),
      )}
    </p>
  );
}
