import { randomId } from "../../base/id.ts";
import type { Agent } from "../store/agents.ts";
import type { Job } from "../store/jobs.ts";
import type { Tx } from "../store/tables.ts";
import { type Caller, isParentOf } from "./caller.ts";
import { revoke } from "./calls.ts";
import { label } from "./envelope.ts";
import { logLine } from "./log.ts";
import { notify } from "./mail.ts";
import { type Ending, type Hearing, keepAnswer, settle, type WorkspaceFacts } from "./outcomes.ts";
import { endServices } from "./services.ts";
import { isActive, isOwed, refresh, setState } from "./states.ts";

export interface Halted {
  /** Those that were cut off, the target first. */
  stopped: Agent[];
  /** Those that had nothing to cut off. */
  quiet: Agent[];
  /** The services that were ended. */
  services: Job[];
}

interface Halt {
  state: "stopped" | "interrupted" | "closed";
  /** The target's own ending. All below it are `stopped`, for the same cause. */
  ending: Ending & { cause: string };
  hearing: Hearing;
  facts?: WorkspaceFacts;
}

/** Latches a whole subtree and settles every delegation in it. Only the target's outcome can wake anyone. */
export function halt(tx: Tx, target: Agent, { state, ending, hearing, facts }: Halt): Halted {
  // What was woken below a target that is still held joins that stop, so that the target's resume continues it.
  const latch = target.latch ?? randomId();
  for (const { id, stops } of tx.agents.subtree(target.id)) tx.agents.update(id, { stops: stops + 1 });
  const subtree = tx.agents.subtree(target.id).filter((agent) => agent.state !== "closed");
  const stopped = subtree.filter((agent) => isActive(agent.state) || agent.state === "waiting");
  const cutOff = new Set(stopped);
  // An agent that an earlier stop holds keeps that latch, so that resuming from this one does not continue it.
  for (const agent of subtree) if (cutOff.has(agent) || agent.latch === null) tx.agents.update(agent.id, { latch });
  // An agent's own failure, such as its provider's, is no reason to take away the page that a person is looking at.
  const losing = ending.status === "failed" ? subtree.filter(({ id }) => id !== target.id) : subtree;
  const services = losing.flatMap(({ id }) => endServices(tx, id, `when you were ${state}`));
  for (const agent of subtree.toReversed()) {
    const isTarget = agent.id === target.id;
    if (cutOff.has(agent)) {
      keepAnswer(tx, agent.id);
      revoke(tx, agent.id, ending.cause);
      if (isTarget) settle(tx, agent.id, ending, hearing, facts);
      else
        settle(tx, agent.id, { status: "stopped", cause: `${label(target)} above it ended: ${ending.cause}` }, "quiet");
    } else if (!tx.traitsOf(agent).supervised) {
      // It has no run, and may yet be in the middle of a call.
      revoke(tx, agent.id, ending.cause);
    }
    if (state === "closed") setState(tx, agent.id, "closed", { needsCleanup: true });
    else if (cutOff.has(agent) && isTarget && ending.status === "failed") setState(tx, agent.id, "idle");
    else if (cutOff.has(agent)) setState(tx, agent.id, state === "stopped" && agent.needsCleanup ? "stopping" : state);
  }
  return { stopped, quiet: subtree.filter((agent) => !cutOff.has(agent)), services };
}

function haltFor(tx: Tx, caller: Caller, target: Agent, state: "stopped" | "closed"): Halted {
  const asked = isParentOf(caller, target);
  const cause = `${state === "closed" ? "Closed" : "Stopped"} by ${asked ? "its parent" : "the user"}.`;
  const halted = halt(tx, target, {
    state,
    ending: { status: "stopped", cause },
    hearing: asked ? "result" : "waking",
  });
  const unheard = state === "closed" && !asked && halted.quiet.some((agent) => agent.id === target.id);
  if (unheard && target.parentId) notify(tx, target.parentId, `The user closed your child ${label(target)}.`);
  return halted;
}

export function stop(tx: Tx, caller: Caller, target: Agent): Halted {
  return haltFor(tx, caller, target, "stopped");
}

export function close(tx: Tx, caller: Caller, target: Agent): Halted {
  return haltFor(tx, caller, target, "closed");
}

/** Fails an agent and stops all below it. Its resume continues them. */
export function fail(tx: Tx, agent: Agent, cause: string, facts: WorkspaceFacts = {}): void {
  halt(tx, agent, { state: "stopped", ending: { status: "failed", cause }, hearing: "waking", facts });
}

/** Cuts an agent's current step short. Its children go on, and so does it, if it has mail to read. */
export function interrupt(tx: Tx, target: Agent): void {
  if (!isActive(tx.agents.get(target.id).state)) return;
  keepAnswer(tx, target.id);
  revoke(tx, target.id, "Interrupted.");
  if (!tx.mailbox.wakes(target.id) && !isOwed(tx, target.id)) {
    settle(tx, target.id, { status: "stopped", cause: "Interrupted by the user." }, "waking");
  } else {
    const next = tx.mailbox.wakes(target.id) ? "It goes on with its new mail." : "What it started goes on.";
    logLine(tx, target.id, `Interrupted. ${next}`);
  }
  setState(tx, target.id, "idle");
  refresh(tx, target.id);
}
