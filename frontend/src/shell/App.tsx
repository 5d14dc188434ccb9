import { Compass } from "lucide-react";
import { useEffect, useRef, useState, type ComponentProps } from "react";
import { Route, Switch, useLocation } from "wouter";
import { isExternal } from "../api/queries/chats";
import { useSettings } from "../api/queries/settings";
import { tokenError } from "../api/transport";
import { OutboxSender } from "../chats/outbox/OutboxSender";
import { useKey } from "../lib/keys";
import { useSignal } from "../lib/signal";
import { Button, LinkButton } from "../ui/base/Button";
import { Empty } from "../ui/base/Page";
import { newChatForm } from "../ui/forms/chatForm";
import { Banners } from "./Banners";
import { ErrorBoundary } from "./ErrorBoundary";
import { Sidebar } from "./Sidebar";
import { TokenPrompt } from "./TokenPrompt";
import { deferred, preloadPages } from "./deferred";

const NewChat = deferred(async () => (await import("../chats/NewChat")).NewChat);
const ChatPage = deferred(async () => (await import("../chats/ChatPage")).ChatPage);
const Palette = deferred(async () => (await import("./Palette")).Palette);
const ChatList = deferred(async () => (await import("../chats/ChatList")).ChatList);
const FirstRun = deferred(async () => (await import("./FirstRun")).FirstRun);
const Inbox = deferred(async () => (await import("../inbox/Inbox")).Inbox);
const NewTask = deferred(async () => (await import("../tasks/NewTask")).NewTask);
const TaskList = deferred(async () => (await import("../tasks/TaskList")).TaskList);
const TaskPage = deferred(async () => (await import("../tasks/TaskPage")).TaskPage);
const Projects = deferred(async () => (await import("../projects/Projects")).Projects);
const ProjectPage = deferred(async () => (await import("../projects/ProjectPage")).ProjectPage);
const RaceList = deferred(async () => (await import("../races/RaceList")).RaceList);
const NewRace = deferred(async () => (await import("../races/NewRace")).NewRace);
const RacePage = deferred(async () => (await import("../races/RacePage")).RacePage);
const Schedules = deferred(async () => (await import("../schedules/Schedules")).Schedules);
const Usage = deferred(async () => (await import("../usage/Usage")).Usage);
const Settings = deferred(async () => (await import("../settings/Settings")).Settings);

// Long enough for the first page to be drawn.
const preloadDelayMs = 300;

export function App() {
  const tokenProblem = useSignal(tokenError);
  const [location] = useLocation();
  const [searching, setSearching] = useState(false);
  const top = useRef<HTMLElement>(null);
  useKey("mod+k", () => setSearching(!searching));
  useEffect(() => {
    const timer = setTimeout(preloadPages, preloadDelayMs);
    return () => clearTimeout(timer);
  }, []);
  if (tokenProblem) return <TokenPrompt wrong={tokenProblem === "wrong"} />;
  return (
    <div className="flex h-dvh overflow-hidden">
      <Button className="fixed top-2 left-2 z-50 not-focus:-translate-y-16" onClick={() => top.current?.focus()}>
        Skip to the page
      </Button>
      <Sidebar onSearch={() => setSearching(true)} />
      <main className="flex min-w-0 flex-1 flex-col">
        <span ref={top} tabIndex={-1} className="outline-none" />
        <Banners />
        <ErrorBoundary key={location}>
          <Switch>
            <Route path="/" component={Home} />
            <Route path="/chats" component={ChatList} />
            <Route path="/chats/new" component={NewChat} />
            <Route path="/chats/:id/:at?">{(params) => <ChatPage {...params} />}</Route>
            <Route path="/new" component={NewTask} />
            <Route path="/inbox/:id?" component={Inbox} />
            <Route path="/tasks" component={TaskList} />
            <Route<ComponentProps<typeof TaskPage>> path="/tasks/:id/:tab?/:runId?">
              {(params) => <TaskPage {...params} />}
            </Route>
            <Route path="/projects" component={Projects} />
            <Route<ComponentProps<typeof ProjectPage>> path="/projects/:id/:tab?/:recordId?">
              {(params) => <ProjectPage {...params} />}
            </Route>
            <Route path="/races" component={RaceList} />
            <Route path="/races/new" component={NewRace} />
            <Route path="/races/:id">{({ id }) => <RacePage id={id} />}</Route>
            <Route path="/schedules" component={Schedules} />
            <Route path="/usage" component={Usage} />
            <Route path="/settings/:section?">{(params) => <Settings {...params} />}</Route>
            <Route>
              <Empty
                icon={Compass}
                title="There is no such page"
                next="The link may be old. Your work is under Chats and Tasks."
              >
                <LinkButton to="/chats">Open Chats</LinkButton>
                <LinkButton to="/tasks">Open Tasks</LinkButton>
              </Empty>
            </Route>
          </Switch>
          {searching && <Palette onClose={() => setSearching(false)} />}
        </ErrorBoundary>
      </main>
      <OutboxSender />
    </div>
  );
}

function Home() {
  const settings = useSettings();
  // It is read once, so that choosing another agent in the form does not take the form away.
  const [hasAgent] = useState(() => isExternal(newChatForm.read()));
  if (settings.isPending) return null;
  return settings.data?.providers.length === 0 && !hasAgent ? <FirstRun /> : <NewChat />;
}
