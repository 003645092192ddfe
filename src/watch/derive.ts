// The record is OpenCode's and a crash leaves it half written, so a state is derived from ranked evidence and is
// `unknown` when there is none. Everything here is pure.
import { formatDuration } from "../base/format.ts";
import { oneLine } from "../base/text.ts";
import {
  type Evidence,
  isOutcome,
  MESSAGES_MAX,
  type Mention,
  type Outcome,
  type Session,
  type Transcript,
  type TurnEvidence,
  type Wait,
} from "./evidence.ts";

export interface WatchRow {
  id: string;
  /** Null for a root, and where the recorded parent is missing or part of a cycle with this row. */
  parent: string | null;
  title: string;
  type: string;
  directory: string;
  state: "running" | "idle" | Outcome | "interrupted" | "unknown";
  /** What holds up a row that is `running`. */
  waitsFor: Wait["kind"] | null;
  /** Why the row has that state, as a sentence. */
  evidence: string;
  updatedAt: number;
  usd: number | null;
  /** False if it may have children that are not among the rows. */
  hasAllChildren: boolean;
  canStop: boolean;
  canBackground: boolean;
}

type DerivedState = Pick<WatchRow, "state" | "evidence">;

const ENDINGS = { completed: "completed", failed: "failed", cancelled: "was cancelled" };

export function rowOf(session: Session, evidence: Evidence): WatchRow {
  const parent = parentOf(session, evidence);
  const finding = deriveState(session, parent, evidence);
  const canStop = finding.state === "running" && parent !== null;
  const isAdrift = session.parent !== undefined && parent === null;
  return {
    id: session.id,
    parent,
    title: oneLine(session.title, 200) || session.id,
    type: oneLine(session.type),
    directory: oneLine(session.directory, 4096),
    state: finding.state,
    waitsFor: (finding.state === "running" && evidence.waits.get(session.id)?.kind) || null,
    evidence: isAdrift ? `${finding.evidence} Its parent is missing or forms a cycle.` : finding.evidence,
    updatedAt: session.updatedAt,
    usd: session.usd,
    hasAllChildren: !evidence.incomplete.has(session.id),
    canStop,
    canBackground: canStop && evidence.offersBackground && blocksParent(session, evidence),
  };
}

/** The conversation whose transcript could next add to this row, if any. */
export function nextProbe(session: Session, evidence: Evidence): string | undefined {
  const isBusy = evidence.busy.get(session.id);
  if (session.parent === undefined || isBusy === undefined) return undefined;
  const parent = parentOf(session, evidence);
  const unreadParent = parent !== null && !evidence.transcripts.has(parent) ? parent : undefined;
  if (isBusy) return evidence.offersBackground && evidence.busy.get(session.parent) ? unreadParent : undefined;
  const unreadOwn = evidence.transcripts.has(session.id) ? undefined : session.id;
  const turn = turnOf(session, evidence);
  if (turn?.state === "failed" && turn.error === undefined) return unreadOwn;
  if (turn?.state === "cancelled" && session.startedAt !== undefined) return unreadParent;
  return isOutcome(turn?.state) ? undefined : (unreadOwn ?? unreadParent);
}

function parentOf({ id, parent }: Session, { sessions }: Evidence): string | null {
  if (parent === undefined || !sessions.has(parent)) return null;
  let ancestor: string | undefined = parent;
  for (let steps = 0; ancestor !== undefined && steps < sessions.size; steps++) {
    if (ancestor === id) return null;
    ancestor = sessions.get(ancestor)?.parent;
  }
  return parent;
}

