import { type Clock, sleep } from "../base/clock.ts";
import { addUsage, NO_USAGE } from "../base/message.ts";
import { messageOf } from "../base/refusal.ts";
import { loadApi } from "./apis.ts";
import { type AttemptOptions, attempt } from "./attempt.ts";
import { FirstWrites } from "./cache.ts";
import { hostOf, redact } from "./failure.ts";
import { Gate, type Ticket } from "./gate.ts";
import { Histories } from "./history.ts";
import { IMAGE_BYTES_MAX, imageBytesOf } from "./images.ts";
import type { Model } from "./model.ts";
import type { Attempt, Completion, ModelRequest, Shape } from "./request.ts";

export type { Completion, ModelRequest, ModelStatus, Shape } from "./request.ts";

/** How many failures of each kind end a request. */
const FAILURES_MAX = { throttled: 20, transient: 8, stalled: 3, reshape: 12, overflow: 1, fatal: 1 };
/** A queue has one spare place for this many, for trees that another has crowded out. */
const REQUESTS_PER_SPARE = 8;
const BACKOFF_MS = 250;
const BACKOFF_MS_MAX = 30_000;

/** Starts loading the code that the model's first request needs. */
export function preload(model: Model): void {
  // A failure is kept, and reported by that request.
  loadApi(model.spec.api).catch(() => undefined);
}

/** Every model call of a daemon goes through one of these, which has a gate for each provider. */
export class Models {
  private readonly gates = new Map<string, Gate>();
  private readonly firstWrites: FirstWrites;
  private readonly histories = new Histories();
  private requests = 0;

  constructor(private readonly clock: Clock) {
    this.firstWrites = new FirstWrites(clock);
  }

  /** Queues, streams and retries. Never rejects. */
  async complete(request: ModelRequest): Promise<Completion> {
    const { model, signal, tree, urgent, requestsMax } = request;
    const gate = this.gateOf(model);
    const spare = Math.floor(requestsMax / REQUESTS_PER_SPARE);
    const ticket = { tree, order: this.requests++, urgent, requestsMax, spare };
    const failures = { throttled: 0, transient: 0, stalled: 0, reshape: 0, overflow: 0, fatal: 0 };
    let spent = NO_USAGE;
    const shape = startingShape(request);
    const onResponse = await this.firstWrites.waitForTurn(request);
    try {
      for (let count = 1; !signal.aborted; count++) {
        if (!gate.tryEnter(ticket)) {
          request.onStatus({ kind: "queued" });
          if (!(await gate.enter(ticket, signal))) break;
        }
        const { reply, failure, usage } = await this.attemptInside(gate, ticket, request, { shape, onResponse });
        spent = addUsage(spent, usage);
        if (signal.aborted) break;
        if (reply) return { kind: "reply", reply, spent, shape };
        const { kind, cause, retryAfterMs, reshape } = failure;
        if (++failures[kind] >= FAILURES_MAX[kind]) {
          const error = `${model.name}${FAILURES_MAX[kind] > 1 ? ` failed ${count} times` : ""}: ${cause}`;
          return { kind: kind === "overflow" ? kind : "failed", error, spent };
        }
        Object.assign(shape, reshape);
        // A stated wait of milliseconds assumes a lone caller. Kept to, it would spend every attempt in a second.
        const delayMs = reshape || retryAfterMs === 0 ? 0 : Math.max(retryAfterMs ?? 0, backoffMs(failures[kind]));
        request.onStatus({ kind: "retrying", attempt: count, delayMs, cause });
        if (delayMs > 0) await sleep(this.clock, delayMs, signal);
      }
      return { kind: "aborted", spent };
    } catch (error) {
      return { kind: "failed", error: `${model.name}: ${redact(messageOf(error), model)}`, spent };
    } finally {
      onResponse?.();
    }
  }

  /** Two projects may give one name to different servers. */
  private gateOf(model: Model): Gate {
    const name = `${model.provider} ${hostOf(model)}`;
    return this.gates.getOrInsertComputed(name, () => new Gate(this.clock));
  }

  private async attemptInside(
    gate: Gate,
    ticket: Ticket,
    request: ModelRequest,
    options: AttemptOptions,
  ): Promise<Attempt> {
    let result: Attempt | undefined;
    try {
      request.onStatus({ kind: "streaming" });
      result = await attempt(request, this.clock, { ...options, histories: this.histories });
      return result;
    } finally {
      const unserved = result?.failure?.kind === "throttled" ? "throttled" : "failed";
      gate.leave(ticket, result?.reply ? "served" : unserved, result?.failure?.retryAfterMs);
    }
  }
}

/** New images always get a try, since the limit may have come from one that was unusable. */
function startingShape({ shape = {}, messages }: ModelRequest): Shape {
  if (shape.imageBytes === undefined) return { ...shape };
  const newBytes = imageBytesOf(messages.slice(messages.findLastIndex(({ kind }) => kind === "reply") + 1));
  return { ...shape, imageBytes: Math.max(shape.imageBytes, Math.min(newBytes, IMAGE_BYTES_MAX)) };
}

function backoffMs(failures: number): number {
  return Math.round(Math.min(BACKOFF_MS * 2 ** (failures - 1), BACKOFF_MS_MAX) * (0.5 + Math.random()));
}
