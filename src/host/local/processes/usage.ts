// How much of the processors each command has had, and whether it wants more.
import { numbersInProc, readProc, statFieldsOf } from "./proc.ts";

/** Linux reports times in hundredths of a second, whatever its own tick. */
const TICK_MS = 10;

export interface Usage {
  /** Of all its processes, with the children that they have waited for. */
  cpuMs: number;
  /** One of its threads is on a processor, or is waiting for one. */
  isRunnable: boolean;
  pids: number[];
}

interface Sample {
  pid: number;
  parent: number;
  group: number;
  cpuMs: number;
  isRunnable: boolean;
  threads: number;
}

/** For each leader, the usage of its process group and of all that descends from that. */
export async function readUsage(leaders: number[]): Promise<Map<number, Usage>> {
  const all = await (process.platform === "linux" ? sampleProc() : samplePs());
  const children = Map.groupBy(all, ({ parent }) => parent);
  const usageOf = async (leader: number): Promise<[number, Usage]> => {
    const family = new Set(all.filter(({ group }) => group === leader));
    for (const { pid } of family) for (const child of children.get(pid) ?? []) family.add(child);
    const members = [...family];
    const cpuMs = members.reduce((sum, member) => sum + member.cpuMs, 0);
    const isRunnable =
      members.some((member) => member.isRunnable) || (await Promise.all(members.map(hasRunnableThread))).includes(true);
    return [leader, { cpuMs, isRunnable, pids: members.map(({ pid }) => pid) }];
  };
  return new Map(await Promise.all(leaders.map(usageOf)));
}

async function sampleProc(): Promise<Sample[]> {
  const samples = await Promise.all((await numbersInProc()).map((pid) => sampleOf(pid, "stat")));
  return samples.filter((sample) => sample !== undefined);
}

async function sampleOf(pid: string, file: string): Promise<Sample | undefined> {
  const stat = await readProc(pid, file);
  if (!stat) return undefined;
  const [state, parent, group, ...rest] = statFieldsOf(stat);
  const ticks = rest.slice(8, 12).reduce((sum, field) => sum + Number(field), 0);
  const ids = { pid: Number(pid), parent: Number(parent), group: Number(group) };
  return { ...ids, cpuMs: ticks * TICK_MS, isRunnable: state === "R", threads: Number(rest[14]) };
}

/** On Linux a process's state is that of its first thread, which in Go or Java mostly waits. */
async function hasRunnableThread({ pid, threads }: Sample): Promise<boolean> {
  if (threads <= 1) return false;
  const ids = await numbersInProc(`${pid}/task`);
  const samples = await Promise.all(ids.map((id) => sampleOf(String(pid), `task/${id}/stat`)));
  return samples.some((sample) => sample?.isRunnable);
}

async function samplePs(): Promise<Sample[]> {
  const ps = Bun.spawn(["/bin/ps", "-xS", "-o", "pid=,ppid=,pgid=,stat=,time="], { env: {}, stderr: "ignore" });
  return (await ps.stdout.text()).split("\n").flatMap((line) => {
    const [pid, parent, group, state, time] = line.trim().split(/\s+/);
    if (!state || !time) return [];
    const seconds = time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
    const ids = { pid: Number(pid), parent: Number(parent), group: Number(group) };
    return [{ ...ids, cpuMs: seconds * 1000, isRunnable: state.startsWith("R"), threads: 1 }];
  });
}
