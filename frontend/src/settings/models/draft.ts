import type { Api } from "../../api/types";

/** A provider as it is being typed. Empty fields are left to Hecate. */
export interface ProviderDraft {
  name: string;
  base_url: string;
  api_key: string;
  key_command: string;
  protocol: Api["Provider"]["protocol"] | "";
  kind: Api["Provider"]["kind"] | "";
  window: string;
  models: string;
  headers: { name: string; value: string; saved?: boolean }[];
}

export const draftOf = (provider?: Api["Provider"]): ProviderDraft => ({
  name: provider?.name ?? "",
  base_url: provider?.base_url ?? "",
  api_key: "",
  key_command: provider?.key_command ?? "",
  protocol: provider?.protocol ?? "",
  kind: provider?.kind ?? "",
  window: String(provider?.context_window || ""),
  models: provider?.models?.join(", ") ?? "",
  headers: provider?.header_names?.map((name) => ({ name, value: "", saved: true })) ?? [],
});

/** Splits a list typed with commas or on several lines. */
export const splitList = (text: string) =>
  text
    .split(/[,\n]/)
    .map((name) => name.trim())
    .filter(Boolean);

/** What to send. Headers go only if they were touched, since new ones invalidate the provider's tool tests. */
export function changeOf(draft: ProviderDraft, before?: Api["Provider"]): Api["Change"] {
  const headers = draft.headers.filter(({ name, value }) => name.trim() || value);
  const untouched =
    headers.length === (before?.header_names?.length ?? 0) && headers.every(({ saved, value }) => saved && !value);
  return {
    name: draft.name,
    base_url: draft.base_url.trim(),
    api_key: draft.api_key,
    // Left out while it is unchanged, so that a new key takes its place.
    key_command: draft.key_command === (before?.key_command ?? "") ? undefined : draft.key_command,
    protocol: draft.protocol || undefined,
    kind: draft.kind || undefined,
    context_window: Number(draft.window),
    models: splitList(draft.models),
    headers: untouched ? undefined : Object.fromEntries(headers.map(({ name, value }) => [name.trim(), value])),
  };
}
