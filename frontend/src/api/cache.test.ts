import { QueryObserver } from "@tanstack/react-query";
import { expect, test, vi } from "vitest";
import { cache, refresh } from "./cache";

test("changes during a read cause exactly one more, and the read in flight is not thrown away", async () => {
  const reads: ((value: string) => void)[] = [];
  const observer = new QueryObserver(cache, {
    queryKey: ["run", "r", "timeline"],
    queryFn: () => new Promise<string>((answer) => reads.push(answer)),
  });
  const stop = observer.subscribe(() => {});
  const refreshed = Promise.all(Array.from({ length: 100 }, () => refresh("run", "r")));
  reads[0]?.("before the changes");
  await vi.waitFor(() => expect(reads).toHaveLength(2));
  expect(observer.getCurrentResult().data).toBe("before the changes");
  reads[1]?.("after them");
  await refreshed;
  expect(observer.getCurrentResult().data).toBe("after them");
  expect(reads).toHaveLength(2);
  stop();
});

test("a page that is left during a read and opened again does not keep an answer from before a change", async () => {
  const reads: ((value: string) => void)[] = [];
  const observer = new QueryObserver(cache, {
    queryKey: ["tasks", "race"],
    queryFn: () => new Promise<string>((answer) => reads.push(answer)),
  });
  observer.subscribe(() => {})();
  await refresh("tasks");
  const stop = observer.subscribe(() => {});
  reads[0]?.("before the change");
  reads[1]?.("after it");
  await vi.waitFor(() => expect(observer.getCurrentResult().data).toBe("after it"));
  stop();
});
