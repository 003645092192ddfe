// Lists of agents: as a tree, in groups, and in one line.
import { addUsage, NO_USAGE } from "../../base/message.ts";
import { plural } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { badgeOf, costOf, isBusy } from "./labels.ts";

export interface TreeRow<Agent> {
  agent: Agent;
  depth: number;
  /** The lines that lead to it, such as `│  └─ `. */
  branch: string;
}

/** Each parent before its children, in the order given. An agent whose parent is not in the list is a top. */
export function treeRows<Agent extends { id: string; parent: string | null }>(agents: Agent[]): TreeRow<Agent>[] {
  const ids = new Set(agents.map(({ id }) => id));
  const children = Map.groupBy(agents, ({ parent }) => (parent !== null && ids.has(parent) ? parent : null));
  const below = (parent: string, depth: number, indent: string): TreeRow<Agent>[] =>
    (children.get(parent) ?? []).flatMap((agent, index, { length }) => {
      const isLast = index === length - 1;
      return [
        { agent, depth, branch: indent + (isLast ? "└─ " : "├─ ") },
        ...below(agent.id, depth + 1, indent + (isLast ? "   " : "│  ")),
      ];
    });
  return (children.get(null) ?? []).flatMap((agent) => [{ agent, depth: 0, branch: "" }, ...below(agent.id, 1, "")]);
}

const GROUPS = ["Needs attention", "Running", "Main", "Finished", "Closed"] as const;
export type Group = (typeof GROUPS)[number];

function groupOf(agent: AgentView): Group {
  if (agent.state === "closed") return "Closed";
  if (agent.state === "needs_input") return "Needs attention";
  if (agent.parent === null) return "Main";
  if (isBusy(agent)) return "Running";
  const { tone } = badgeOf(agent);
  return !agent.hidden && (tone === "bad" || tone === "attention") ? "Needs attention" : "Finished";
}

/** The groups that have members, in order. */
export function grouped(agents: AgentView[]): { group: Group; agents: AgentView[] }[] {
  const members = Map.groupBy(agents, groupOf);
  return GROUPS.map((group) => ({ group, agents: members.get(group) ?? [] })).filter((each) => each.agents.length > 0);
}

/** Whether each word of the query is somewhere in the texts, whatever its case and accents. */
export function matchesQuery(query: string, texts: (string | null)[]): boolean {
  const fold = (text: string) =>
    text
      .normalize("NFD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase();
  const whole = fold(texts.join(" "));
  return fold(query)
    .split(/\s+/)
    .every((word) => whole.includes(word));
}

/** A search finds hidden agents too. */
export function listed(agents: AgentView[], { query = "", showHidden = false } = {}): AgentView[] {
  if (!query.trim()) return showHidden ? agents : agents.filter((agent) => !agent.hidden);
  return agents.filter((agent) =>
    matchesQuery(query, [agent.id, agent.name, agent.title, agent.type, badgeOf(agent).label]),
  );
}

type Spent = Pick<AgentView, "total" | "pricedUsd">;

/** None of them may be below another. */
export function spentByAll(agents: Spent[]): Spent {
  return {
    total: agents.reduce((sum, { total }) => addUsage(sum, total), NO_USAGE),
    pricedUsd: agents.reduce((sum, { pricedUsd }) => sum + pricedUsd, 0),
  };
}

/** For a footer: `2 agents`, `1 workflow`, `? 1 needs input`, `$0.42`. Counts of nothing are left out. */
export function summaryOf(agents: AgentView[]): {
  agents?: string;
  workflows?: string;
  needsInput?: string;
  cost: string;
} {
  const busy = agents.filter(isBusy);
  const workflows = busy.filter(({ engine }) => engine === "workflow").length;
  const workers = busy.filter(({ engine, parent }) => engine !== "workflow" && parent !== null).length;
  const asking = busy.filter(({ state }) => state === "needs_input").length;
  return {
    agents: workers > 0 ? plural(workers, "agent") : undefined,
    workflows: workflows > 0 ? plural(workflows, "workflow") : undefined,
    needsInput: asking > 0 ? `? ${asking} ${asking === 1 ? "needs" : "need"} input` : undefined,
    cost: costOf(spentByAll(agents.filter(({ parent }) => parent === null))),
  };
}

/** The root first. */
export function ancestorsOf<Node extends { parent: string | null }>(node: Node, byId: Map<string, Node>): Node[] {
  const parent = byId.get(node.parent ?? "");
  return parent ? [...ancestorsOf(parent, byId), parent] : [];
}
