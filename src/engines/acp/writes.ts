// Watching a worker's writes, so that its turn can be undone without what the user edited while it thought.
import type { Run } from "../../core/supervisor/engine.ts";
import type { WorkerCall } from "./calls.ts";
import { accessesOf } from "./permission.ts";
import type { Vendor } from "./vendors.ts";

export class WorkerWrites implements AsyncDisposable {
  private readonly held = new AsyncDisposableStack();
  /** The calls that have not asked, and so may have written at any moment before they were heard of. */
  private readonly unasked = new Set<WorkerCall>();
  private readonly allowed = new Map<WorkerCall, AsyncDisposableStack>();

  constructor(
    private readonly run: Run,
    private readonly vendor: Vendor,
  ) {}

  /** Before the program starts. One that is not known to ask first may write anything at any time. */
  async begin(command: string): Promise<void> {
    const { watchWrites } = this.run.callContext("launch");
    const seen = () =>
      [...this.unasked].filter((call) => this.mayWrite(call)).flatMap((call) => accessesOf(this.run, call));
    this.held.use(
      await (this.vendor.mode ? watchWrites([], seen) : watchWrites([{ kind: "command", command, unsandboxed: true }])),
    );
  }

  hear(call: WorkerCall, hasAsked: boolean): void {
    if (hasAsked) this.unasked.delete(call);
    else this.unasked.add(call);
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
    await this.allowed.get(call)?.disposeAsync();
    this.allowed.delete(call);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.held.disposeAsync();
  }

  private mayWrite({ counterpart, name }: WorkerCall): boolean {
    return (
      counterpart === "edit" || (counterpart === "bash" && !this.vendor.confinesCommands) || name.startsWith("mcp__")
    );
  }
}
