// What fronts are shown. These shapes are the public API, so they are kept apart from the stored ones.

import type { Effort, Usage } from "../../base/message.ts";
import type { Budget } from "../../base/profile.ts";
import type { Agent, State } from "../store/agents.ts";
import { type ServiceSummary, summaryOfService } from "../store/jobs.ts";
import type { Mail, Sender } from "../store/mail.ts";
import type { Outcome, Verdict } from "../store/outcome.ts";
import type { Ask, Request } from "../store/requests.ts";
import type { EngineTraits, Tables } from "../store/tables.ts";
import type { Entry } from "../store/transcripts.ts";
import type { Feed } from "../supervisor/feed.ts";
import { senderOf } from "../tree/mail.ts";
import { isPaused, isResumable, isRetryable } from "../tree/resume.ts";
import { isHidden } from "../tree/roster.ts";
import { isActive } from "../tree/states.ts";

export interface AgentView {
  id: string;
  parent: string | null;
  root: string;
  depth: number;
  name: string | null;
  title: string;
  type: string;
  engine: string;
  /** What its engine lets a person do with it. */
  traits: Pick<EngineTraits, "supervised" | "converses" | "keepsHistory">;
  model: string;
  effort: Effort | null;
  state: State;
  /** The current tool, a retry, or what it waits for. */
  activity: string | null;
  /** Whether `activity` names what keeps it from working: a queue, a retry, a missing key or a full disk. */
  held: boolean;
  /** How its last run ended. Null while it works. */
  status: Outcome["status"] | null;
  verdict: Verdict | null;
  hidden: boolean;
  resumable: boolean;
  /** It starts nothing new until it is resumed. Null if its engine cannot pause. */
  paused: boolean | null;
  planning: boolean;
  /** The name of the host that it works on. Null for the machine of the daemon. */
  host: string | null;
  workspace: { kind: "shared" | "worktree"; directory: string; unmerged: number };
  services: ServiceSummary[];
  /** Those that ended when the daemon restarted. They are listed until its next outcome. */
  lostServices: ServiceSummary[];
  budget: Budget | null;
  usage: Usage;
  /** Its own usage and that of all below it. */
  total: Usage;
  /** The part of the cost in `total` whose price is known. */
  pricedUsd: number;
  /** Time busy before `busySince`, which is null while it is quiet. */
  busyMs: number;
  busySince: number | null;
  createdAt: number;
  updatedAt: number;
}

export function viewOf({ feed, read }: { feed: Feed; read: Tables }, agent: Agent): AgentView {
  const { id, depth, name, title, type, engine, model, effort, state, budget, usage, total, ended } = agent;
  const { kind, directory, unmerged } = agent.workspace;
  const { supervised, converses, keepsHistory, pause } = read.traitsOf(agent);
  const paused = isActive(state) && isPaused(read, agent);
  const services = read.jobs.servicesOf(id);
  return {
    id,
    parent: agent.parentId,
    root: agent.rootId,
    depth,
    name,
    title,
    type,
    engine,
    traits: { supervised, converses, keepsHistory },
    model,
    effort,
    state,
    activity: feed.activityOf(id),
    held: feed.isHeld(id),
    status: ended?.status ?? null,
    verdict: ended?.verdict ?? null,
    hidden: isHidden(read, agent),
    resumable: isResumable(agent) || paused || isRetryable(read, agent),
    paused: pause ? paused : null,
    planning: read.profiles.get(agent.profile).planning,
    host: agent.workspace.host ?? null,
    workspace: { kind, directory, unmerged },
    services: services.filter(({ isLost }) => !isLost).map(summaryOfService),
    lostServices: services.filter(({ isLost }) => isLost).map(summaryOfService),
    budget: budget && { usd: budget.usd, tokens: budget.tokens, minutes: budget.minutes },
    usage,
    total,
    pricedUsd: agent.pricedUsd,
    busyMs: agent.busyMs,
    busySince: agent.busySince,
    createdAt: agent.createdAt,
    updatedAt: agent.updatedAt,
  };
}

export interface RequestView {
  id: string;
  agent: string;
  root: string;
  /** From the root down to the agent that asks. */
  ancestry: Sender[];
  ask: Ask;
  createdAt: number;
}

export function requestViewOf(
  { read }: { read: Tables },
  { id, agentId, rootId, ask, createdAt }: Request,
): RequestView {
  const ancestry = read.agents.lineage(read.agents.get(agentId)).reverse().map(senderOf);
  return { id, agent: agentId, root: rootId, ancestry, ask, createdAt };
}

export interface UnreadView {
  id: number;
  mail: Mail;
}

const UNREAD_SHOWN_MAX = 100;

/** Notices are left out, since nobody waits for one to be read. */
export function unreadMailOf(read: Tables, agentId: string): UnreadView[] {
  return read.mailbox.latest(agentId, UNREAD_SHOWN_MAX).map(({ id, mail }) => ({ id, mail }));
}

export type EntryView = Entry & {
  /** Its text or images were cut to keep a page small. The `entry` operation gives it whole. */
  clipped?: true;
};

const RESULT_CHARS_MAX = 20_000;

export function entryViewOf({ agentId, seq, at, body }: Entry, { whole = false } = {}): EntryView {
  const entry = { agentId, seq, at, body };
  if (whole || body.kind !== "result") return entry;
  const { images, text, diff, ...rest } = body;
  if (!images && text.length <= RESULT_CHARS_MAX && (diff?.length ?? 0) <= RESULT_CHARS_MAX) return entry;
  return {
    ...entry,
    clipped: true,
    body: { ...rest, text: text.slice(0, RESULT_CHARS_MAX), diff: diff?.slice(0, RESULT_CHARS_MAX) },
  };
}
