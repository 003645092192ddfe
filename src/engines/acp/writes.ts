// Watching a worker's writes, so that its turn can be undone without what the user edited while it thought.
import type { Run } from "../../core/supervisor/engine.ts";
import type { Access } from "../../permissions/access.ts";
import type { WorkerCall } from "./calls.ts";
import { accessesOf } from "./permission.ts";
import type { Vendor } from "./vendors.ts";

/** A call that ends while an interval's last snapshot is being taken may have written into the next one too. */
const INTERVALS_AFTER_END = 2;

export class WorkerWrites implements AsyncDisposable {
  private readonly held = new AsyncDisposableStack();
  /**
   * The calls that have not asked, and so may have written at any moment before they were heard of, each with the
   * number of intervals in which it still counts.
   */
  private readonly unasked = new Map<WorkerCall, number>();
  private readonly allowed = new Map<WorkerCall, AsyncDisposableStack>();

  constructor(
    private readonly run: Run,
    private readonly vendor: Vendor,
  ) {}

  /** Before the program starts. One that is not known to ask first may write anything at any time. */
  async begin(command: string): Promise<void> {
    const { watchWrites } = this.run.callContext("launch");
    const seen = () => this.takeUnasked();
    this.held.use(
      await (this.vendor.mode ? watchWrites([], seen) : watchWrites([{ kind: "command", command, unsandboxed: true }])),
    );
  }

  hear(call: WorkerCall, hasAsked: boolean): void {
    if (hasAsked) this.unasked.delete(call);
    else this.unasked.set(call, Infinity);
  }

  /** Before the worker is told that the call may go ahead. */
  async allow(call: WorkerCall): Promise<void> {
    const accesses = call.ourTool || call.counterpart === "webfetch" ? [] : accessesOf(this.run, call);
    // A call of which something cannot be told may write anywhere.
    const unknown = accesses.filter(({ kind }) => kind === "use");
    const watch = await this.run.callContext(call.id).watchWrites(unknown.length > 0 ? unknown : accesses);
    if (this.held.disposed) return watch?.[Symbol.asyncDispose]();
    this.allowed.getOrInsertComputed(call, () => this.held.use(new AsyncDisposableStack())).use(watch);
  }

  async finish(call: WorkerCall): Promise<void> {
    if (this.unasked.has(call)) this.unasked.set(call, INTERVALS_AFTER_END);
    await this.allowed.get(call)?.disposeAsync();
    this.allowed.delete(call);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.held.disposeAsync();
  }

  private takeUnasked(): Access[] {
    const calls = [...this.unasked.keys()];
    for (const [call, left] of this.unasked) {
      if (left > 1) this.unasked.set(call, left - 1);
      else this.unasked.delete(call);
    }
    return calls.filter((call) => this.mayWrite(call)).flatMap((call) => accessesOf(this.run, call));
  }

  private mayWrite({ counterpart, name }: WorkerCall): boolean {
    return (
      counterpart === "edit" || (counterpart === "bash" && !this.vendor.confinesCommands) || name.startsWith("mcp__")
    );
  }
}
