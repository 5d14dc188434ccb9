import { useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { api, data } from "../../api/client";
import { joinFacts } from "../../lib/format";
import { Button } from "../../ui/base/Button";
import { Loaded } from "../../ui/base/Notice";
import { Badge, List, Row, Section } from "../../ui/base/Page";

const uses = {
  gopls: "Go",
  tsc: "TypeScript and JavaScript",
  "pyright-langserver": "Python",
  "rust-analyzer": "Rust",
  clangd: "C and C++",
  "ast-grep": "Search by syntax",
};

export function CodeIntelligence() {
  const found = useQuery({ queryKey: ["code-intelligence"], queryFn: () => data(api.GET("/code-intelligence")) });
  return (
    <Section
      title="Code intelligence"
      about="These find definitions, references and errors. Without them, agents use grep."
      action={
        <Button variant="quiet" icon={RefreshCw} busy={found.isFetching} onClick={() => void found.refetch()}>
          Look again
        </Button>
      }
    >
      <Loaded query={found}>
        {(all) => (
          <List>
            {all.map(({ provider, path, pinned, problem, remedy, refused = [] }) => (
              <Row
                key={provider}
                title={
                  <>
                    {uses[provider]} <code className="pl-1 text-xs font-normal text-soft">{provider}</code>
                  </>
                }
                detail={
                  <>
                    <p>
                      {joinFacts(
                        path,
                        pinned && "Pinned by a variable",
                        provider === "tsc" && !pinned && "A project's own TypeScript 5 or 6 is used first",
                      )}
                    </p>
                    <p>
                      {problem}{" "}
                      {remedy?.split("`").map((part, i) =>
                        i % 2 ? (
                          <code key={i} className="text-ink select-all">
                            {part}
                          </code>
                        ) : (
                          part
                        ),
                      )}
                    </p>
                    {refused.map((other) => (
                      <p key={other.path}>
                        Not using {other.path}: {other.reason}
                      </p>
                    ))}
                  </>
                }
              >
                <Badge tone={path ? "good" : "plain"}>{path ? "Found" : "Not found"}</Badge>
              </Row>
            ))}
          </List>
        )}
      </Loaded>
    </Section>
  );
}
