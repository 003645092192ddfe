import type { Clock } from "../../../base/clock.ts";
import { Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import type { Thread } from "./protocol.ts";

/** The thread keeps a shorter limit itself. This one is for work that QuickJS cannot interrupt. */
const ANSWER_MS_MAX = 30_000;

/** A thread of its own for one run of a script. It is asked one thing at a time. */
export class Interpreter implements Disposable {
  // A bundle has no file for a thread to start from, but the source always ships beside it.
  private readonly worker = new Worker(packageRoot("src/engines/workflow/script/thread.ts"), { smol: true });
  private answer = Promise.withResolvers<unknown>();
  private fault: Error | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    this.worker.onmessage = ({ data: { answer, failure } }) =>
      failure === undefined ? this.answer.resolve(answer) : this.answer.reject(new Refusal("script_failed", failure));
    this.worker.onerror = ({ message }) => this.end(new Error(`The script's thread failed: ${message}`));
    // An ending may come while nothing is asked. The next question then gets it from `fault`.
    this.answer.resolve(undefined);
    signal.addEventListener("abort", this.onAbort);
  }

  async ask<Method extends keyof Thread>(
    method: Method,
    input: Parameters<Thread[Method]>[0],
  ): Promise<Awaited<ReturnType<Thread[Method]>>> {
    this.signal.throwIfAborted();
    if (this.fault) throw this.fault;
    this.answer = Promise.withResolvers();
    const cancel = this.clock.after(ANSWER_MS_MAX, () => {
      const why = `The script or a schema was busy for ${ANSWER_MS_MAX / 1000} s. Simplify it, then resume.`;
      this.end(new Refusal("script_stuck", why));
    });
    this.worker.postMessage({ method, input });
    return (await this.answer.promise.finally(cancel)) as Awaited<ReturnType<Thread[Method]>>;
  }

  private readonly onAbort = () => this.end(this.signal.reason);

  private end(fault: Error): void {
    this.fault = fault;
    this.answer.reject(fault);
  }

  [Symbol.dispose](): void {
    this.signal.removeEventListener("abort", this.onAbort);
    this.worker.terminate();
  }
}
