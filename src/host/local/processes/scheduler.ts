// Shares the processors between commands: when one may start, and how much of its timeout it has used.
import type { Clock } from "../../../base/clock.ts";
import type { CommandRequest, Exit } from "../../commands.ts";
import type { Usage } from "./usage.ts";

const SAMPLE_MS = 500;
/** While commands are queued, so that one that turns out to wait soon gives up its slot. */
const QUEUED_SAMPLE_MS = 100;
/** A command keeps its slot only this long, so that a long build holds up nobody. */
const SLOT_MS_MAX = 10_000;
const QUEUED_MS_MAX = 60_000;
/** However little of a processor a command gets, this share of the time counts, so that every timeout comes. */
const COUNTED_SHARE_MIN = 1 / 50;

export interface Machine {
  clock: Clock;
  /** How many commands may use the processors before the next one waits. */
  slots: number;
  readUsage(leaders: number[]): Promise<Map<number, Usage>>;
  /** Called when a command starts, with only its leader, and again with each reading. */
  giveWay(leader: number, pids: number[]): void;
}

/** Starts the command, and tells `onStart` the leader of its process group. */
export type Start<Result> = (signal: AbortSignal, onStart: (leader: number) => void) => Promise<Result>;

interface Running {
  leader?: number;
  startedAt: number;
  sampledAt: number;
  cpuMs: number;
  /** What is left of its timeout, as of `sampledAt`. */
  leftMs: number;
  holdsSlot: boolean;
  cut: AbortController;
}

export class Scheduler {
  private readonly running = new Set<Running>();
  private readonly queue = new Set<() => void>();
  private next: { at: number; cancel(): void } | undefined;
  private isSampling = false;

  constructor(private readonly machine: Machine) {}

  /** `onQueued` is told when the command begins to wait for its turn, and when that is over. */
  async run<Result extends Exit>(
    { timeoutMs = Infinity, takesTurns = false }: Pick<CommandRequest, "timeoutMs" | "takesTurns">,
    signal: AbortSignal,
    start: Start<Result>,
    onQueued?: (isQueued: boolean) => void,
  ): Promise<Result> {
    const mustWait = takesTurns && !signal.aborted && !this.hasSlot();
    const enter = () => this.enter(timeoutMs, takesTurns);
    const command = mustWait ? await this.waitForTurn(enter, signal, onQueued) : enter();
    try {
      const result = await start(AbortSignal.any([signal, command.cut.signal]), (leader) => {
        command.leader = leader;
        this.machine.giveWay(leader, [leader]);
      });
      return command.cut.signal.aborted && result.exitCode === null ? { ...result, timedOut: true } : result;
    } finally {
      this.running.delete(command);
      this.advance();
    }
  }

  private enter(leftMs: number, holdsSlot: boolean): Running {
    const at = this.machine.clock.awake();
    const command = { startedAt: at, sampledAt: at, cpuMs: 0, leftMs, holdsSlot, cut: new AbortController() };
    this.running.add(command);
    this.plan();
    return command;
  }

  /** An abort ends the wait too, and the command then finds that it may not start. */
  private waitForTurn(enter: () => Running, signal: AbortSignal, onQueued?: (isQueued: boolean) => void) {
    return new Promise<Running>((resolve) => {
      const admit = () => {
        this.queue.delete(admit);
        cancel();
        signal.removeEventListener("abort", admit);
        onQueued?.(false);
        resolve(enter());
      };
      const cancel = this.machine.clock.after(QUEUED_MS_MAX, admit);
      signal.addEventListener("abort", admit);
      this.queue.add(admit);
      onQueued?.(true);
      this.plan();
    });
  }

  private hasSlot(): boolean {
    return [...this.running].filter(({ holdsSlot }) => holdsSlot).length < this.machine.slots;
  }

  private advance(): void {
    for (const admit of this.queue) if (this.hasSlot()) admit();
    this.plan();
  }

  /** Sets the one timer for the next reading: at the usual interval, or sooner if a timeout may fall due. */
  private plan(): void {
    if (this.isSampling) return;
    const { clock } = this.machine;
    const now = clock.awake();
    const interval = this.queue.size > 0 ? QUEUED_SAMPLE_MS : SAMPLE_MS;
    const watched = [...this.running].filter((command) => this.isWatched(command));
    const dues = watched.map(({ sampledAt, leftMs }) => sampledAt + Math.min(interval, Math.max(leftMs, 50)));
    const at = Math.min(...dues);
    if (this.next && this.next.at <= at && watched.length > 0) return;
    this.next?.cancel();
    this.next =
      watched.length > 0 ? { at, cancel: clock.after(Math.max(0, at - now), () => void this.sample()) } : undefined;
  }

  /** A service has no timeout, and is left alone once it has started up. */
  private isWatched({ leftMs, sampledAt, startedAt, cut }: Running): boolean {
    return !cut.signal.aborted && (leftMs < Infinity || sampledAt - startedAt < SLOT_MS_MAX);
  }

  private async sample(): Promise<void> {
    const { clock, readUsage, giveWay } = this.machine;
    this.next = undefined;
    this.isSampling = true;
    const commands = [...this.running].filter((command) => this.isWatched(command));
    // With no reading, as when too many files are open, all the time counts.
    const [reading] = await Promise.allSettled([readUsage(commands.flatMap(({ leader }) => leader ?? []))]);
    for (const command of commands) {
      const { leader } = command;
      const usage = leader !== undefined && reading.status === "fulfilled" ? reading.value.get(leader) : undefined;
      if (leader !== undefined && usage && this.running.has(command)) giveWay(leader, usage.pids);
      charge(command, usage, clock.awake());
    }
    this.isSampling = false;
    this.advance();
  }
}

/** A command that wants a processor is charged only for the time that it had one. One that waits is charged in full. */
function charge(command: Running, usage: Usage | undefined, at: number): void {
  const passedMs = at - command.sampledAt;
  const ranMs = usage?.isRunnable ? usage.cpuMs - command.cpuMs : passedMs;
  command.leftMs -= Math.min(passedMs, Math.max(ranMs, passedMs * COUNTED_SHARE_MIN));
  command.sampledAt = at;
  command.cpuMs = usage?.cpuMs ?? command.cpuMs;
  command.holdsSlot &&= (usage?.isRunnable ?? true) && at - command.startedAt < SLOT_MS_MAX;
  if (command.leftMs <= 0) {
    command.holdsSlot = false;
    command.cut.abort();
  }
}
