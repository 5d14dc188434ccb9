import createClient from "openapi-fetch";
import { Fault } from "./fault";
import type { paths } from "./schema";
import { baseUrl, send } from "./transport";
import type { Api } from "./types";

type Routes = { [Path in keyof paths as Path extends `/hecate/v1${infer Route}` ? Route : never]: paths[Path] };

/** Calls an operation. A refusal is thrown as a Fault. */
export const api = createClient<Routes>({ baseUrl, fetch: send });

api.use({
  async onResponse({ response }) {
    if (response.ok) return;
    const failure: Partial<Api["Failure"]> = await response.json().catch(() => ({}));
    if (!failure.error) throw new Fault("unknown", `Hecate answered with status ${response.status}.`, "Try again.");
    const { type, user_message, operator_action, output } = failure.error;
    throw new Fault(type, user_message, operator_action, output);
  },
});

/** The whole body of a reply. */
export async function body<T>(reply: Promise<{ data?: T }>): Promise<T> {
  const { data } = await reply;
  if (data === undefined) throw new Fault("unknown", "Hecate's answer was empty.", "Try again.");
  return data;
}

/** The `data` field of a reply. */
export async function data<T>(reply: Promise<{ data?: { data: T } }>): Promise<T> {
  return (await body(reply)).data;
}

export const byId = (id: string) => ({ params: { path: { id } } });
