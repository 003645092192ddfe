// Setting an agent that was stopped, cut off, paused or closed back to work.

import type { Image } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Caller } from "./caller.ts";
import { isParentOf } from "./caller.ts";
import { label } from "./envelope.ts";
import { admitDelegation, deliver, notify, openDelegation, send, unlatch } from "./mail.ts";
import { isActive, refresh } from "./states.ts";

function wasCutOff(agent: Agent): boolean {
  return agent.state === "stopping" || agent.state === "stopped" || agent.state === "interrupted";
}

export function isPaused(tables: Tables, agent: Agent): boolean {
  return tables.traitsOf(agent).pause?.holds(tables, agent.id) ?? false;
}

/** It has ended without completing. */
export function isResumable(agent: Agent): boolean {
  if (agent.state === "idle") return agent.ended !== null && agent.ended.status !== "completed";
  return !isActive(agent.state) && agent.state !== "waiting";
}

/** It completed, but with steps that failed. */
export function isRetryable(tables: Tables, agent: Agent): boolean {
  return agent.ended?.status === "completed" && (tables.traitsOf(agent).hasFailedSteps?.(tables, agent.id) ?? false);
}

/** Those below an agent that the same stop holds. */
function heldWith(tables: Tables, target: Agent): Agent[] {
  const below = tables.agents.subtree(target.id).slice(1);
  return below.filter((agent) => agent.latch !== null && agent.latch === target.latch && agent.state !== "closed");
}

interface Resumption {
  text?: string;
  /** It starts over, even if it completed, and those below it wait until it asks for them. */
  replay?: boolean;
}

/** Reopens an agent and continues all below it that the same stop cut off. Returns those that now run. */
export function resume(tx: Tx, caller: Caller, target: Agent, how: Resumption = {}): Agent[] {
  const { text, replay = isRetryable(tx, target) } = how;
  const wasPaused = isPaused(tx, target);
  if (wasPaused) tx.traitsOf(target).pause?.lift(tx, target.id);
  if (isActive(target.state) && (wasPaused || replay)) return [target];
  if (!replay && !isResumable(target) && target.latch === null) {
    throw new Refusal(
      "not_resumable",
      `${label(target)} is ${target.state}, so there is nothing to resume. Send it a message instead.`,
    );
  }
  const parent = target.parentId === null ? undefined : tx.agents.get(target.parentId);
  if (parent) admitResume(tx, caller, parent, target);
  const held = replay ? [] : heldWith(tx, target);
  const continued = held.filter(wasCutOff);
  const parents = new Set(continued.map((agent) => agent.parentId));
  for (const agent of [target, ...held]) unlatch(tx, agent);
  for (const agent of [target, ...continued]) {
    openDelegation(tx, agent);
    const children = parents.has(agent.id) ? " So were the children stopped with you: new outcomes will come." : "";
    deliver(tx, agent, { kind: "notice", text: `You have been resumed. Go on from where you were.${children}` });
  }
  for (const agent of held) refresh(tx, agent.id);
  if (text) send(tx, caller, tx.agents.get(target.id), text);
  if (parent && !isParentOf(caller, target)) {
    notify(tx, parent.id, `The user resumed your child ${label(target)}. Its outcome will come.`);
  }
  return [target, ...continued];
}

function admitResume(tables: Tables, caller: Caller, parent: Agent, target: Agent): void {
  if (parent.state === "closed") {
    throw new Refusal("parent_closed", `Its parent ${label(parent)} is closed. Resume that first.`);
  }
  if (!isParentOf(caller, target)) return;
  if (parent.latch !== null)
    throw new Refusal("agent_stopped", `${label(parent)} is stopped, so it can resume no agent.`);
  admitDelegation(tables, parent);
}

/** The root of the tree that `--continue` takes up. One that Coppice does not drive goes on in its own program. */
export function rootToContinue(tables: Tables, folder: string): Agent {
  for (const { id } of tables.trees.latest(folder)) {
    const root = tables.agents.get(id);
    if (tables.traitsOf(root).supervised) return root;
  }
  throw new Refusal("no_tree", `Nothing has run in ${folder} yet. Start with \`coppice run "task"\`.`);
}

/** Sends a root the user's prompt, or with none, resumes whatever in its tree was cut off. */
export function continueTree(tx: Tx, root: Agent, prompt?: string, images?: Image[]): void {
  const user = { kind: "user" } as const;
  const holdsWork = isResumable(root) || heldWith(tx, root).some(wasCutOff);
  if (root.state === "closed" || isPaused(tx, root) || (!prompt && holdsWork)) resume(tx, user, root);
  if (prompt) send(tx, user, tx.agents.get(root.id), prompt, images);
}
