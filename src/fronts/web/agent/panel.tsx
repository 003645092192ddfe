import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import type { AgentView } from "../../../client/api.ts";
import { grouped, listed, summaryOf, treeRows } from "../../view/agents.ts";
import { badgeOf, costOf, detailOf, nameOf } from "../../view/labels.ts";
import { Mark, SearchBox, useShowMore } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { useStored } from "../stored.ts";

const AGENTS_SHOWN = 30;

interface ItemProps {
  agent: AgentView;
  depth?: number;
}

const Item = memo(({ agent, depth = 0, isCurrent }: ItemProps & { isCurrent: boolean }) => {
  const { label, tone } = badgeOf(agent);
  const detail = [agent.hidden && "hidden", detailOf(agent)].filter(Boolean);
  return (
    <a
      class="item nested"
      style={{ "--depth": depth }}
      href={agentPath(agent.id)}
      aria-current={isCurrent ? "page" : undefined}
      data-item
    >
      <Mark agent={agent} />
      <span class="lead">
        <strong>{nameOf(agent)}</strong>
        <small>
          <span class={tone}>{label}</span>
          {detail.map((text) => ` · ${text}`)}
        </small>
      </span>
      <small>{costOf(agent)}</small>
    </a>
  );
});

function Section({ name, members, current }: { name: string; members: ItemProps[]; current: string }) {
  const [shown, more] = useShowMore(members, AGENTS_SHOWN);
  return (
    <section aria-label={name}>
      <h2 class="section">
        {name} <span>{members.length}</span>
      </h2>
      {shown.map(({ agent, depth }) => (
        <Item key={agent.id} agent={agent} depth={depth} isCurrent={agent.id === current} />
      ))}
      {more}
    </section>
  );
}

export function Panel({ agents, current }: { agents: AgentView[]; current: string }) {
  const root = agents[0]?.root;
  const [query, setQuery] = useStored(`filter ${root}`, "");
  const [showHidden, setShowHidden] = useStored(`hidden ${root}`, false);
  const [layout, setLayout] = useState(() => localStorage.getItem("layout") ?? "Groups");
  const members = listed(agents, { query, showHidden });
  const hidden = agents.filter((agent) => agent.hidden).length;
  const sections =
    layout === "Tree"
      ? [{ name: "Agents", members: treeRows(members) }]
      : grouped(members).map((each) => ({ name: each.group, members: each.agents.map((agent) => ({ agent })) }));
  const choose = (chosen: string) => {
    setLayout(chosen);
    localStorage.setItem("layout", chosen);
  };
  return (
    <aside class="panel" aria-label="Agents of this tree">
      <header>
        <SearchBox label="Find an agent" value={query} onChange={setQuery} />
        <div class="switch">
          {["Groups", "Tree"].map((each) => (
            <button key={each} type="button" aria-pressed={each === layout} onClick={() => choose(each)}>
              {each}
            </button>
          ))}
        </div>
      </header>
      <div class="list">
        {sections.map((section) => (
          <Section key={section.name} {...section} current={current} />
        ))}
        {members.length === 0 && <p class="hint more">No agent matches.</p>}
      </div>
      <footer>
        <span>{Object.values(summaryOf(agents)).filter(Boolean).join(" · ")}</span>
        {hidden > 0 && (
          <label class="check">
            <input type="checkbox" checked={showHidden} onChange={() => setShowHidden(!showHidden)} />
            Show {hidden} hidden
          </label>
        )}
      </footer>
    </aside>
  );
}
