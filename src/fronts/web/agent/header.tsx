import { formatUsage } from "../../../base/format.ts";
import { printable } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { ancestorsOf } from "../../view/agents.ts";
import { badgeOf, nameOf } from "../../view/labels.ts";
import { Badge, Elapsed } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { Actions } from "./actions.tsx";

export function Header({ agent, agents, tab }: { agent: AgentView; agents: Map<string, AgentView>; tab: string }) {
  const { id, type, model, workspace, total, pricedUsd } = agent;
  return (
    <header>
      <nav class="crumbs" aria-label="Ancestors">
        <a href="/">Trees</a>
        {ancestorsOf(agent, agents).map((each) => (
          <a key={each.id} href={agentPath(each.id)} aria-keyshortcuts={each.id === agent.parent ? "u" : undefined}>
            {nameOf(each)}
          </a>
        ))}
      </nav>
      <div class="title">
        <h1>{nameOf(agent)}</h1>
        <Badge {...badgeOf(agent)} />
      </div>
      <p class="facts">
        <code class="wide-only">{id}</code>
        <span>{printable(type)}</span>
        {model && <span class="wide-only">{printable(model)}</span>}
        {workspace.kind === "worktree" && <span title={workspace.directory}>own worktree</span>}
        {agent.host && <span>on {agent.host}</span>}
        <Elapsed agent={agent} />
        <span>{formatUsage(total, pricedUsd)}</span>
      </p>
      <Actions agent={agent} tab={tab} />
    </header>
  );
}
