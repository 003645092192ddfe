import { NO_USAGE } from "../../base/message.ts";
import type { Budget, Profile } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { foldName } from "../../base/text.ts";
import type { Agent } from "../store/agents.ts";
import { NO_TALLY } from "../store/outcome.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Tree } from "../store/trees.ts";
import { allow } from "./budget.ts";
import { label, quote } from "./envelope.ts";
import { admitDelegation, deliver, openDelegation, senderOf } from "./mail.ts";

/** All that is resolved when an agent is created. */
export interface Seed extends Pick<Agent, "id" | "title" | "type" | "engine" | "model" | "effort" | "workspace"> {
  profile: Profile;
  name?: string;
  check?: string;
  budget?: Budget;
}

function create(tx: Tx, { profile, name, check, budget, ...seed }: Seed, parent?: Agent): Agent {
  const agent: Agent = {
    ...seed,
    parentId: parent?.id ?? null,
    rootId: parent?.rootId ?? seed.id,
    depth: parent ? parent.depth + 1 : 0,
    name: name ?? null,
    profile: tx.profiles.put(profile),
    prefix: null,
    compactNext: false,
    checkCommand: check ?? null,
    budget: null,
    state: "idle",
    attempt: 0,
    launches: 0,
    owes: false,
    latch: null,
    stops: 0,
    needsCleanup: false,
    endedSeq: 0,
    report: null,
    undelivered: null,
    ended: null,
    hidden: null,
    steps: 0,
    tally: NO_TALLY,
    usage: NO_USAGE,
    total: NO_USAGE,
    pricedUsd: 0,
    spentUnpriced: false,
    busyMs: 0,
    busySince: null,
    createdAt: tx.now(),
    updatedAt: tx.now(),
  };
  tx.agents.add(agent);
  if (budget) allow(tx, agent, budget);
  return agent;
}

/** Makes a tree and its root, which is idle until it is sent something. */
export function createTree(tx: Tx, seed: Seed, tree: Pick<Tree, "folder" | "env" | "auto" | "unattended">): Agent {
  const now = tx.now();
  tx.trees.add({ ...tree, id: seed.id, started: 0, spokenAt: now, aliveAt: now, wantedAnswer: null });
  return create(tx, seed);
}

/** Whether `limits.agents` keeps the agent from starting another until the user next speaks. */
export function hasStartedAll(tables: Tables, parent: Agent): boolean {
  if (tables.traitsOf(parent).queuesChildren) return false;
  return tables.trees.get(parent.rootId).started >= tables.profiles.get(parent.profile).limits.agents;
}

/** Refuses a child that the parent may not have now. Cheap, so it is also asked before a workspace is prepared. */
export function admit(tables: Tables, parent: Agent, name: string | undefined): void {
  if (parent.latch !== null)
    throw new Refusal("agent_stopped", `${label(parent)} is stopped, so it can start no agent.`);
  const { limits } = tables.profiles.get(parent.profile);
  if (parent.depth >= limits.depth) {
    throw new Refusal("limit_depth", `Agents nest at most ${limits.depth} deep (limits.depth). Do this work yourself.`);
  }
  admitDelegation(tables, parent);
  if (hasStartedAll(tables, parent)) {
    const advice = "Finish with the agents that exist, and tell the user.";
    throw new Refusal(
      "limit_agents",
      `This tree has started ${limits.agents} agents since the user last spoke (limits.agents). ${advice}`,
    );
  }
  if (name === undefined) return;
  if (foldName(name) === "parent")
    throw new Refusal("name_taken", '"parent" is an address already. Choose another name.');
  const children = tables.agents.namedChildren(parent.id);
  const twin = children.find((child) => child.state !== "closed" && foldName(child.name ?? "") === foldName(name));
  if (twin) {
    throw new Refusal(
      "name_taken",
      `Your child ${twin.id} is already named ${quote(name)}. Send to it, close it, or choose another name.`,
    );
  }
}

/** Makes a child and opens its delegation with `task` as the brief. */
export function spawn(tx: Tx, parentId: string, seed: Seed, task: string, { fork = false } = {}): Agent {
  const parent = tx.agents.get(parentId);
  admit(tx, parent, seed.name);
  if (!tx.traitsOf(parent).queuesChildren)
    tx.trees.update(parent.rootId, { started: tx.trees.get(parent.rootId).started + 1 });
  const child = create(tx, seed, parent);
  if (fork) {
    // The reply that asks for the fork has calls with no result yet. All before it is what the provider has cached.
    const throughSeq = (tx.transcripts.lastReply(parent.id)?.seq ?? 1) - 1;
    const { seq } = tx.transcripts.append(child.id, tx.now(), { kind: "fork", agentId: parent.id, throughSeq });
    tx.agents.update(child.id, { prefix: parent.prefix, endedSeq: seq });
  }
  openDelegation(tx, child);
  deliver(tx, child, { kind: "brief", from: senderOf(parent), text: task });
  return tx.agents.get(child.id);
}
