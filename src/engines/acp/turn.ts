import type {
  ContentBlock,
  PromptResponse,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  StopReason,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { summarizeCall } from "../../base/calls.ts";
import { type Clock, sleep, within } from "../../base/clock.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import type { Unread } from "../../core/store/mail.ts";
import type { Tx } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { isRevoked } from "../../core/supervisor/leases.ts";
import { tallyDenial } from "../../core/tree/denials.ts";
import { admitStep } from "../../core/tree/runs.ts";
import { WorkerCall } from "./calls.ts";
import { Meter } from "./meter.ts";
import { breachBy, permit } from "./permission.ts";
import { Recorder } from "./recorder.ts";
import { reviewResult } from "./review.ts";
import { settlePrompt } from "./rules.ts";
import type { Session } from "./session.ts";
import { CANCELLED, type Listener } from "./worker.ts";
import type { WorkerWrites } from "./writes.ts";

/** Above the longest build or test run, during which a worker may say nothing. */
const SILENCE_MS_MAX = 30 * 60_000;
const CANCEL_MS_MAX = 2000;
const INPUT_MS_MAX = 2000;

export interface TurnEnd {
  stopReason: StopReason;
  /** What it said after its last call. */
  text: string;
  /** Stores that. */
  store(tx: Tx): void;
  /** It said or did anything at all. */
  isHeard: boolean;
  /** A call of its went through. */
  progressed: boolean;
  /** It was cancelled between two steps, so that it can be given mail. */
  wasCut: boolean;
  /** Each call that was refused, and why. */
  refusals: string[];
}

interface Tracked {
  call: WorkerCall;
  /** Aborts once the worker has said what the call is. */
  described: AbortController;
  /** Set once it has asked. */
  allowed?: Set<string>;
  refusal?: string;
}

/** One prompt, and all that the worker does until it answers. */
export class PromptTurn implements Listener {
  private readonly recorder: Recorder;
  private readonly meter: Meter;
  private readonly open = new Map<string, Tracked>();
  private readonly finished = new Set<string>();
  private readonly refusals: string[] = [];
  private isHeard = false;
  private progressed = false;
  private wasCut = false;

  constructor(
    private readonly run: Run,
    private readonly session: Session,
    private readonly clock: Clock,
    private readonly writes: WorkerWrites,
    subjects: ReadonlySet<string>,
  ) {
    this.recorder = new Recorder(run, subjects);
    this.meter = new Meter(run);
  }

  async take(prompt: ContentBlock[]): Promise<TurnEnd> {
    const { recorder } = this;
    const { worker, id: sessionId } = this.session;
    worker.listener = this;
    const request = worker.agent.request("session/prompt", { sessionId, prompt });
    let response: PromptResponse;
    try {
      response = await Promise.race([worker.answer(request, SILENCE_MS_MAX), recorder.failure]);
    } catch (error) {
      await this.abandon(request, error);
      throw error;
    }
    worker.listener = undefined;
    if (this.isHeard) await this.meter.close(response);
    const { isHeard, progressed, wasCut, refusals } = this;
    for (const { call, refusal } of this.open.values()) if (refusal) recorder.finish(call, refusal);
    await recorder.written();
    const { text } = recorder;
    return { stopReason: response.stopReason, text, store: recorder.take(), isHeard, progressed, wasCut, refusals };
  }

  update(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const { content, messageId, sessionUpdate } = update;
        this.hear();
        const text = content.type === "text" ? content.text : `[${content.type}]`;
        this.recorder.say(sessionUpdate === "agent_message_chunk" ? "text" : "reasoning", text, messageId);
        return;
      }
      case "tool_call":
      case "tool_call_update":
        this.hear();
        // An id may be used again, but a late update must not bring a finished call back.
        if (update.sessionUpdate === "tool_call" || !this.finished.has(update.toolCallId)) this.advance(update);
        return;
      case "notice":
        this.recorder.log([update.title, update.description].filter(Boolean).join(": "));
        return;
      case "usage_update":
        // Not queued, since it counts even when the run has been taken away.
        if (update.cost) this.meter.price(update.cost).catch(this.recorder.fail);
    }
  }

  async permit({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    this.hear();
    // A request's status is always pending, and its kind may be that of the permission rather than of the call.
    const kind = toolCall.kind === "other" ? undefined : toolCall.kind;
    const tracked = this.track({ ...toolCall, kind, status: undefined });
    const { call, described } = tracked;
    this.writes.hear(call, true);
    if (this.wasCut) {
      tracked.refusal = "Not run, because mail came first. Make the call again if it is still wanted.";
      return CANCELLED;
    }
    const isWanted = () => this.session.worker.listener === this && this.open.get(call.id) === tracked;
    let answer: "allow_once" | "reject_once" = "allow_once";
    try {
      tracked.allowed ??= new Set();
      if (this.session.vendor.asksEarly) await sleep(this.clock, INPUT_MS_MAX, described.signal);
      if (!isWanted()) return CANCELLED;
      this.recorder.open(call);
      await this.recorder.written();
      if (!isWanted()) return CANCELLED;
      await permit(this.run, call, tracked.allowed);
      await this.writes.allow(call);
      this.recorder.start(call);
      await this.recorder.written();
      this.run.signal.throwIfAborted();
    } catch (error) {
      if (isRevoked(this.run, error)) return CANCELLED;
      if (!(error instanceof Refusal)) this.recorder.enqueue(() => Promise.reject(error));
      else
        this.recorder.enqueue(() => this.run.transact((tx) => tallyDenial(tx, this.run.agentId, call.toCall(), error)));
      answer = "reject_once";
      tracked.refusal = messageOf(error);
      this.refusals.push(`${summarizeCall(call.toCall(), 200)}: ${tracked.refusal}`);
    }
    // Never "always": the worker would stop asking, and Coppice keeps its own record of what was granted.
    const option = options.find(({ kind }) => kind === answer);
    return option ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
  }

  /** Any sign of work shows that the prompt arrived. */
  private hear(): void {
    if (this.isHeard) return;
    this.isHeard = true;
    this.recorder.enqueue(() => this.run.transact((tx) => settlePrompt(tx, this.run.agentId, true)));
  }

  private track(update: ToolCallUpdate): Tracked {
    this.finished.delete(update.toolCallId);
    const tracked = this.open.getOrInsertComputed(update.toolCallId, (id) => ({
      call: new WorkerCall(id, this.run.agent().workspace),
      described: new AbortController(),
    }));
    tracked.call.absorb(update);
    return tracked;
  }

  private advance(update: ToolCallUpdate): void {
    const { call, described, allowed, refusal } = this.track(update);
    this.writes.hear(call, allowed !== undefined || refusal !== undefined);
    if (call.status === "pending") return;
    described.abort();
    if (call.status === "in_progress") {
      this.recorder.start(call);
      this.run.show(summarizeCall(call.toCall()));
      return;
    }
    this.open.delete(call.id);
    this.finished.add(call.id);
    this.recorder.finish(call, refusal);
    this.recorder.enqueue(() => this.writes.finish(call));
    const wentThrough = call.status === "completed" && !refusal;
    this.progressed ||= wentThrough;
    const writes =
      call.counterpart === "edit" || (call.counterpart === "bash" && !this.session.vendor.confinesCommands);
    if (wentThrough && writes && !allowed) this.recorder.enqueue(() => this.audit(call));
    if (!refusal && this.run.interceptor()) this.recorder.enqueue(() => reviewResult(this.run, call));
    if (this.open.size > 0 || refusal || this.cutForMail()) return;
    // Its model calls cannot be seen, but one follows each batch of results.
    this.run.show("thinking");
    this.recorder.enqueue(() => this.run.transact((tx, agent) => agent.report ?? admitStep(tx, agent)));
  }

  /** ACP has no way to add to a turn. Between steps, ending it loses nothing but a model call that has just begun. */
  private cutForMail(): boolean {
    const { run, session } = this;
    const isMessage = ({ mail, wakes }: Unread) => wakes && (mail.kind === "user" || mail.kind === "message");
    if (this.wasCut || run.agent().report || !run.read.mailbox.of(run.agentId).some(isMessage)) return this.wasCut;
    this.wasCut = true;
    // If the process has gone, the answer to the prompt says so.
    void Promise.allSettled([session.worker.agent.notify("session/cancel", { sessionId: session.id })]);
    return true;
  }

  private async audit(call: WorkerCall): Promise<void> {
    const breach = await breachBy(this.run, call);
    if (!breach) return;
    const what = `It did this without asking, against its rules, so it was ended: ${summarizeCall(call.toCall(), 200)}`;
    throw new Refusal("breach", `${what}. Check its files before you use them.`);
  }

  /** Stores all that was heard and done, so that the next process is told truly where things stand. */
  private async abandon(request: Promise<PromptResponse>, cause: unknown): Promise<void> {
    const { worker, id: sessionId } = this.session;
    // After a death, the next process's running total tells what this turn cost.
    if (!hasCode(cause, "worker_died")) {
      // It gets a moment to end its commands, save its session and say what it spent.
      const answered = Promise.allSettled([request, worker.agent.notify("session/cancel", { sessionId })]);
      const [answer] = (await within(this.clock, CANCEL_MS_MAX, answered)) ?? [];
      if (this.isHeard) await this.meter.close(answer?.status === "fulfilled" ? answer.value : undefined);
    }
    worker.listener = undefined;
    const store = this.recorder.take();
    await this.recorder.written();
    await this.run.transact(store);
  }
}
