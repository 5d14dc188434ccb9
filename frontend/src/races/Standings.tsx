import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleX, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { api, data } from "../api/client";
import { useProviderName } from "../api/queries/models";
import { isMetered, runOf, verdictOf, type Contestant, type Race } from "../api/queries/races";
import { isLive } from "../api/queries/tasks";
import { cost, count, dollars, duration } from "../lib/format";
import { useNow } from "../lib/time";
import { UnconfinedBadge } from "../ui/agents/AgentBadges";
import { ownSignIn } from "../ui/agents/AgentModel";
import { Button } from "../ui/base/Button";
import { Badge } from "../ui/base/Page";
import { statusOf } from "../ui/tasks/Status";
import { LineCounts } from "../ui/text/Diff";

interface Props {
  race: Race;
  landing?: Contestant;
  onLand: (contestant: Contestant) => void;
}

export const columnId = ({ task_id }: Contestant) => `lane-${task_id}`;

export function Standings(props: Props) {
  const { race } = props;
  const metered = race.contestants.filter(isMetered);
  const unpriced = metered.some(({ cost_unknown }) => cost_unknown);
  return (
    <div>
      <div className="rounded-lg border bg-card">
        <table aria-label="Standings" className="w-full **:[td,th]:px-2 **:[td,th]:first:pl-4 **:[td,th]:last:pr-3">
          <thead className="text-left text-xs text-soft **:font-medium">
            <tr className="h-8">
              <th>Contestant</th>
              <th>Result</th>
              <th>Changes</th>
              <th className="text-right">Time</th>
              <th className="text-right">Cost</th>
              <th>
                <span className="sr-only">Land</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {race.contestants.map((contestant) => (
              <Standing key={contestant.task_id} contestant={contestant} {...props} />
            ))}
          </tbody>
        </table>
      </div>
      {metered.length > 0 && !!race.budget_micros_usd && (
        <p className="mt-1.5 text-right text-xs text-soft">
          The models share a ceiling of {dollars(race.budget_micros_usd)}.
          {metered.length < race.contestants.length && " It does not hold an agent on its own sign-in."}
          {unpriced && " It does not count the first call to a model with no price."}
        </p>
      )}
    </div>
  );
}

function Standing({ race, contestant, landing, onLand }: Props & { contestant: Contestant }) {
  const { name, changes, check, freed } = contestant;
  const live = isLive(contestant.status);
  const nameOf = useProviderName();
  const flagged = !!changes?.changed_tests.length;
  const link = "block max-w-full truncate text-left font-medium hover:underline";
  const show = () => document.getElementById(columnId(contestant))?.focus();
  return (
    <tr className="h-11 border-t whitespace-nowrap">
      <th scope="row" className="w-full max-w-0 min-w-28 py-1 text-left font-normal">
        {freed ? (
          <Link to={`/tasks/${contestant.task_id}`} title={name} className={link}>
            {name}
          </Link>
        ) : (
          <button type="button" title={name} className={link} onClick={show}>
            {name}
          </button>
        )}
        <span className="flex items-center gap-2 text-xs text-soft">
          <span className="truncate">{isMetered(contestant) ? nameOf(contestant.provider ?? "") : ownSignIn}</span>
          <UnconfinedBadge agentId={contestant.agent_id} />
        </span>
      </th>
      <td className="py-1 lg:pr-8!">
        <Result contestant={contestant} />
        {flagged && (
          <span className="flex items-center gap-1.5 text-xs font-medium text-warn">
            <TriangleAlert className="mx-px size-3.5" />
            Changed the tests
          </span>
        )}
      </td>
      <td className="lg:pr-8!">
        {changes && (
          <span className="flex items-center gap-2">
            {changes.file_count ? count(changes.file_count, "file") : <span className="text-soft">None</span>}
            <LineCounts of={changes} />
          </span>
        )}
      </td>
      <td className="text-right tabular-nums">
        {contestant.running_since ? (
          <Clock since={contestant.running_since} before={contestant.duration_ms} />
        ) : (
          contestant.duration_ms > 0 && duration(contestant.duration_ms)
        )}
      </td>
      <td className="text-right tabular-nums lg:pl-6!">
        {contestant.running_since ? <Spending contestant={contestant} /> : <Cost of={contestant} />}
      </td>
      <td className="min-w-20 text-right lg:pl-6!">
        {race.landed_run_id === contestant.run_id && <Badge tone="good">Landed</Badge>}
        {!race.landed_run_id && !live && !freed && !!changes?.file_count && (
          <Button
            variant={check?.passed && !flagged ? "primary" : "plain"}
            aria-label={`Land ${name}`}
            busy={landing?.task_id === contestant.task_id}
            disabled={landing && landing.task_id !== contestant.task_id}
            onClick={() => onLand(contestant)}
          >
            Land
          </Button>
        )}
      </td>
    </tr>
  );
}

function Result({ contestant }: { contestant: Contestant }) {
  const { check } = contestant;
  const verdicts = {
    passed: { name: "Check passed", icon: CircleCheck, iconClass: "text-good" },
    failed: { name: "Check failed", icon: CircleX, iconClass: "text-bad" },
    stale: { name: "Changed since the check", icon: TriangleAlert, iconClass: "text-warn" },
  };
  const { name, icon: Icon, iconClass } = check ? verdicts[verdictOf(check)] : statusOf(contestant);
  return (
    <span className="flex items-center gap-1.5">
      <Icon className={iconClass} />
      {name}
    </span>
  );
}

function Clock({ since, before }: { since: string; before: number }) {
  const seconds = Math.max(0, Math.floor((useNow(1000) - Date.parse(since) + before) / 1000));
  return seconds < 60 ? `${seconds} s` : duration(1000 * seconds);
}

/** A race is read again when a run starts, asks or ends. Its cost rises in between. */
function Spending({ contestant }: { contestant: Contestant }) {
  const run = useQuery({
    queryKey: ["run", contestant.run_id, "spend"],
    queryFn: () => data(api.GET("/tasks/{id}/runs/{run_id}", { params: { path: runOf(contestant) } })),
  }).data;
  const spent = run ? run.prior_cost_micros_usd + run.total_cost_micros_usd : 0;
  const total_cost_micros_usd = Math.max(spent, contestant.total_cost_micros_usd);
  return (
    <Cost of={{ ...contestant, total_cost_micros_usd, cost_unknown: contestant.cost_unknown || run?.cost_unknown }} />
  );
}

function Cost({ of: contestant }: { of: Contestant }) {
  const { total_cost_micros_usd: micros, cost_unknown } = contestant;
  const reported = !isMetered(contestant);
  if (!micros && (reported || cost_unknown))
    return <span className="text-soft">{reported ? "Not reported" : "Unknown"}</span>;
  return (
    <>
      {cost(micros, cost_unknown)}
      {reported && <span className="block text-xs text-soft">as reported</span>}
    </>
  );
}
