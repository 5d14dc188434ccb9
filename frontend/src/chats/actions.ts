import { useMutation } from "@tanstack/react-query";
import {
  Archive,
  ArchiveRestore,
  ArrowRightLeft,
  Braces,
  CircleStop,
  FileText,
  FolderKanban,
  GitCompareArrows,
  ListChecks,
  PanelRight,
  Pencil,
  Power,
  Search,
  Shrink,
  SlidersHorizontal,
  SquarePen,
  SquareTerminal,
  Trash2,
} from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, data } from "../api/client";
import { saveFile } from "../api/native";
import { isBusy, isExternal, useCloseChat, useUpdateLabels, withoutMessages, type Chat } from "../api/queries/chats";
import { useKey } from "../lib/keys";
import type { MenuItem } from "../ui/base/Dialog";
import type { Command } from "./MessageBox";
import type { SideState } from "./SidePanes";

export type Actions = ReturnType<typeof useActions>;

/** All that can be done to a chat, once, for its menu, its `/` commands and its keys. */
export function useActions(chat: Chat, side: SideState) {
  const [, navigate] = useLocation();
  const [dialog, open] = useState<"rename" | "move" | "settings" | "find" | "handover" | "delete">();
  const { id, archived } = chat;
  const label = useUpdateLabels(id);
  const stop = useMutation({ mutationFn: () => api.POST("/chat/sessions/{id}/cancel", withoutMessages(id)) });
  const close = useCloseChat(id);
  const compact = useMutation({ mutationFn: () => api.POST("/chat/sessions/{id}/compact", withoutMessages(id)) });
  const save = useMutation({
    async mutationFn(format: "markdown" | "json") {
      const file = await data(api.GET("/chat/sessions/{id}/export", { params: { path: { id }, query: { format } } }));
      await saveFile(file);
    },
  });
  const busy = isBusy(chat);
  const builtIn = !isExternal(chat);
  const started = !!chat.task_id;
  const usedTools = !!side.run;
  useKey("mod+.", () => stop.mutate(), busy);
  useKey("mod+f", () => open("find"), started && !dialog);

  const inMenu: (MenuItem & { command: string })[] = [
    { command: "rename", name: "Rename", icon: Pencil, onSelect: () => open("rename") },
    { command: "project", name: "Move to a project", icon: FolderKanban, onSelect: () => open("move") },
    { command: "settings", name: "Chat settings", icon: SlidersHorizontal, onSelect: () => open("settings") },
    {
      command: "handover",
      name: "Continue with…",
      icon: ArrowRightLeft,
      disabled: busy || !started,
      onSelect: () => open("handover"),
    },
    { command: "find", name: "Find in this chat", icon: Search, disabled: !started, onSelect: () => open("find") },
    {
      command: "task",
      name: "Open task",
      icon: ListChecks,
      disabled: !started,
      onSelect: () => navigate(`/tasks/${chat.task_id}`),
    },
    { command: "export", name: "Export as Markdown", icon: FileText, onSelect: () => save.mutate("markdown") },
    { command: "json", name: "Export as JSON", icon: Braces, onSelect: () => save.mutate("json") },
    {
      command: "close",
      name: "End all its processes",
      icon: Power,
      disabled: !usedTools,
      onSelect: () => close.mutate(),
    },
    archived
      ? {
          command: "unarchive",
          name: "Unarchive",
          icon: ArchiveRestore,
          onSelect: () => label.mutate({ archived: false }),
        }
      : {
          command: "archive",
          name: "Archive",
          icon: Archive,
          disabled: busy,
          onSelect: () => label.mutate({ archived: true }),
        },
    { command: "delete", name: "Delete", icon: Trash2, disabled: busy, onSelect: () => open("delete") },
  ];
  const commandsOnly: typeof inMenu = [
    { command: "new", name: "Start a new chat", icon: SquarePen, onSelect: () => navigate("/chats/new") },
    { command: "stop", name: "Stop this turn", icon: CircleStop, disabled: !busy, onSelect: () => stop.mutate() },
    {
      command: "compact",
      name: "Summarise the conversation, to free context",
      icon: Shrink,
      disabled: !builtIn || !started,
      onSelect: () => compact.mutate(),
    },
    {
      command: "changes",
      name: "Review the agent's changes",
      icon: PanelRight,
      disabled: !usedTools,
      onSelect: side.panel.toggle,
    },
    {
      command: "uncommitted",
      name: "Show what Git has not committed",
      icon: GitCompareArrows,
      disabled: !usedTools,
      onSelect: () => side.toggle("uncommitted"),
    },
    {
      command: "terminals",
      name: "Show terminals and ports",
      icon: SquareTerminal,
      disabled: !usedTools,
      onSelect: () => side.toggle("terminals"),
    },
  ];
  const commands: Command[] = [...commandsOnly, ...inMenu]
    .filter(({ disabled }) => !disabled)
    .map(({ command, name, icon, onSelect }) => ({ name: command, about: name, icon, run: onSelect }));
  return { dialog, open, inMenu, commands, label, stop, close, compact, save };
}
