import { formatUsd } from "../../../base/format.ts";
import type { Depth } from "../../../watch/watch.ts";
import { ancestorsOf } from "../../view/agents.ts";
import { type Branch, badgeOfRow, countsOf, describeDepth, totalOf } from "../../view/opencode.ts";
import { TabTitle } from "../attention.tsx";
import { Awaited, Badge } from "../parts.tsx";
import { openCodePath } from "../route.ts";
import { useMessages } from "./messages.ts";
import { StaleWarning, Steering, type Watched } from "./parts.tsx";
import { Transcript } from "./transcript.tsx";
import { Trees } from "./trees.tsx";

function Header({ watched, branch, depth }: { watched: Watched; branch: Branch; depth?: Depth }) {
  const { server, branches } = watched;
  const facts = [
    branch.type,
    ...countsOf(branch),
    formatUsd(branch.usd),
    branch.children.length > 0 && `${totalOf(branch)} in all`,
    depth && describeDepth(depth),
  ];
  return (
    <header>
      <nav class="crumbs" aria-label="Ancestors">
        <a href={openCodePath(server)} aria-keyshortcuts={branch.parent === null ? "u" : undefined}>
          OpenCode
        </a>
        {ancestorsOf(branch, branches).map(({ id, title }) => (
          <a key={id} href={openCodePath(server, id)} aria-keyshortcuts={id === branch.parent ? "u" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <div class="title">
        <h1>{branch.title}</h1>
        <Badge {...badgeOfRow(branch)} />
      </div>
      <p class="facts">
        <code class="wide-only">{branch.id}</code>
        {facts.map((fact) => fact && <span key={fact}>{fact}</span>)}
        <span class="evidence">{branch.evidence}</span>
      </p>
      <div class="actions" data-guarded>
        <Steering watched={watched} branch={branch} />
      </div>
    </header>
  );
}

function Conversation({ watched, id, tab }: { watched: Watched; id: string; tab: string }) {
  const { server, branches } = watched;
  const branch = branches.get(id);
  const messages = useMessages(watched, id);
  if (!branch) {
    return (
      <main class="page">
        <TabTitle text="OpenCode" />
        <Awaited error={watched.error ?? messages.error} />
        <a href={openCodePath(server)}>See all conversations</a>
      </main>
    );
  }
  const isListing = tab === "agents";
  return (
    <main class={`tree watching ${isListing ? "listing" : ""}`}>
      <TabTitle text={branch.title} />
      <div class="heading">
        <Header watched={watched} branch={branch} depth={messages.depth} />
        <nav class="tabs narrow-only" aria-label="Views">
          <a href={openCodePath(server, id)} aria-current={isListing ? undefined : "page"}>
            Conversation
          </a>
          <a href={`${openCodePath(server, id)}/agents`} aria-current={isListing ? "page" : undefined}>
            Sub-agents ({branch.below.all})
          </a>
        </nav>
      </div>
      <Transcript watched={watched} branch={branch} messages={messages} />
      <aside class="panel" aria-label="Sub-agents">
        <h2 class="section">Sub-agents</h2>
        {branch.children.length > 0 ? (
          <Trees watched={watched} top={branch} />
        ) : (
          <p class="hint">It has started none.</p>
        )}
      </aside>
    </main>
  );
}

export function ConversationPage(props: { watched: Watched; id: string; tab: string }) {
  return (
    <>
      <StaleWarning watched={props.watched} />
      <Conversation key={props.id} {...props} />
    </>
  );
}
