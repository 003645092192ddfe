// Acts on a busy child, given evidence that is fresh, and says what came of it.

import { sleep, systemClock } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import { firstOf, oneLine } from "../base/text.ts";
import { blocksParent, rowOf } from "./derive.ts";
import type { Evidence, Session } from "./evidence.ts";
import type { ServerEvidence } from "./server-evidence.ts";

const STOP_POLL_MS = 200;
const STOP_POLLS_MAX = 40;
const NAMES_MAX = 5;

export interface Steered {
  id: string;
  /** What happened, as sentences. */
  message: string;
  /** Those that a stop left busy: the child, if it is slow to end, and sub-agents below it. */
  stillBusy: string[];
}

/** The generations differ in what a stop does to the child's own sub-agents, so this looks and does not assume. */
export async function stopChild(id: string, evidence: ServerEvidence): Promise<Steered> {
  const { child } = busyChild(id, evidence);
  const below = descendantsOf(child, evidence).filter((each) => evidence.busy.get(each.id));
  await evidence.readAll(below.flatMap(({ parent }) => parent ?? []));
  const ending = new Set([id]);
  for (const each of below) if (ending.has(each.parent ?? "") && blocksParent(each, evidence)) ending.add(each.id);

  await evidence.server.stop(child);
  const busy = await busyOnceEnded(ending, [child, ...below], evidence);
  const [goingOn, ended] = [below.filter((each) => busy.has(each.id)), below.filter((each) => !busy.has(each.id))];
  const sentences = [
    busy.has(id) ? `Told OpenCode to stop ${namesOf([child])}, but it is still busy.` : `Stopped ${namesOf([child])}.`,
    ended.length > 0 && `Stopped with it: ${namesOf(ended)}.`,
    goingOn.length > 0 && `Still running below it: ${namesOf(goingOn)}. A result from there can wake it again.`,
    below.length === 0 && "No sub-agent of its own was running.",
  ];
  const stillBusy = [child, ...below].map((each) => each.id).filter((each) => busy.has(each));
  return { id, message: sentences.filter(Boolean).join(" "), stillBusy };
}

export async function sendToBackground(id: string, evidence: ServerEvidence): Promise<Steered> {
  const { child, parent } = busyChild(id, evidence);
  if (!evidence.offersBackground) {
    const next = "Start OpenCode 1 with OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=1.";
    throw new Refusal("opencode_no_background", `This server does not offer background sub-agents. ${next}`);
  }
  await evidence.readAll([parent.id]);
  if (!blocksParent(child, evidence)) {
    throw new Refusal("opencode_not_blocking", `The parent of ${id} is not waiting for it. Refresh the list.`);
  }
  const siblings = evidence.busySessions().filter((each) => each.parent === parent.id && each !== child);
  const moved = [child, ...siblings.filter((each) => blocksParent(each, evidence))];
  await evidence.server.background(parent);
  return { id, message: `Sent to the background: ${namesOf(moved)}.`, stillBusy: [] };
}

/** OpenCode 2 answers a stop before the turn has ended. */
async function busyOnceEnded(ending: Set<string>, watched: Session[], { server }: ServerEvidence) {
  const folders = new Set(watched.map(({ directory }) => directory));
  for (let polls = 1; ; polls++) {
    const busy = new Set((await Promise.all(Array.from(folders, (folder) => server.busy(folder)))).flat());
    if (busy.isDisjointFrom(ending) || polls === STOP_POLLS_MAX) return busy;
    await sleep(systemClock, STOP_POLL_MS);
  }
}

/** Each after its parent. */
function descendantsOf(top: Session, { sessions }: Evidence): Session[] {
  const children = Map.groupBy(sessions.values(), ({ parent }) => parent);
  const found = new Set([top]);
  for (const { id } of found) for (const child of children.get(id) ?? []) found.add(child);
  return [...found].slice(1);
}

function namesOf(sessions: Session[]): string {
  return firstOf(sessions, NAMES_MAX, ({ title, id }) => `“${oneLine(title) || id}”`);
}

function busyChild(id: string, evidence: Evidence): { child: Session; parent: Session } {
  const child = evidence.sessions.get(id);
  if (!child) throw new Refusal("opencode_no_such", `OpenCode lists no conversation ${oneLine(id)}. Refresh the list.`);
  const row = rowOf(child, evidence);
  const parent = evidence.sessions.get(row.parent ?? "");
  if (!parent) {
    throw new Refusal("opencode_not_child", `${id} is not a sub-agent of a known parent. Manage it in OpenCode.`);
  }
  if (!row.canStop) throw new Refusal("opencode_not_busy", `OpenCode does not list ${id} as busy. Refresh the list.`);
  return { child, parent };
}
