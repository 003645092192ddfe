// Calls a function in a thread, so that the daemon goes on meanwhile.
import { messageOf, Refusal } from "./refusal.ts";
import { packageRoot } from "./root.ts";
import type { WireError } from "./wire.ts";

declare const self: Worker;

type Answer<Output> = { output: Output } | { refusal: WireError } | { fault: { code?: string; message: string } };

export class Thread<Input, Output> implements Disposable {
  private readonly worker: Worker;
  /** Rejects the call that is under way, if any. */
  private fail: ((reason: unknown) => void) | undefined;
  private ending: Error | undefined;

  /** `source` is a file of this package that calls `answerCalls`. */
  constructor(source: string) {
    this.worker = new Worker(packageRoot(source), { smol: true });
    const end = (cause: string) => {
      this.ending ??= new Error(`The thread of ${source} ended: ${cause}`);
      this.fail?.(this.ending);
    };
    this.worker.addEventListener("error", ({ message }) => end(message));
    this.worker.addEventListener("close", () => end("it exited"));
  }

  /** One call at a time. It throws what the function threw, with its code, and also if the thread has ended. */
  async call(input: Input, signal?: AbortSignal): Promise<Output> {
    if (this.ending) throw this.ending;
    const { promise, resolve, reject } = Promise.withResolvers<Answer<Output>>();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.worker.onmessage = ({ data }) => resolve(data);
    this.fail = reject;
    this.worker.postMessage(input);
    const answer = await promise.finally(() => signal?.removeEventListener("abort", abort));
    if ("output" in answer) return answer.output;
    if ("refusal" in answer) throw new Refusal(answer.refusal.code, answer.refusal.message);
    throw Object.assign(new Error(answer.fault.message), { code: answer.fault.code });
  }

  [Symbol.dispose](): void {
    this.worker.terminate();
  }
}

/** The thread's side. `buffersOf` names the parts of an output that are handed over rather than copied. */
export function answerCalls<Input, Output>(
  work: (input: Input) => Promise<Output>,
  buffersOf: (output: Output) => Bun.Transferable[] = () => [],
): void {
  self.onmessage = async ({ data }: MessageEvent<Input>) => {
    try {
      const output = await work(data);
      self.postMessage({ output } satisfies Answer<Output>, buffersOf(output));
    } catch (error) {
      const { code } = error as { code?: string };
      const answer: Answer<Output> =
        error instanceof Refusal
          ? { refusal: { code: error.code, message: error.message } }
          : { fault: { code, message: messageOf(error) } };
      self.postMessage(answer);
    }
  };
}
