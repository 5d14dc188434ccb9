import { keepPreviousData, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { File, Folder, type LucideIcon } from "lucide-react";
import { useId, useState, type KeyboardEvent, type ReactNode, type RefObject } from "react";
import { flushSync } from "react-dom";
import { api, data } from "../api/client";
import { Fault } from "../api/fault";
import { useSignal } from "../lib/signal";
import { PromptBox } from "../ui/base/PromptBox";
import { AttachButton } from "./attachments/AttachmentPicker";
import { useAttachments } from "./attachments/draft";
import { draftText } from "./draftText";
import { mentionAt, mentionOf } from "./mention";
import { useSavedCommands } from "./savedCommands";

/** What `/` offers. One that has no `run` is for the agent, and is sent as text. */
export interface Command {
  name: string;
  about: string;
  icon: LucideIcon;
  run?: () => void;
}

interface Suggestion extends Omit<Command, "run"> {
  pick: () => void;
}

interface Props {
  box: RefObject<HTMLTextAreaElement | null>;
  /** Absent on the page that starts a chat. */
  chat?: string;
  /** Where `@` looks for files. */
  folder?: string;
  commands: Command[];
  /** The agent is Hecate's own and has tools, so the user's saved commands and skills are offered too. */
  offersSaved: boolean;
  placeholder: string;
  rows?: number;
  /** For the up arrow, while nothing is typed. */
  onRecall?: () => void;
  children: ReactNode;
}

const maxSuggestions = 50;

/** The commands that a text may mean. Those with an argument show once their first word is typed. */
function commandsFor(text: string, commands: Command[]): Command[] {
  const [, word, space, rest = ""] = /^\/(\S*)( *)(.{0,100})$/.exec(text.toLowerCase()) ?? [];
  if (word === undefined) return [];
  const found = commands.filter(({ name, run }) => {
    const [first = "", argument] = name.toLowerCase().split(/ (.*)/);
    if (!space) return argument === undefined && first.startsWith(word);
    return first === word && !!run && (argument === undefined ? rest === "" : argument.includes(rest.trim()));
  });
  return found.sort((a, b) => Number(b.name === word) - Number(a.name === word)).slice(0, maxSuggestions);
}

/** The box in which a chat's message is written, with its draft and its completions. */
export function MessageBox({ box, chat, folder, commands, offersSaved, onRecall, children, ...rest }: Props) {
  const id = useId();
  const draft = draftText(chat);
  const text = useSignal(draft);
  const files = useAttachments(chat);
  const [caret, setCaret] = useState(0);
  const [active, setActive] = useState(0);
  const [dismissed, setDismissed] = useState(true);
  const mention = dismissed ? undefined : mentionAt(text, caret);
  const query = { q: mention?.query, ...(chat ? { chat_id: chat } : { folder }) };
  const paths = useQuery({
    queryKey: ["mention", query],
    queryFn: () => data(api.GET("/chat/files", { params: { query } })),
    enabled: !!mention && !!folder,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const saved = useSavedCommands(offersSaved ? folder : undefined, !dismissed && /^\/\S*$/.test(text));
  const change = (typed: string, at = box.current?.selectionStart ?? 0) => {
    draft.set(typed);
    setCaret(at);
    setActive(0);
    setDismissed(false);
  };
  const write = (head: string, tail = "") => {
    flushSync(() => change(head + tail, head.length));
    box.current?.setSelectionRange(head.length, head.length);
  };
  const suggestions: Suggestion[] = mention
    ? ((folder && paths.data) || []).map(({ path, kind }) => ({
        name: path,
        about: "",
        icon: kind === "directory" ? Folder : File,
        pick: () =>
          write(
            text.slice(0, mention.start) + mentionOf(path, kind === "directory"),
            text.slice(mention.end).replace(/^ /, ""),
          ),
      }))
    : commandsFor(dismissed ? "" : text, [...commands, ...saved]).map(({ name, run, ...command }) => ({
        ...command,
        name: `/${name}`,
        pick() {
          write(run ? "" : `/${name} `);
          run?.();
        },
      }));
  const index = Math.min(active, suggestions.length - 1);
  const chosen = suggestions[index];
  const whyNoFiles = () => {
    if (!folder) return "Choose a folder to name its files.";
    if (paths.error) return Fault.of(paths.error).message;
    return paths.data && "No file matches.";
  };
  const emptyMessage = mention && !chosen && whyNoFiles();
  const onKeyDown = (event: KeyboardEvent) => {
    const { key, shiftKey } = event;
    if (key === "Escape" && (chosen || emptyMessage)) setDismissed(true);
    else if (key === "ArrowUp" && text === "" && onRecall) onRecall();
    else if (!chosen || shiftKey) return;
    else if (key === "ArrowDown" || key === "ArrowUp")
      setActive((index + (key === "ArrowDown" ? 1 : suggestions.length - 1)) % suggestions.length);
    else if (key === "Tab" && !mention) write(chosen.name);
    else if (key === "Enter" || key === "Tab") chosen.pick();
    else return;
    event.preventDefault();
  };
  const popup = clsx(
    "absolute inset-x-0 z-10 rounded-xl border bg-card shadow-lg",
    chat ? "bottom-full mb-1.5" : "top-full mt-1.5",
  );
  return (
    <div className="@container relative">
      <PromptBox
        {...rest}
        ref={box}
        label="Message"
        stacked
        autoFocus
        value={text}
        aria-autocomplete="list"
        aria-controls={chosen && id}
        aria-activedescendant={chosen && `${id}-${index}`}
        onChange={change}
        onSelect={(event) => setCaret(event.currentTarget.selectionStart)}
        onFocus={() => setDismissed(false)}
        onBlur={() => setDismissed(true)}
        onKeyDown={onKeyDown}
        onPaste={files.onPaste}
      >
        <div className="-mt-2 flex min-w-0 flex-1 items-center gap-0.5">
          <AttachButton files={files} />
          {children}
        </div>
      </PromptBox>
      {chosen && <Suggestions id={id} all={suggestions} index={index} className={popup} />}
      {emptyMessage && (
        <p role="status" className={clsx(popup, "px-3.5 py-2 text-soft")}>
          {emptyMessage}
        </p>
      )}
    </div>
  );
}

const scrollIntoView = (option: HTMLElement | null) => option?.scrollIntoView({ block: "nearest" });

function Suggestions({
  id,
  all,
  index,
  className,
}: {
  id: string;
  all: Suggestion[];
  index: number;
  className: string;
}) {
  return (
    <div
      id={id}
      role="listbox"
      aria-label="Suggestions"
      tabIndex={0}
      className={clsx(className, "max-h-[min(17rem,40vh)] scroll-py-1 overflow-y-auto p-1")}
      onMouseDown={(event) => event.preventDefault()} // the box keeps the focus
    >
      {all.map(({ name, about, icon: Icon, pick }, i) => (
        <div
          key={`${name} ${about}`}
          ref={i === index ? scrollIntoView : undefined}
          id={`${id}-${i}`}
          role="option"
          tabIndex={-1}
          aria-selected={i === index}
          className="flex h-8 items-center gap-2.5 rounded-md px-2.5 select-none hover:bg-hover/60 aria-selected:bg-hover"
          onMouseDown={pick}
        >
          <Icon className="text-soft" />
          <span className={clsx("truncate", about && "max-w-2/3 min-w-24 shrink-0 font-medium")}>{name}</span>
          <span className="truncate text-soft">{about}</span>
        </div>
      ))}
    </div>
  );
}
