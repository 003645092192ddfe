import type { Image } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Mail, Sender } from "../store/mail.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Entry } from "../store/transcripts.ts";
import { type Caller, isParentOf } from "./caller.ts";
import { label } from "./envelope.ts";
import { refresh, setState } from "./states.ts";
import { titleOf, UNTITLED } from "./titles.ts";

const UNREAD_MAX = 10_000;

export function senderOf({ id, name, title }: Agent): Sender {
  return { id, name, title };
}

/** Stores mail. Unless it is `quiet`, or its recipient is latched, it starts a run. */
export function deliver(tx: Tx, to: Agent, mail: Mail, delivery: "waking" | "quiet" = "waking"): void {
  tx.mailbox.put({ agentId: to.id, wakes: delivery === "waking", mail });
  if (mail.kind !== "notice") {
    const from = "from" in mail ? mail.from.id : null;
    tx.events.add({ rootId: to.rootId, agentId: to.id, at: tx.now(), body: { type: "mail", kind: mail.kind, from } });
  }
  refresh(tx, to.id);
}

/** Tells an agent something that can wait until it next runs. */
export function notify(tx: Tx, id: string, text: string, marks?: { introduction: true }): void {
  deliver(tx, tx.agents.get(id), { kind: "notice", text, ...marks }, "quiet");
}

/** Refuses one more unfinished child, whether it is new, written to or resumed. */
export function admitDelegation(tables: Tables, parent: Agent): void {
  const { children } = tables.profiles.get(parent.profile).limits;
  if (tables.traitsOf(parent).queuesChildren || tables.agents.countOwing(parent.id) < children) return;
  const advice = "End your turn, and start more when outcomes arrive.";
  throw new Refusal("limit_children", `You have ${children} unfinished children (limits.children). ${advice}`);
}

export function openDelegation(tx: Tx, agent: Agent): void {
  tx.agents.update(agent.id, { owes: true });
  if (agent.parentId) refresh(tx, agent.parentId);
}

/** Lets mail wake the agent again. */
export function unlatch(tx: Tx, agent: Agent): void {
  const halted = ["stopping", "stopped", "interrupted", "closed"].includes(agent.state);
  if (halted) setState(tx, agent.id, "idle", { latch: null });
  else if (agent.latch !== null) tx.agents.update(agent.id, { latch: null });
}

/** Returns false if the recipient is latched, so that the message is kept for when it resumes. */
export function send(tx: Tx, caller: Caller, to: Agent, text: string, images?: Image[]): boolean {
  if (to.state === "closed") throw new Refusal("agent_closed", `${label(to)} is closed. Resume it first.`);
  if (tx.mailbox.size(to.id) >= UNREAD_MAX) {
    throw new Refusal("mailbox_full", `${label(to)} has ${UNREAD_MAX} unread messages. Let it read them first.`);
  }
  if (caller.kind === "user") {
    unlatch(tx, to);
    if (to.parentId === null) askRoot(tx, to, text);
    else if (!to.owes && to.ended && to.ended.status !== "completed") reopenDelegation(tx, to, to.parentId);
    deliver(tx, to, {
      kind: "user",
      text,
      turn: tx.trees.get(to.rootId).spokenAt,
      ...(images?.length ? { images } : {}),
    });
    return true;
  }
  const from = tx.agents.get(caller.id);
  const commands = isParentOf(caller, to) && from.latch === null;
  if (commands) {
    if (!to.owes) admitDelegation(tx, from);
    unlatch(tx, to);
    openDelegation(tx, to);
  } else if (isParentOf(caller, to) && to.latch !== null) {
    // The parent was stopped while this was on its way. The child joins that stop, whose resume then continues it.
    setState(tx, to.id, to.state === "idle" ? "stopped" : to.state, { latch: from.latch });
  }
  deliver(tx, to, { kind: "message", from: senderOf(from), relation: relationOf(from, to), text });
  return commands || to.latch === null;
}

/** The parent last heard that the child had stopped or failed, which is about to be untrue. */
function reopenDelegation(tx: Tx, child: Agent, parentId: string): void {
  openDelegation(tx, child);
  notify(tx, parentId, `The user sent your child ${label(child)} back to work. Its outcome will come.`);
}

/** A message that does not steer work under way is a new task, to which the last one's schema does not apply. */
function askRoot(tx: Tx, root: Agent, text: string): void {
  if (!tx.agents.get(root.id).owes) tx.trees.update(root.id, { wantedAnswer: null });
  if (root.title === UNTITLED) tx.agents.update(root.id, { title: titleOf(text) });
  openDelegation(tx, root);
}

/** What `other` is to `agent`. */
export function relationOf(other: Agent, agent: Agent): "parent" | "child" | "sibling" | "other" {
  if (other.id === agent.parentId) return "parent";
  if (other.parentId === agent.id) return "child";
  return other.parentId === agent.parentId ? "sibling" : "other";
}

/** Moves waiting mail into the transcript, in order: all of it, or as far as the message `throughId`. */
export function readMail(tx: Tx, id: string, throughId = Infinity): Entry<{ kind: "mail"; mail: Mail }>[] {
  const unread = tx.mailbox.of(id).filter((message) => message.id <= throughId);
  const last = unread.at(-1);
  if (!last) return [];
  if (tx.calls.any(id)) throw new Error(`Mail to ${id} would land between a call and its result.`);
  tx.mailbox.removeThrough(id, last.id);
  return unread.map(({ mail }) => tx.transcripts.append(id, tx.now(), { kind: "mail", mail }));
}
