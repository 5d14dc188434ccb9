import { ChevronDown, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export const pill =
  "relative flex h-8 items-center gap-1.5 rounded-md px-2 text-xs font-medium text-soft hover:bg-hover hover:text-ink";

interface Props {
  icon?: LucideIcon;
  text: string;
  /** Where there is little room, only the icon shows. */
  compact?: boolean;
  children: ReactNode;
}

/** A label with an invisible native select over it, so that it is only as wide as its choice. */
export function Picker({ icon: Icon, text, compact, children }: Props) {
  return (
    <div
      className={`${pill} group/picker min-w-0 outline-accent has-focus-visible:outline-2 has-disabled:hover:bg-transparent ${Icon ? "shrink-0" : ""}`}
    >
      {Icon && <Icon className="size-3.5!" />}
      <span aria-hidden className={compact ? "truncate @max-lg:hidden" : "truncate"}>
        {text}
      </span>
      <ChevronDown className="size-3.5! group-has-disabled/picker:opacity-30" />
      <div className="absolute inset-0 overflow-hidden text-sm text-ink opacity-0">{children}</div>
    </div>
  );
}
