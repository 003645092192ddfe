// A guest's transcript holds its calls to Coppice and its mail. The rest of the conversation is its harness's.

import { type Call, NO_USAGE, type Result } from "../../base/message.ts";
import type { Profile, Rule } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { foldName } from "../../base/text.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Ask } from "../../core/store/requests.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { finishCall, recordReply } from "../../core/tree/calls.ts";
import { readMail } from "../../core/tree/mail.ts";
import { hasStartedAll } from "../../core/tree/spawn.ts";
import { harnessDefaults } from "./harness-rules.ts";
import type { Guest } from "./tables.ts";
import { guestCallsIn, guestsIn } from "./tables.ts";

/** The harness's rules are the first bound of a guest, and so of every agent below it. */
export function withHarnessRules({ authority, ...profile }: Profile, rules: Rule[]): Profile {
  const bounds = [rules, ...authority.bounds.slice(1)];
  return { ...profile, authority: { ...authority, defaults: harnessDefaults(rules), bounds } };
}

/** Stores a call together with its result. A guest's calls overlap its mail, which must not land between the two. */
export function recordCall(tx: Tx, rootId: string, call: Call, result: Result): Entry<Result> {
  const model = guestsIn(tx).of(rootId)?.hostModel ?? "";
  recordReply(tx, rootId, { kind: "reply", model, parts: [call], usage: NO_USAGE });
  const entry = finishCall(tx, tx.agents.get(rootId), result);
  guestCallsIn(tx).put({ agentId: rootId, callId: call.id, resultSeq: entry.seq });
  return entry;
}

/** Moves waiting mail into the transcript, where it has an address. It stays due until the harness acknowledges it. */
export function collectMail(tx: Tx, rootId: string): void {
  const wakes = tx.mailbox.wakes(rootId);
  const last = readMail(tx, rootId).at(-1);
  if (last) guestsIn(tx).update(rootId, { mailSeq: last.seq, ...(wakes && { wakingSeq: last.seq }) });
}

export function unacknowledged(
  tables: Tables,
  { rootId, acknowledgedSeq }: Guest,
): Entry<{ kind: "mail"; mail: Mail }>[] {
  return tables.transcripts
    .after(rootId, acknowledgedSeq)
    .flatMap(({ body, ...entry }) => (body.kind === "mail" ? [{ ...entry, body }] : []));
}

export function hasMail(tables: Tables, { rootId, mailSeq, acknowledgedSeq }: Guest): boolean {
  return mailSeq > acknowledgedSeq || tables.mailbox.size(rootId) > 0;
}

/** It has mail that would start a run, were it one of our own agents. */
export function isDueToWake(tables: Tables, { rootId, wakingSeq, acknowledgedSeq }: Guest): boolean {
  return tables.agents.get(rootId).latch === null && (wakingSeq > acknowledgedSeq || tables.mailbox.wakes(rootId));
}

const STARTS_AGENTS = ["agent", "workflow"];
const WAKES_AGENTS = [...STARTS_AGENTS, "agent_send", "agent_resume"];

/**
 * A stop and `limits.agents` both hold until the user next speaks to the tree. MCP does not say when that is, so there
 * this gives what to ask the user before the call, and a yes counts as speaking. Elsewhere a stop refuses it.
 */
export function goAheadNeeded(
  tables: Tables,
  rootId: string,
  tool: string,
): (Ask & { kind: "permission" }) | undefined {
  const root = tables.agents.get(rootId);
  const isStopped = root.latch !== null && WAKES_AGENTS.includes(tool);
  const isAtLimit = STARTS_AGENTS.includes(tool) && hasStartedAll(tables, root);
  if (guestsIn(tables).of(rootId)?.host !== "mcp") {
    if (isStopped) throw new Refusal("agent_stopped", "The user stopped your agents. End your turn, and say so.");
    return undefined;
  }
  if (!isStopped && !isAtLimit) return undefined;
  const reason = isStopped
    ? "Its tree was stopped"
    : `It has started ${tables.trees.get(rootId).started} agents (limits.agents)`;
  return { kind: "permission", tool, reason, detail: "Let it set agents to work again?", grants: [], personOnly: true };
}

export function startsAgents(tool: string): boolean {
  return STARTS_AGENTS.some((name) => foldName(name) === foldName(tool));
}
