// How an agent is named and described to a person, the same in every front. It runs in browsers too.
import { oneLine, plural } from "../../base/text.ts";
import type { AgentView, Sender, State } from "../../client/api.ts";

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

export function badgeOf({
  state,
  status,
  verdict,
  parent,
  traits,
}: Pick<AgentView, "state" | "status" | "verdict" | "parent" | "traits">): StatusBadge {
  if (state !== "idle" || status === null) return STATES[state];
  if (status === "failed") return { symbol: "✗", label: "failed", tone: "bad" };
  if (status === "stopped") return STATES.stopped;
  if (verdict === "FAIL") return { symbol: "✗", label: verdict, tone: "bad" };
  if (verdict === "INCONCLUSIVE") return { symbol: "~", label: verdict, tone: "attention" };
  if (verdict) return { symbol: "✓", label: verdict, tone: "good" };
  return parent === null || !traits.converses
    ? { symbol: "✓", label: "done", tone: "good" }
    : { symbol: "○", label: "no report", tone: "plain" };
}

export function nameOf({ name, title }: Omit<Sender, "id">): string {
  return oneLine(name && name !== title ? `${name}: ${title}` : title);
}

export function isBusy(agent: Pick<AgentView, "busySince">): boolean {
  return agent.busySince !== null;
}

export function elapsedMs({ busyMs, busySince }: AgentView, now: number): number {
  return busyMs + (busySince === null ? 0 : Math.max(0, now - busySince));
}

/** What it is doing, or what is left to do about it. */
export function detailOf({ activity, workspace, state }: AgentView): string {
  if (activity && state !== "needs_input") return oneLine(activity, 200);
  return workspace.unmerged > 0 ? `${plural(workspace.unmerged, "file")} unmerged` : "";
}

export type AgentAction =
  "send" | "interrupt" | "stop" | "close" | "resume" | "diff" | "merge" | "dismiss" | "bringBack";

/** Only what can work in the agent's state. */
export function actionsOf(agent: AgentView): AgentAction[] {
  const { state, traits, workspace, hidden, parent } = agent;
  const busy = isBusy(agent);
  const { converses, supervised } = traits;
  const can: Record<AgentAction, boolean> = {
    send: converses && state !== "closed",
    interrupt: converses && busy && state !== "waiting" && state !== "stopping",
    stop: busy && state !== "stopping",
    resume: agent.resumable && supervised,
    diff: workspace.kind === "worktree" && (busy || workspace.unmerged > 0),
    merge: workspace.unmerged > 0 && !busy,
    close: state !== "closed",
    dismiss: !hidden && !busy && parent !== null,
    bringBack: hidden,
  };
  return (Object.keys(can) as AgentAction[]).filter((action) => can[action]);
}
