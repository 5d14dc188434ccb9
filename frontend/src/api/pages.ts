import { useInfiniteQuery } from "@tanstack/react-query";
import { body } from "./client";

type Reply<T> = Promise<{ data?: { data: T[]; next_cursor?: string } }>;

/** Reads a list by its cursor, and gives the pages so far as one. */
export function usePages<T>(queryKey: unknown[], read: (cursor?: string) => Reply<T>) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => body(read(pageParam)),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.data),
  });
}
