// A workflow as rows for a panel: its journal joined with the agents of its steps. It runs in browsers too.
import { NO_USAGE, type Usage } from "../../base/message.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { AgentView, AnswerOf } from "../../client/api.ts";
import { spentByAll } from "./agents.ts";
import { badgeOf, detailOf, isBusy, PAUSED, type StatusBadge } from "./labels.ts";

/** Ask for it again whenever the workflow's own agent changes. */
export type WorkflowProgress = AnswerOf<"workflowProgress">;

type Step = WorkflowProgress["phases"][number]["steps"][number];

export interface StepRow extends Pick<Step, "key" | "label" | "status" | "reused"> {
  /** Undefined for a merge, a checkpoint or a step that has not started. */
  agent?: AgentView;
  /** The name is part of what `coppice workflow` prints with --json. */
  standing: StatusBadge;
  /** What it is doing, or why it failed. */
  detail: string;
  usage: Usage;
}

export interface Totals {
  counts: Record<Step["status"] | "total" | "reused", number>;
  /** The share of the steps called so far that have settled, from 0 to 1. The script may still call more. */
  fraction: number;
  /** Such as `12/40 done · 8 running · 1 failed`. */
  summary: string;
  usage: Usage;
  /** The part of the cost in `usage` whose price is known. */
  pricedUsd: number;
}

export interface PhaseRow extends Totals {
  title: string;
  steps: StepRow[];
}

export interface WorkflowPanel extends Totals, Pick<WorkflowProgress, "id" | "name" | "description" | "paused"> {
  /** The name is part of what `coppice workflow` prints with --json. */
  standing: StatusBadge;
  phases: PhaseRow[];
}

const BADGES: Record<Step["status"], StatusBadge> = {
  queued: { symbol: "·", label: "queued", tone: "plain" },
  running: { symbol: "●", label: "running", tone: "busy" },
  done: { symbol: "✓", label: "done", tone: "good" },
  failed: { symbol: "✗", label: "failed", tone: "bad" },
  stopped: { symbol: "■", label: "stopped", tone: "plain" },
};

function badgeOfStep({ kind, status }: Step, agent: AgentView | undefined): StatusBadge {
  if (status !== "running") return BADGES[status];
  if (kind === "checkpoint") return { symbol: "?", label: "needs input", tone: "attention" };
  return agent && isBusy(agent) ? badgeOf(agent) : BADGES.running;
}

function rowOf(step: Step, agent: AgentView | undefined): StepRow {
  const { key, label, status, reused, cause } = step;
  const standing = badgeOfStep(step, agent);
  const detail = cause ? oneLine(cause, 200) : (agent && detailOf(agent)) || (reused ? "reused" : "");
  return { key, label, status, reused, agent, standing, detail, usage: agent?.total ?? NO_USAGE };
}

function totalsOf(steps: StepRow[]): Totals {
  const counts = { total: steps.length, reused: 0, queued: 0, running: 0, done: 0, failed: 0, stopped: 0 };
  for (const { status, reused } of steps) {
    counts[status]++;
    counts.reused += Number(reused);
  }
  const others = (["reused", "running", "failed", "stopped"] as const).filter((word) => counts[word] > 0);
  const summary = [`${counts.done}/${counts.total} done`, ...others.map((word) => `${counts[word]} ${word}`)];
  const { total, pricedUsd } = spentByAll(steps.flatMap(({ agent }) => agent ?? []));
  return {
    counts,
    fraction: (counts.done + counts.failed + counts.stopped) / (counts.total || 1),
    summary: counts.total > 0 ? summary.join(" · ") : plural(0, "step"),
    usage: total,
    pricedUsd,
  };
}

/** `agents` are those of the workflow's tree. */
export function workflowPanel({ phases, ...about }: WorkflowProgress, agents: Iterable<AgentView>): WorkflowPanel {
  const byId = new Map<string | null, AgentView>(Array.from(agents, (agent) => [agent.id, agent]));
  const rows = phases.map(({ title, steps }) => {
    const stepRows = steps.map((step) => rowOf(step, byId.get(step.agent)));
    return { title: title ?? "Steps", steps: stepRows, ...totalsOf(stepRows) };
  });
  const totals = totalsOf(rows.flatMap(({ steps }) => steps));
  const self = byId.get(about.id);
  const pausing = totals.counts.running > 0 ? { ...PAUSED, label: "pausing" } : PAUSED;
  return {
    ...about,
    ...totals,
    // Its own total also has the steps that failed and were done again.
    ...(self && { usage: self.total, pricedUsd: self.pricedUsd }),
    standing: about.paused ? pausing : self ? badgeOf(self) : BADGES.running,
    phases: rows,
  };
}