function deriveState(session: Session, parent: string | null, evidence: Evidence): DerivedState {
  const isBusy = evidence.busy.get(session.id);
  if (isBusy) return { state: "running", evidence: describeBusy(evidence.waits.get(session.id), evidence.readAt) };
  if (isBusy === undefined) return { state: "unknown", evidence: "The server gave no status for its folder." };
  if (session.parent === undefined) return { state: "idle", evidence: "The server says that it is not busy." };

  const turn = turnOf(session, evidence);
  if (turn?.state === "cancelled" && isCutOffWithParent(session, parent, evidence)) {
    return { state: "interrupted", evidence: "Its parent's foreground call for it was interrupted, which cut it off." };
  }
  if (turn && isOutcome(turn.state)) {
    const cause = turn.state === "failed" && turn.error ? `: ${oneLine(turn.error, 200).replace(/\.$/, "")}` : "";
    return { state: turn.state, evidence: `Its last turn ${ENDINGS[turn.state]}${cause}.` };
  }

  // A child can be given a second task, so what the parent heard before the last turn is about an earlier one.
  const since = turn?.at ?? session.updatedAt;
  const mentions = mentionsIn(parent, evidence).filter(({ child, at }) => child === session.id && at >= since);
  for (const source of ["notice", "call"]) {
    const state = mentions.findLast((mention) => mention.source === source)?.state;
    if (!isOutcome(state)) continue;
    const witness = source === "notice" ? "A notice in its parent" : "Its parent's foreground call";
    return { state, evidence: `${witness} says that it ${ENDINGS[state]}.` };
  }

  if (turn?.state === "open") {
    return { state: "interrupted", evidence: "Its last turn never ended, and this server is not running it." };
  }
  return { state: "unknown", evidence: whatWasChecked(session, parent, evidence) };
}

function describeBusy(wait: Wait | undefined, now: number): string {
  if (!wait) return "The server says that it is busy.";
  const subject = oneLine(wait.subject, 200);
  if (wait.kind === "permission") return `It waits in OpenCode for a permission: ${subject}`;
  if (wait.kind === "question") return `It waits in OpenCode for an answer: ${subject}`;
  const leftMs = (wait.until ?? 0) - now;
  return `It tries its model again ${leftMs > 0 ? `in ${formatDuration(leftMs)}` : "now"}, after: ${subject}`;
}

/** OpenCode 2 gives a child the same ending whether it was stopped or its parent was. The parent's call tells which. */
function isCutOffWithParent({ id, startedAt }: Session, parent: string | null, evidence: Evidence): boolean {
  const call = mentionsIn(parent, evidence).findLast(({ source, child }) => source === "call" && child === id);
  return call?.state === "interrupted" && startedAt !== undefined && call.at >= startedAt;
}

function whatWasChecked({ id }: Session, parent: string | null, { transcripts }: Evidence): string {
  const tell = (transcript: Transcript | "unreadable" | undefined, shows: string) =>
    transcript === undefined ? "was not probed" : transcript === "unreadable" ? "could not be read" : shows;
  const checks = ["It is not busy", `its transcript ${tell(transcripts.get(id), "shows no turn that ended")}`];
  if (parent !== null) {
    const nothing = `has no notice or finished foreground call for it in the last ${MESSAGES_MAX} messages`;
    checks.push(`its parent's ${tell(transcripts.get(parent), nothing)}`);
  }
  return `${checks.join("; ")}.`;
}

/** Whether its parent is busy, and in a foreground call for it. */
export function blocksParent({ id, parent = "" }: Session, evidence: Evidence): boolean {
  const calls = mentionsIn(parent, evidence).filter((mention) => mention.source === "call");
  const call = calls.findLast(({ child }) => child === id) ?? calls.findLast(({ child }) => child === undefined);
  return evidence.busy.get(parent) === true && call?.state === "blocking";
}

function turnOf(session: Session, evidence: Evidence): TurnEvidence | undefined {
  return transcriptOf(session.id, evidence)?.turn ?? session.ended;
}

function mentionsIn(parent: string | null, evidence: Evidence): Mention[] {
  return parent === null ? [] : (transcriptOf(parent, evidence)?.mentions ?? []);
}

function transcriptOf(id: string, evidence: Evidence): Transcript | undefined {
  const transcript = evidence.transcripts.get(id);
  return transcript === "unreadable" ? undefined : transcript;
}
