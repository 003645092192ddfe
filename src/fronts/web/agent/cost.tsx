import { cacheHitRate, formatTokens, formatUsd } from "../../../base/format.ts";
import { tokensOf, type Usage } from "../../../base/message.ts";
import type { AgentView } from "../../../client/api.ts";
import { spentByAll } from "../../view/agents.ts";
import { costOf, nameOf } from "../../view/labels.ts";
import { Mark, useShowMore } from "../parts.tsx";
import { agentPath } from "../route.ts";

const AGENTS_SHOWN = 100;

function formatRate(usage: Usage): string {
  const rate = cacheHitRate(usage);
  return rate === null ? "–" : `${Math.round(rate * 100)}%`;
}

function Totals({ root, agents }: { root: AgentView; agents: number }) {
  const usage = root.total;
  const figures = {
    "Whole tree": costOf(root),
    Tokens: formatTokens(tokensOf(usage)),
    "Cache hits": formatRate(usage),
    Agents: agents,
  };
  return (
    <dl class="totals">
      {Object.entries(figures).map(([label, figure]) => (
        <div key={label} class="card">
          <dt>{label}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

function Line({
  agent,
  ownUsd,
  share,
  isCurrent,
}: {
  agent: AgentView;
  ownUsd: number;
  share: number;
  isCurrent: boolean;
}) {
  const { usage } = agent;
  return (
    <tr aria-current={isCurrent}>
      <th scope="row">
        <a href={agentPath(agent.id)}>
          <Mark agent={agent} /> {nameOf(agent)}
        </a>
        <span class="bar" style={{ width: `${share * 100}%` }} />
      </th>
      <td>{formatUsd(usage.usd, ownUsd)}</td>
      <td class="wide-only">{costOf(agent)}</td>
      <td class="wide-only">{formatTokens(usage.input + usage.cacheWrite)}</td>
      <td class="wide-only">{formatTokens(usage.cacheRead)}</td>
      <td class="wide-only">{formatTokens(usage.output)}</td>
      <td>{formatRate(usage)}</td>
    </tr>
  );
}

export function Cost({ agent, agents }: { agent: AgentView; agents: AgentView[] }) {
  const root = agents.find(({ id }) => id === agent.root) ?? agent;
  const { total } = root;
  const children = Map.groupBy(agents, ({ parent }) => parent);
  // To the millionth, or a rounding error would show as a price.
  const ownUsdOf = ({ id, pricedUsd }: AgentView) =>
    Number((pricedUsd - spentByAll(children.get(id) ?? []).pricedUsd).toFixed(6));
  // Where any price is unknown, or all are nothing, tokens are the only common measure.
  const weightOf = ({ usage }: AgentView) => (total.usd ? (usage.usd ?? 0) : tokensOf(usage));
  const ranked = agents.toSorted((a, b) => weightOf(b) - weightOf(a));
  const most = weightOf(ranked[0] ?? agent) || 1;
  const [shown, more] = useShowMore(ranked, AGENTS_SHOWN);
  return (
    <div class="view sheet">
      <Totals root={root} agents={agents.length} />
      {total.usd === null && (
        <p class="hint">Some prices are unknown. A figure with a plus is the part that is known.</p>
      )}
      <div class="card">
        <table class="costs">
          <thead>
            <tr>
              <th>Agent</th>
              <th>Own cost</th>
              <th class="wide-only">With children</th>
              <th class="wide-only">Fresh input</th>
              <th class="wide-only">Cached</th>
              <th class="wide-only">Output</th>
              <th>Cache hits</th>
            </tr>
          </thead>
          <tbody>
            {shown.map((each) => (
              <Line
                key={each.id}
                agent={each}
                ownUsd={ownUsdOf(each)}
                share={weightOf(each) / most}
                isCurrent={each === agent}
              />
            ))}
          </tbody>
        </table>
        {more}
      </div>
    </div>
  );
}
