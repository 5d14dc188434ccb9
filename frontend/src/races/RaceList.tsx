import { Flag, Plus } from "lucide-react";
import { LinkButton } from "../kit/Button";
import { baseName, facts } from "../kit/format";
import { Empty, List, PageBody, PageHeader, Row } from "../kit/Page";
import { History } from "../kit/Paged";
import { When } from "../kit/When";
import { isLive } from "../tasks/queries";
import { StatusIcon, statusOf } from "../tasks/Status";
import { useRaces, type Race } from "./queries";

function outcome(race: Race): string {
  const { contestants, landed_run_id } = race;
  const landed = contestants.find(({ run_id }) => run_id === landed_run_id);
  if (landed) return `Landed ${landed.name}`;
  if (isLive(race.status) || !contestants.some(({ check }) => check)) return statusOf(race).name;
  return `${contestants.filter(({ check }) => check?.passed).length} of ${contestants.length} passed`;
}

export function RaceList() {
  const races = useRaces();
  const empty = (
    <Empty
      icon={Flag}
      title="No races yet"
      next="Give one prompt to several models or agents, let your tests judge them, and land the best."
    >
      <LinkButton to="/races/new" look="primary">
        Start a race
      </LinkButton>
    </Empty>
  );
  return (
    <>
      <PageHeader title="Races">
        <LinkButton to="/races/new" icon={Plus}>
          New race
        </LinkButton>
      </PageHeader>
      <PageBody>
        <History query={races} noun="races" empty={empty}>
          {(all) => (
            <List>
              {all.map((race) => (
                <Row
                  key={race.id}
                  to={`/races/${race.id}`}
                  icon={<StatusIcon of={race} />}
                  title={race.title}
                  detail={facts(
                    outcome(race),
                    baseName(race.working_directory),
                    race.contestants.map(({ name }) => name).join(", "),
                  )}
                >
                  <When time={race.created_at} />
                </Row>
              ))}
            </List>
          )}
        </History>
      </PageBody>
    </>
  );
}
