import { Refusal } from "../../base/refusal.ts";
import { firstOf, foldName } from "../../base/text.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables } from "../store/tables.ts";
import type { Caller } from "./caller.ts";
import { label, quote } from "./envelope.ts";

const CANDIDATES_SHOWN_MAX = 12;
const TREES_SEARCHED_MAX = 50;

/** Its parent, siblings and children. */
export function relativesOf(tables: Tables, agent: Agent): Agent[] {
  if (agent.parentId === null) return tables.agents.children(agent.id);
  const siblings = tables.agents.children(agent.parentId).filter((sibling) => sibling.id !== agent.id);
  return [tables.agents.get(agent.parentId), ...siblings, ...tables.agents.children(agent.id)];
}

/** Finds an agent by id, or by name among an agent's relatives or a user's recent trees. Never guesses. */
export function resolveAddress(tables: Tables, caller: Caller, address: string): Agent {
  const self = caller.kind === "agent" ? tables.agents.get(caller.id) : undefined;
  const wanted = foldName(address);
  const byId = tables.agents.find(wanted === "parent" && self?.parentId ? self.parentId : wanted);
  if (byId && (!self || byId.rootId === self.rootId)) return byId;

  const trees = caller.kind === "user" ? tables.trees.latest(caller.folder, TREES_SEARCHED_MAX) : [];
  const candidates = self ? relativesOf(tables, self) : trees.flatMap((tree) => tables.agents.namedInTree(tree.id));
  const named = candidates.filter((agent) => agent.name !== null && foldName(agent.name) === wanted);
  // A closed agent gives up its name to a newcomer.
  const open = named.filter((agent) => agent.state !== "closed");
  const [match, ...others] = open.length > 0 ? open : named;
  if (!match) {
    const offered = trees[0] ? tables.agents.inTree(trees[0].id) : candidates;
    throw new Refusal("unknown_agent", `No agent here has the id or name ${quote(address)}. ${offer(offered)}`);
  }
  if (others.length > 0) {
    const namesakes = firstOf([match, ...others], CANDIDATES_SHOWN_MAX, (agent) => describeNamesake(tables, agent));
    const advice = `Use the id of one of these: ${namesakes}.`;
    throw new Refusal("ambiguous_agent", `Several agents are named ${quote(address)}. ${advice}`);
  }
  return match;
}

/** As `resolveAddress`, but refuses a closed agent, and offers those that can take mail. */
export function resolveRecipient(tables: Tables, caller: Caller, address: string): Agent {
  const to = resolveAddress(tables, caller, address);
  if (to.state !== "closed") return to;
  const others =
    caller.kind === "agent" ? relativesOf(tables, tables.agents.get(caller.id)) : tables.agents.inTree(to.rootId);
  const open = others.filter((agent) => agent.state !== "closed");
  throw new Refusal(
    "agent_closed",
    `${label(to)} is closed. Resume it, then send again.${open.length > 0 ? ` These take mail: ${listOf(open)}.` : ""}`,
  );
}

/** Their names are alike, and often their states, so their parents must tell them apart. */
function describeNamesake(tables: Tables, { id, state, parentId }: Agent): string {
  return `${id} (${state}${parentId ? `, a child of ${label(tables.agents.get(parentId))}` : ""})`;
}

function offer(candidates: Agent[]): string {
  return candidates.length > 0
    ? `Use the id of one of these: ${listOf(candidates)}.`
    : "There are none to choose from.";
}

function listOf(candidates: Agent[]): string {
  return firstOf(candidates, CANDIDATES_SHOWN_MAX, (agent) => `${label(agent)} (${agent.state})`);
}

/** Finds an agent that the caller may stop, close, resume, hide or merge: its own child, or for the user any. */
export function resolveOwn(tables: Tables, caller: Caller, address: string): Agent {
  const target = resolveAddress(tables, caller, address);
  if (caller.kind === "agent" && target.parentId !== caller.id) {
    throw new Refusal("not_your_child", `${label(target)} is not your child. Send its parent a message instead.`);
  }
  return target;
}
