import { ArrowRightLeft } from "lucide-react";
import type { Api } from "../../api/types";
import { Disclosure } from "../base/Disclosure";
import { Markdown } from "../text/Markdown";

/** Marks where another agent or model took over, and opens to the brief that it got. */
export function HandoverRow({ item, brief }: { item: Api["Item"]; brief?: string }) {
  const line = (
    <span className="flex gap-2 py-1 text-soft">
      <ArrowRightLeft className="mt-[3px]" />
      <span>
        {item.text} {brief && <span className="font-medium whitespace-nowrap text-ink">Read the brief</span>}
      </span>
    </span>
  );
  if (!brief) return <div className="py-2">{line}</div>;
  return (
    <div className="py-2">
      <Disclosure id={item.id} summary={line}>
        <div className="ml-2 border-l pl-4 [&_h2]:text-sm!">
          <Markdown text={brief} />
        </div>
      </Disclosure>
    </div>
  );
}
