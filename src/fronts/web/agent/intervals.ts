// A tree's events as stretches of activity on a scale that skips the times when nothing ran.
import type { AnswerOf, State } from "../../../client/api.ts";

type Events = AnswerOf<"timeline">;

/** A longer pause is drawn as if it had taken this share of the busy time. */
const PAUSE_SHARE_MAX = 0.05;
const QUIET: State[] = ["idle", "stopped", "interrupted", "closed"];

interface StateInterval {
  agentId: string;
  state: State;
  from: number;
  to: number;
}

/** No interval covers a time when no daemon ran. */
export function intervalsOf(events: Events, now: number): StateInterval[] {
  const intervals: StateInterval[] = [];
  const open = new Map<string, StateInterval>();
  const change = (agentId: string, state: State, { endAt, at }: { endAt: number; at: number }) => {
    const last = open.get(agentId);
    if (last) last.to = endAt;
    open.delete(agentId);
    if (QUIET.includes(state)) return;
    const interval = { agentId, state, from: at, to: Math.max(at, now) };
    open.set(agentId, interval);
    intervals.push(interval);
  };
  let lastAt = 0;
  for (const { agentId, at, body } of events) {
    if (body.type === "state") change(agentId, body.state, { endAt: at, at });
    if (body.type === "restart") {
      const endAt = Math.max(body.aliveAt, lastAt);
      for (const each of [...open.values()]) change(each.agentId, each.state, { endAt, at });
    }
    lastAt = at;
  }
  return intervals;
}

interface Scale {
  /** How far along the chart a time lies, from 0 to 100. */
  percentAt(at: number): number;
  /** The reverse. */
  timeAt(percent: number): number;
  /** The pauses that were shortened. */
  pauses: { from: number; to: number }[];
}

/** Reads a rising line through `points` at `x`. */
function interpolate(points: [number, number][], x: number): number {
  const index = points.findLastIndex(([from]) => from <= x);
  const [x0, y0] = points[Math.max(0, index)] ?? [0, 0];
  const [x1, y1] = points[index + 1] ?? [x0, y0];
  return x1 > x0 ? y0 + ((x - x0) / (x1 - x0)) * (y1 - y0) : y0;
}

/** `intervals` are in order of their start. */
export function scaleOf(intervals: StateInterval[]): Scale {
  const busy: { from: number; to: number }[] = [];
  for (const { from, to } of intervals) {
    const last = busy.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else busy.push({ from, to: Math.max(to, from + 1) });
  }
  const pauseMsMax = busy.reduce((sum, { from, to }) => sum + to - from, 0) * PAUSE_SHARE_MAX;
  const pauses: Scale["pauses"] = [];
  const points: [at: number, length: number][] = [];
  let length = 0;
  for (const { from, to } of busy) {
    const lastAt = points.at(-1)?.[0] ?? from;
    if (from - lastAt > pauseMsMax) pauses.push({ from: lastAt, to: from });
    length += Math.min(from - lastAt, pauseMsMax);
    points.push([from, length], [to, length + to - from]);
    length += to - from;
  }
  const inverse = points.map(([at, along]): [number, number] => [along, at]);
  return {
    percentAt: (at) => (interpolate(points, at) / (length || 1)) * 100,
    timeAt: (percent) => interpolate(inverse, (percent / 100) * length),
    pauses,
  };
}
