import { useMutation } from "@tanstack/react-query";
import { Import as ImportIcon, LogOut, Pencil, Plug, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, byId, data } from "../../api/client";
import { openLink } from "../../api/native";
import { addressOf, describeToolCost, policies, useServers, useTestServer, type Server } from "../../api/queries/mcp";
import { joinFacts } from "../../lib/format";
import { Button } from "../../ui/base/Button";
import { Confirm, Menu } from "../../ui/base/Dialog";
import { Loaded, Notice, RetryableError } from "../../ui/base/Notice";
import { Empty, List, Section } from "../../ui/base/Page";
import { ConfinementBadge } from "../../ui/mcp/Confinement";
import { Consents } from "../../ui/mcp/Repository";
import { ServerStatus } from "../../ui/mcp/ServerStatus";
import { Code } from "../../ui/text/Code";
import { VisibleText } from "../../ui/text/VisibleText";
import { Import } from "./Import";
import { ServerDialog } from "./ServerDialog";
import { Tools } from "./Tools";

export function Servers() {
  const [dialog, open] = useState<"add" | "import">();
  const close = () => open(undefined);
  const test = useTestServer();
  return (
    <>
      <Section
        title="MCP servers"
        about="More tools for your agents. Each program can run in the sandbox."
        action={
          <div className="flex gap-2">
            <Button icon={ImportIcon} onClick={() => open("import")}>
              Import
            </Button>
            <Button icon={Plus} onClick={() => open("add")}>
              Add server
            </Button>
          </div>
        }
      >
        <Loaded query={useServers()}>
          {(servers) =>
            servers.length === 0 ? (
              <Empty
                icon={Plug}
                title="No servers yet"
                next="Add one, or import those that you use in Claude Desktop, Claude Code, Codex, Cursor, opencode, VS Code or Zed."
              />
            ) : (
              <List>
                {servers.map((server) => (
                  <ServerRow key={server.id} server={server} />
                ))}
              </List>
            )
          }
        </Loaded>
      </Section>
      <Consents />
      {dialog === "add" && <ServerDialog onSaved={test.mutate} onClose={close} />}
      {dialog === "import" && <Import onClose={close} />}
    </>
  );
}

function ServerRow({ server }: { server: Server }) {
  const { id, name, status } = server;
  const [dialog, open] = useState<"edit" | "tools" | "remove">();
  const close = () => open(undefined);
  const test = useTestServer();
  const remove = useMutation({ mutationFn: () => api.DELETE("/mcp/servers/{id}", byId(id)) });
  const signOut = useMutation({ mutationFn: () => api.DELETE("/mcp/servers/{id}/sign-in", byId(id)) });
  return (
    <li className="flex flex-col gap-2 py-2.5 pr-2 pl-4">
      <div className="flex items-center gap-3">
        <div className="min-w-0 flex-1">
          <div className="flex items-center gap-2 font-medium">
            <span className="truncate">{name}</span>
            <ServerStatus server={server} />
            {server.command && <ConfinementBadge confined={!!server.confined} />}
          </div>
          <p className="truncate font-mono text-xs text-soft" title={addressOf(server)}>
            <VisibleText text={addressOf(server)} />
          </p>
          <p className="text-xs text-soft">
            {joinFacts(
              server.always_on ? "Always on" : "When picked",
              policies[(server.approval_policy || "auto") as keyof typeof policies],
              describeToolCost(server),
              server.signed_in && "Signed in",
            )}
          </p>
        </div>
        <div className="flex">
          {!!status.tools?.length && (
            <Button variant="quiet" onClick={() => open("tools")}>
              Tools
            </Button>
          )}
          <Button variant="quiet" busy={test.isPending} onClick={() => test.mutate(id)}>
            Test
          </Button>
          <Menu
            label={`More for ${name}`}
            items={[
              { name: "Edit", icon: Pencil, onSelect: () => open("edit") },
              ...(server.signed_in ? [{ name: "Sign out", icon: LogOut, onSelect: () => signOut.mutate() }] : []),
              { name: "Remove", icon: Trash2, onSelect: () => open("remove") },
            ]}
          />
        </div>
      </div>
      <div className="mr-2 mb-1 flex flex-col gap-2 empty:hidden">
        {status.state === "broken" && (
          <Notice tone="bad" title={status.reason} detail={status.remedy}>
            <Button onClick={() => open("edit")}>Edit</Button>
          </Notice>
        )}
        {status.stderr && <Code text={status.stderr} scroll />}
        {status.state === "needs_sign_in" && <SignIn server={server} />}
        <RetryableError action={test} />
        <RetryableError action={signOut} />
      </div>
      {dialog === "edit" && <ServerDialog server={server} onSaved={test.mutate} onClose={close} />}
      {dialog === "tools" && <Tools server={server} onClose={close} />}
      {dialog === "remove" && (
        <Confirm title={`Remove ${name}?`} verb="Remove server" action={remove} onClose={close}>
          Its secrets and its sign-in are deleted. Tasks and chats that picked it go on without its tools.
        </Confirm>
      )}
    </li>
  );
}

function SignIn({ server }: { server: Server }) {
  const signIn = useMutation({
    mutationFn: async () => (await data(api.POST("/mcp/servers/{id}/sign-in", byId(server.id)))).authorization_url,
    onSuccess: (url) => void openLink(url),
  });
  // A sign-in that has failed brings its own remedy, and its page no longer works.
  const page = server.status.remedy ? undefined : signIn.data;
  return (
    <>
      <Notice tone="warn" title={server.status.reason} detail={page && "Finish in your browser, and then come back."}>
        <Button variant={page ? "plain" : "primary"} busy={signIn.isPending} onClick={() => signIn.mutate()}>
          {page ? "Start again" : "Sign in"}
        </Button>
        {page && <Button onClick={() => void openLink(page)}>Open the page</Button>}
      </Notice>
      <RetryableError action={signIn} />
    </>
  );
}
