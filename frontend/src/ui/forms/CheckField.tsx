import { useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";
import { useDebounced } from "../../lib/time";
import { Button } from "../base/Button";
import { Field, Input } from "../base/Field";

interface Props {
  /** Its files suggest commands. */
  folder: string;
  hint?: string;
  value: string;
  onChange: (value: string) => void;
}

const usualHint = "Runs in the sandbox when the agent says that it is done. A failure goes back to it.";

/** A check runs unasked, so a suggestion is only offered, and never filled in. */
export function CheckField({ folder: typed, hint = usualHint, value, onChange }: Props) {
  const folder = useDebounced(typed.trim(), 300);
  // The folder's own field says what is wrong with it.
  const suggested = useQuery({
    queryKey: ["folder_settings", "checks", folder],
    queryFn: ({ signal }) => data(api.GET("/folders/checks", { params: { query: { folder } }, signal })),
    enabled: folder !== "",
  }).data;
  return (
    <Field label="Check command" hint={hint}>
      <div className="@container flex gap-2">
        <Input
          className="min-w-0 font-mono"
          placeholder={suggested?.length ? "None" : "None. For example: npm test"}
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
        {!value &&
          suggested?.slice(0, 2).map((command, i) => (
            <Button
              key={command}
              className={i > 0 ? "@max-xl:hidden" : undefined}
              title="Suggested by the project's files"
              onClick={() => onChange(command)}
            >
              Use <code>{command}</code>
            </Button>
          ))}
      </div>
    </Field>
  );
}
