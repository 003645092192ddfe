import { NO_USAGE, type Part } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { OpenCall } from "../../core/store/calls.ts";
import type { Tx } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { finishCall, recordReply } from "../../core/tree/calls.ts";
import { logLine } from "../../core/tree/log.ts";
import { hideSecretsInOutput } from "../../permissions/secret-values.ts";
import type { WorkerCall } from "./calls.ts";

const REPLY_CHARS_MAX = 8_000_000;
const LOG_CHARS_MAX = 1000;

/** Writes a turn to the transcript in the order in which it happened. */
export class Recorder {
  /** Rejects with the first write that fails. */
  readonly failure: Promise<never>;
  readonly fail: (error: unknown) => void;
  private queue: Promise<unknown> = Promise.resolve();
  private parts: Extract<Part, { text: string }>[] = [];
  private chars = 0;
  private messageId: string | null | undefined;
  private readonly stages = new WeakMap<WorkerCall, OpenCall["state"]>();

  constructor(
    private readonly run: Run,
    /** The agents that the worker's calls to Coppice have started or acted on. */
    private readonly subjects: ReadonlySet<string>,
  ) {
    const { promise, reject } = Promise.withResolvers<never>();
    [this.failure, this.fail] = [promise, reject];
  }

  /** What the worker has said since its last call. */
  get text(): string {
    return this.parts
      .flatMap((part) => (part.kind === "text" ? part.text : []))
      .join("\n\n")
      .trim();
  }

  /** Does `write` after all before it. */
  enqueue(write: () => Promise<unknown>): void {
    this.queue = this.queue.then(write);
    this.queue.catch(this.fail);
  }

  async written(): Promise<void> {
    await this.queue;
  }

  say(kind: "text" | "reasoning", text: string, messageId?: string | null): void {
    this.chars += text.length;
    if (this.chars > REPLY_CHARS_MAX) {
      this.fail(new Refusal("too_long", `It said over ${REPLY_CHARS_MAX} characters in one reply. Resume to go on.`));
      return;
    }
    const last = this.parts.at(-1);
    if (last?.kind === kind && messageId === this.messageId) last.text += text;
    else this.parts.push({ kind, text });
    this.messageId = messageId;
    this.run.draft(kind, text);
  }

  log(text: string): void {
    this.enqueue(() => this.run.transact((tx, { id }) => logLine(tx, id, oneLine(text, LOG_CHARS_MAX))));
  }

  /** Stores what has been said, with the call. Safe to repeat. */
  open(call: WorkerCall): void {
    if (this.stages.has(call)) return;
    this.stages.set(call, "planned");
    const store = this.take([call.toCall()]);
    this.enqueue(() => this.run.transact(store));
  }

  /** As `open`, for a call that may be having its effect. A stop can then no longer say that it did not run. */
  start(call: WorkerCall): void {
    if (this.stages.get(call) === "started") return;
    const store = this.stages.has(call) ? undefined : this.take([call.toCall()]);
    this.stages.set(call, "started");
    this.enqueue(() =>
      this.run.transact((tx, { id }) => {
        store?.(tx);
        tx.calls.markStarted(id, call.toCall().id);
      }),
    );
  }

  /** A call that was refused gets the `refusal` as its result, and counts as no command. */
  finish(call: WorkerCall, refusal?: string): void {
    if (refusal) this.open(call);
    else this.start(call);
    this.enqueue(async () => {
      const told = await hideSecretsInOutput(await call.toResult(), [], this.run.callContext(call.id));
      const result = { ...told, ...(refusal && { text: refusal, isError: true, exitCode: undefined }) };
      // ACP does not tie a call to its MCP request, so a result is matched to an agent by the id in it.
      const agentId = call.ourTool && result.text.match(/\w+/g)?.find((word) => this.subjects.has(word));
      await this.run.transact((tx, agent) =>
        finishCall(
          tx,
          agent,
          { ...result, ...(agentId && { agentId }) },
          { input: call.toCall().input, edits: call.edits },
        ),
      );
    });
  }

  /** Takes what has been said, and returns the change that stores it. */
  take(calls: Part[] = []): (tx: Tx) => void {
    const { run } = this;
    const parts = [...this.parts, ...calls];
    [this.parts, this.chars] = [[], 0];
    run.clearDraft();
    // Cost comes by the turn, not by the reply.
    const reply = { kind: "reply", model: run.agent().model, parts, usage: NO_USAGE } as const;
    return (tx) => void (parts.length > 0 && recordReply(tx, run.agentId, reply));
  }
}
