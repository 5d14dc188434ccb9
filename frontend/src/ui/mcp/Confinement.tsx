import { useSandbox } from "../../api/queries/settings";
import { Checkbox } from "../base/Field";
import { Badge } from "../base/Page";

const useHasNoSandbox = () => useSandbox().data?.os_isolation.kind === "none";

/** The rights that a server's program really gets on this computer. */
export function ConfinementBadge({ confined }: { confined: boolean }) {
  const noSandbox = useHasNoSandbox();
  if (!confined) return <Badge tone="warn">Your full rights</Badge>;
  return noSandbox ? <Badge tone="warn">No sandbox here</Badge> : <Badge>Sandboxed</Badge>;
}

interface SwitchProps {
  confined: boolean;
  onChange: (confined: boolean) => void;
}

export function ConfinementSwitch({ confined, onChange }: SwitchProps) {
  const noSandbox = useHasNoSandbox();
  return (
    <Checkbox
      label="Run it in the sandbox"
      hint={describe(confined, noSandbox)}
      checked={confined}
      onChange={onChange}
    />
  );
}

function describe(confined: boolean, noSandbox: boolean): string {
  if (!confined) return "Otherwise it can reach all your files and the network.";
  if (noSandbox) {
    return "This computer has no sandbox. It starts only if you allow commands without one, and then has your full rights.";
  }
  return "It reaches only the workspace, your toolchains and your grants.";
}
