import { useQuery } from "@tanstack/react-query";
import { BookOpen, SquareSlash, TriangleAlert } from "lucide-react";
import { api, data } from "../api/client";
import { joinFacts } from "../lib/format";
import type { Command } from "./MessageBox";

/** The user's own commands and skills. They are read again each time that a slash is typed. */
export function useSavedCommands(folder: string | undefined, typing: boolean): Command[] {
  const saved = useQuery({
    queryKey: ["saved-commands", folder],
    queryFn: () => data(api.GET("/commands", { params: { query: { folder: folder ?? "" } } })),
    enabled: !!folder && typing,
    staleTime: 0,
  });
  return (saved.data ?? []).map(({ name, description, argument_hint, kind, path, problem }) => {
    if (problem) return { name, about: `${path}: ${problem}`, icon: TriangleAlert };
    return { name, about: joinFacts(argument_hint, description), icon: kind === "skill" ? BookOpen : SquareSlash };
  });
}
