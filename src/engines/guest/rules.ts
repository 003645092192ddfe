// A guest's transcript holds its calls to Coppice and its mail. The rest of the conversation is its host's.
import { type Call, NO_USAGE, type Result } from "../../base/message.ts";
import type { Profile, Rule } from "../../base/profile.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { finishCall, recordReply } from "../../core/tree/calls.ts";
import { readMail } from "../../core/tree/mail.ts";
import type { Guest } from "./tables.ts";

/** The host's rules are the first bound of a guest, and so of every agent below it. */
export function withHostRules({ authority, ...profile }: Profile, rules: Rule[]): Profile {
  return { ...profile, authority: { ...authority, bounds: [rules, ...authority.bounds.slice(1)] } };
}

/** Stores a call together with its result. A guest's calls overlap its mail, which must not land between the two. */
export function recordCall(tx: Tx, rootId: string, call: Call, result: Result): Entry<Result> {
  const model = tx.guests.of(rootId)?.hostModel ?? "";
  recordReply(tx, rootId, { kind: "reply", model, parts: [call], usage: NO_USAGE });
  const entry = finishCall(tx, tx.agents.get(rootId), result);
  tx.guestCalls.put({ agentId: rootId, callId: call.id, resultSeq: entry.seq });
  return entry;
}

/** Moves waiting mail into the transcript, where it has an address. It stays due until the host acknowledges it. */
export function collectMail(tx: Tx, rootId: string): void {
  const wakes = tx.mailbox.wakes(rootId);
  const last = readMail(tx, rootId).at(-1);
  if (last) tx.guests.update(rootId, { mailSeq: last.seq, ...(wakes && { wakingSeq: last.seq }) });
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
