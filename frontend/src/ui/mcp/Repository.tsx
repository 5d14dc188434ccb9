import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../../api/client";
import { addressOf, useConsents, useRepositoryFiles } from "../../api/queries/mcp";
import type { Api } from "../../api/types";
import { baseName } from "../../lib/format";
import { toggled } from "../../lib/list";
import { Button } from "../base/Button";
import { Dialog } from "../base/Dialog";
import { ErrorNotice, Notice, RetryableError } from "../base/Notice";
import { Badge, List, Row, Section } from "../base/Page";
import { Code } from "../text/Code";
import { VisibleText } from "../text/VisibleText";
import { ConfinementBadge, ConfinementSwitch } from "./Confinement";

type File = Api["RepositoryFile"];

/** Everything that decides what a server does. */
function describeServer(server: Api["FoundServer"]): string {
  const pairs = (values: Record<string, string> = {}, between: string) =>
    Object.entries(values).map((pair) => pair.join(between));
  const folder = server.cwd ? [`In the folder ${server.cwd}`] : [];
  return [addressOf(server), ...folder, ...pairs(server.env, "="), ...pairs(server.headers, ": ")].join("\n");
}

const starts = (server: Api["FoundServer"]) => !server.problem && server.always_on;

interface ReviewProps {
  file: File;
  /** The programs that the user has taken out of the sandbox. */
  unconfined: string[];
  onClose: () => void;
}

/** Asks for consent to the file as it was when this opened, whatever becomes of it meanwhile. */
function Review({ file: latest, unconfined: saved, onClose }: ReviewProps) {
  const [{ folder, file, sha256, servers, consent }] = useState(latest);
  const [unconfined, setUnconfined] = useState(saved);
  const given = consent === "given";
  const allow = useMutation({
    mutationFn: () => api.POST("/mcp/consents", { body: { folder, file, sha256, unconfined } }),
    onSuccess: onClose,
  });
  return (
    <Dialog
      wide
      title={given ? `The servers in ${baseName(folder)}/${file}` : `Allow the servers in ${baseName(folder)}/${file}?`}
      onClose={onClose}
    >
      <Notice
        tone="warn"
        title="Allow them only if you trust this repository."
        detail="They start with each task and chat in this folder, and get any variables that they name. Their tools ask first. If the file changes, they stop until you allow it again."
      />
      {servers.map((server, i) => (
        <div key={i} role="group" aria-label={server.name} className="flex flex-col gap-1.5">
          <p className="font-medium">
            <VisibleText text={server.name} />
          </p>
          <Code text={describeServer(server)} />
          {starts(server) && server.command && (
            <ConfinementSwitch
              confined={!unconfined.includes(server.name)}
              onChange={(confined) => setUnconfined(toggled(unconfined, server.name, !confined))}
            />
          )}
          {starts(server) && server.url && (
            <p className="text-xs text-soft">Hecate contacts this address from outside the sandbox.</p>
          )}
          {!starts(server) && (
            <p className="text-xs text-soft">It will not start. {server.problem ?? "The file turns it off."}</p>
          )}
        </div>
      ))}
      <ErrorNotice error={allow.error} inSettings />
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>{given ? "Cancel" : "Not now"}</Button>
        <Button variant="primary" busy={allow.isPending} onClick={() => allow.mutate()}>
          {given ? "Save" : "Allow"}
        </Button>
      </div>
    </Dialog>
  );
}

/** A repository's file, with the way to allow it or to stop allowing it. */
export function FileRow({ file, title }: { file: File; title: string }) {
  const [reviewing, setReviewing] = useState(false);
  const consent = useConsents().data?.find((given) => given.folder === file.folder && given.file === file.file);
  const withdraw = useMutation({ mutationFn: (id: string) => api.DELETE("/mcp/consents/{id}", byId(id)) });
  // A file that has changed may have another program under the same name, so each starts out confined again.
  const unconfined = file.consent === "given" ? (consent?.unconfined ?? []) : [];
  const detail = file.problem ?? <ServerNames file={file} unconfined={unconfined} />;
  return (
    <Row title={title} detail={withdraw.error ? <RetryableError action={withdraw} /> : detail}>
      {file.consent === "given" && <Badge tone="good">Allowed</Badge>}
      {file.consent === "outdated" && <Badge tone="warn">Changed</Badge>}
      {file.consent !== "given" && !file.problem && <Button onClick={() => setReviewing(true)}>Review</Button>}
      {file.consent === "given" && consent && (
        <Button variant="quiet" onClick={() => setReviewing(true)}>
          Options
        </Button>
      )}
      {consent && (
        <Button variant="quiet" busy={withdraw.isPending} onClick={() => withdraw.mutate(consent.id)}>
          Withdraw
        </Button>
      )}
      {reviewing && <Review file={file} unconfined={unconfined} onClose={() => setReviewing(false)} />}
    </Row>
  );
}

function ServerNames({ file, unconfined }: { file: File; unconfined: string[] }) {
  if (file.consent !== "given") return file.servers.map(({ name }) => name).join(", ");
  return (
    <div className="mt-1 flex flex-wrap gap-x-4 gap-y-1">
      {file.servers.map((server, i) => (
        <span key={i} className="flex min-w-0 items-center gap-1.5">
          <span className="truncate">{server.name}</span>
          {starts(server) && server.command && <ConfinementBadge confined={!unconfined.includes(server.name)} />}
        </span>
      ))}
    </div>
  );
}

function Consent({ consent }: { consent: Api["ServerConsent"] }) {
  const files = useRepositoryFiles(consent.folder);
  const gone: File = { ...consent, consent: "none", servers: [], problem: files.isPending ? "" : "It is gone." };
  const file = files.data?.find(({ file: name }) => name === consent.file) ?? gone;
  return !files.isPending && <FileRow file={file} title={`${consent.folder}/${consent.file}`} />;
}

export function Consents() {
  const consents = useConsents().data;
  if (!consents?.length) return null;
  return (
    <Section title="Repositories' own servers" about="The files that you have allowed, each as it was when you saw it.">
      <List>
        {consents.map((consent) => (
          <Consent key={consent.id} consent={consent} />
        ))}
      </List>
    </Section>
  );
}
