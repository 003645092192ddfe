// How an agent is named and described to a person, the same in every front. It runs in browsers too.
import { formatUsd } from "../../base/format.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { AgentView, AnswerOf, Sender, State } from "../../client/api.ts";

/** What a front colours by. */
export type Tone = "busy" | "attention" | "good" | "bad" | "plain";

export interface StatusBadge {
  symbol: string;
  /** Never blank: the state, or for a finished child its verdict or "no report". */
  label: string;
  tone: Tone;
}

const STATES: Record<State, StatusBadge> = {
  starting: { symbol: "◌", label: "starting", tone: "busy" },
  running: { symbol: "●", label: "running", tone: "busy" },
  waiting: { symbol: "◔", label: "waiting", tone: "busy" },
  needs_input: { symbol: "?", label: "needs input", tone: "attention" },
  stopping: { symbol: "■", label: "stopping", tone: "busy" },
  stopped: { symbol: "■", label: "stopped", tone: "plain" },
  interrupted: { symbol: "!", label: "interrupted", tone: "attention" },
  closed: { symbol: "·", label: "closed", tone: "plain" },
  idle: { symbol: "○", label: "idle", tone: "plain" },
};

export const PAUSED: StatusBadge = { symbol: "‖", label: "paused", tone: "attention" };

export function badgeOf({ state, status, verdict, parent, traits, paused, resumable }: AgentView): StatusBadge {
  if (paused && state !== "needs_input") return PAUSED;
  if (state !== "idle" || status === null) return STATES[state];
  if (status === "failed") return { symbol: "✗", label: "failed", tone: "bad" };
  if (status === "stopped") return STATES.stopped;
  if (verdict === "FAIL") return { symbol: "✗", label: verdict, tone: "bad" };
  if (verdict === "INCONCLUSIVE") return { symbol: "~", label: verdict, tone: "attention" };
  if (verdict) return { symbol: "✓", label: verdict, tone: "good" };
  if (resumable) return { symbol: "~", label: "steps failed", tone: "attention" };
  return parent === null || !traits.converses
    ? { symbol: "✓", label: "done", tone: "good" }
    : { symbol: "○", label: "no report", tone: "plain" };
}

export type TreeSummary = AnswerOf<"trees">[number];

/** A tree is no better off than the agents in it, whatever its root says. */
export function badgeOfTree({ root, busy, needsInput, failed, unmerged }: TreeSummary): StatusBadge {
  if (needsInput > 0) return STATES.needs_input;
  if (busy > 0 && !isBusy(root)) return STATES.running;
  const own = badgeOf(root);
  const left = [failed > 0 && `${failed} failed`, unmerged > 0 && `${unmerged} unmerged`].filter(Boolean);
  if (busy > 0 || left.length === 0 || own.tone === "bad") return own;
  return {
    symbol: "!",
    label: (root.status === "completed" ? left : [own.label, ...left]).join(", "),
    tone: "attention",
  };
}

export function nameOf({ name, title }: Omit<Sender, "id">): string {
  return oneLine(name && name !== title ? `${name}: ${title}` : title);
}

export function isBusy(agent: Pick<AgentView, "busySince">): boolean {
  return agent.busySince !== null;
}

/** An agent as it was last seen. `lostAt` is when the daemon was lost, after which it is not known to have run. */
export type SeenAgent = AgentView & { lostAt?: number };

export function elapsedMs({ busyMs, busySince, lostAt }: SeenAgent, now: number): number {
  return busyMs + (busySince === null ? 0 : Math.max(0, (lostAt ?? now) - busySince));
}

/** Its own cost and that of all below it. */
export function costOf({ total, pricedUsd }: Pick<AgentView, "total" | "pricedUsd">): string {
  return formatUsd(total.usd, pricedUsd);
}

/** What will become of mail that it has not read. */
export function whenRead(agent: AgentView): string {
  const { state, traits, resumable } = agent;
  if (resumable) return "It reads this if it is resumed.";
  if (!traits.supervised) return "It reads this when its own program next asks for mail.";
  if (state === "needs_input") return "It reads this once its request is answered.";
  return isBusy(agent) ? "It reads this at its next step." : "It reads this when it next runs.";
}

/** What it is doing, or what is left to do about it. */
export function activityOf({ activity, workspace, state, paused }: AgentView): string {
  if (activity && !paused && state !== "needs_input") return oneLine(activity, 200);
  return workspace.unmerged > 0 ? `${plural(workspace.unmerged, "file")} unmerged` : "";
}

/** For a list: where it works, unless that is here, and then its activity. */
export function detailOf(agent: AgentView): string {
  const activity = activityOf(agent);
  if (!agent.host || activity.startsWith(`waiting for ${agent.host}:`)) return activity;
  return activity ? `on ${agent.host} · ${activity}` : `on ${agent.host}`;
}

export type AgentAction =
  | "send"
  | "interrupt"
  | "pause"
  | "stop"
  | "close"
  | "resume"
  | "diff"
  | "merge"
  | "pr"
  | "dismiss"
  | "bringBack"
  | "path"
  | "shell";

/** Only what can work in the agent's state. */
export function actionsOf(agent: AgentView): AgentAction[] {
  const { state, traits, workspace, hidden, parent } = agent;
  const busy = isBusy(agent);
  const { converses, supervised } = traits;
  const can: Record<AgentAction, boolean> = {
    send: converses && state !== "closed",
    interrupt: converses && busy && state !== "waiting" && state !== "stopping",
    pause: agent.paused === false && busy && state !== "stopping",
    stop: busy && state !== "stopping",
    resume: agent.resumable && supervised,
    diff: workspace.kind === "worktree" && (busy || workspace.unmerged > 0),
    merge: workspace.unmerged > 0 && !busy,
    pr: workspace.unmerged > 0 && !busy,
    close: state !== "closed",
    path: workspace.kind === "worktree",
    shell: workspace.kind === "worktree",
    dismiss: !hidden && !busy && parent !== null,
    bringBack: hidden,
  };
  return (Object.keys(can) as AgentAction[]).filter((action) => can[action]);
}
