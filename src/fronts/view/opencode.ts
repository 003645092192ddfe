// How the conversations of an OpenCode server are described to a person.
import { formatUsd } from "../../base/format.ts";
import { plural } from "../../base/text.ts";
import type { WatchRow } from "../../watch/derive.ts";
import type { Depth } from "../../watch/watch.ts";
import { treeRows } from "./agents.ts";
import type { StatusBadge } from "./labels.ts";

const BADGES: Record<WatchRow["state"] | NonNullable<WatchRow["waitsFor"]>, StatusBadge> = {
  running: { symbol: "●", label: "running", tone: "busy" },
  permission: { symbol: "?", label: "needs permission", tone: "attention" },
  question: { symbol: "?", label: "needs an answer", tone: "attention" },
  retry: { symbol: "◔", label: "retrying", tone: "attention" },
  idle: { symbol: "○", label: "idle", tone: "plain" },
  completed: { symbol: "✓", label: "completed", tone: "good" },
  failed: { symbol: "✗", label: "failed", tone: "bad" },
  cancelled: { symbol: "■", label: "cancelled", tone: "plain" },
  interrupted: { symbol: "!", label: "interrupted", tone: "attention" },
  unknown: { symbol: "?", label: "unknown", tone: "attention" },
};

export function badgeOfRow({ state, waitsFor }: Pick<WatchRow, "state" | "waitsFor">): StatusBadge {
  return BADGES[waitsFor ?? state];
}

/** A conversation with all that is below it. */
export interface Branch extends WatchRow {
  children: Branch[];
  /** Counts of the sub-agents at every level below. Those that are `asking` are also `running`. */
  below: { all: number; running: number; asking: number };
  /** Of it and all below. Unless `isWhole`, some cost is unknown or some sub-agent is not listed. */
  total: { usd: number; isWhole: boolean };
  /** Every sub-agent below it is listed. */
  isWhole: boolean;
}

/** By id. Roots, and the children of each, keep the order given. */
export function branchesOf(rows: WatchRow[]): Map<string, Branch> {
  const branches = new Map<string, Branch>();
  for (const { agent: row } of treeRows(rows)) {
    const total = { usd: row.usd ?? 0, isWhole: row.usd !== null && row.hasAllChildren };
    const branch = {
      ...row,
      children: [],
      below: { all: 0, running: 0, asking: 0 },
      total,
      isWhole: row.hasAllChildren,
    };
    branches.set(row.id, branch);
    branches.get(row.parent ?? "")?.children.push(branch);
  }
  for (const child of [...branches.values()].reverse()) {
    const parent = branches.get(child.parent ?? "");
    if (!parent) continue;
    parent.below.all += child.below.all + 1;
    parent.below.running += child.below.running + Number(child.state === "running");
    parent.below.asking += child.below.asking + Number(child.waitsFor !== null && child.waitsFor !== "retry");
    parent.total = { usd: parent.total.usd + child.total.usd, isWhole: parent.total.isWhole && child.total.isWhole };
    parent.isWhole &&= child.isWhole;
  }
  return branches;
}

export function hasWork({ state, below }: Branch): boolean {
  return state === "running" || below.running > 0;
}

/** For instance `3 sub-agents`, `2 running`, `1 needs input`. Counts of nothing are left out. */
export function countsOf({ below: { all, running, asking }, isWhole }: Branch): string[] {
  const counts = [
    all > 0 && `${isWhole ? "" : "at least "}${plural(all, "sub-agent")}`,
    running > 0 && `${running} running`,
    asking > 0 && `${asking} ${asking === 1 ? "needs" : "need"} input`,
  ];
  return counts.flatMap((count) => count || []);
}

/** What it and all below it cost. */
export function totalOf({ total: { usd, isWhole } }: Branch): string {
  return formatUsd(isWhole ? usd : null, usd);
}

export function describeDepth({ levels, isDefault }: Depth): string {
  return `subagent_depth ${levels}${isDefault ? " (default)" : ""}`;
}
