import type { KeyedRequest } from "./requests.ts";
import type { StepKind, WorkflowStep } from "./tables.ts";

/** A call whose ending the script has yet to be told: a settled step, or a call that was refused as it stood. */
export type Ready = { id: number; sequence: number } & ({ key: string } | { refusal: string });

/** How many of each kind run at once. For agents it is the workflow's own setting. */
const WIDTHS = { merge: 1, checkpoint: 8, workflow: 1 };

/**
 * Which steps start next, and which ending the script is told next: always the earliest in the journal among the calls
 * that it waits for. A step that has not settled will come after all that have, so a replay makes the same choices as
 * the first run did, and even a script that races its steps gives the same value.
 */
export class Schedule {
  /** The ids of the calls whose steps have not settled, by key. */
  private readonly open = new Map<string, number>();
  /** Earliest first. */
  private readonly ready: Ready[] = [];
  private readonly lanes = new Map<StepKind, { queued: KeyedRequest[]; running: Set<string> }>();
  /** Steps that the last daemon had begun. */
  private readonly cutOff: KeyedRequest[] = [];

  get isEmpty(): boolean {
    return this.open.size === 0 && this.ready.length === 0;
  }

  add(id: number, keyed: KeyedRequest, step: WorkflowStep): void {
    const { key, kind, status, sequence } = step;
    this.open.set(key, id);
    if (sequence !== null) this.settle(step);
    else if (status !== "running") this.laneOf(kind).queued.push(keyed);
    else {
      this.laneOf(kind).running.add(key);
      // Only an agent outlives the daemon. Anything else that was running is done again.
      if (kind !== "agent") this.cutOff.push(keyed);
    }
  }

  refuse(id: number, refusal: string): void {
    this.insert({ id, sequence: 0, refusal });
  }

  settle({ key, kind, sequence }: WorkflowStep): void {
    const id = this.open.get(key);
    if (id === undefined || sequence === null) return;
    this.open.delete(key);
    this.laneOf(kind).running.delete(key);
    this.insert({ id, sequence, key });
  }

  takeReady(): Ready | undefined {
    return this.ready.shift();
  }

  /** These go on even during a pause, which lets running steps finish. */
  takeCutOff(): KeyedRequest[] {
    return this.cutOff.splice(0);
  }

  /** The queued steps that there is now room for. They count as running from here on. */
  takeStartable(concurrency: number): KeyedRequest[] {
    return [...this.lanes].flatMap(([kind, { queued, running }]) => {
      const starting = queued.splice(0, Math.max(0, (kind === "agent" ? concurrency : WIDTHS[kind]) - running.size));
      for (const { key } of starting) running.add(key);
      return starting;
    });
  }

  private insert(ready: Ready): void {
    this.ready.splice(this.ready.findLastIndex(({ sequence }) => sequence <= ready.sequence) + 1, 0, ready);
  }

  private laneOf(kind: StepKind) {
    return this.lanes.getOrInsertComputed(kind, () => ({ queued: [], running: new Set() }));
  }
}
