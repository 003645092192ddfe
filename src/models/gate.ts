import type { Clock } from "../base/clock.ts";

/** A caller's claim on a gate. It keeps its `order` through retries, so that a retry does not go to the back. */
export interface Ticket {
  order: number;
  urgent: boolean;
  requestsMax: number;
}

/** How long after a 429 the gate starts to widen again. */
const COOLDOWN_MS = 5000;

/** Decides who may call one provider, and when. Whoever is let in must `leave`. */
export class Gate {
  private readonly queue: { ticket: Ticket; admit(): void }[] = [];
  private active = 0;
  /** What the provider has shown that it bears. */
  private ceiling = Number.POSITIVE_INFINITY;
  private throttledAt = 0;
  private pausedUntil = 0;
  private cancelWake?: () => void;

  constructor(private readonly clock: Clock) {}

  /** Enters only if that needs no wait. */
  tryEnter(ticket: Ticket): boolean {
    const first = this.queue[0];
    if ((first && precedes(first.ticket, ticket)) || !this.hasRoom(ticket)) return false;
    this.active++;
    return true;
  }

  /** Resolves with false if `signal` aborts first. */
  enter(ticket: Ticket, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(false);
      const admit = () => {
        signal.removeEventListener("abort", withdraw);
        resolve(true);
      };
      const waiter = { ticket, admit };
      const withdraw = () => {
        this.queue.splice(this.queue.indexOf(waiter), 1);
        resolve(false);
        this.advance();
      };
      signal.addEventListener("abort", withdraw);
      this.queue.splice(this.queue.findLastIndex((other) => precedes(other.ticket, ticket)) + 1, 0, waiter);
      this.advance();
    });
  }

  /** `pauseMs` holds back every caller, not only this one. */
  leave(outcome: "served" | "throttled" | "failed", pauseMs = 0): void {
    const now = this.clock.now();
    this.active--;
    if (pauseMs > 0) this.pausedUntil = Math.max(this.pausedUntil, now + pauseMs);
    if (outcome === "throttled") {
      // The calls still in flight are the most that the provider may have accepted.
      this.ceiling = Math.max(1, Math.min(this.ceiling, this.active));
      this.throttledAt = now;
    } else if (outcome === "served" && now - this.throttledAt >= COOLDOWN_MS) {
      this.ceiling++;
    }
    this.advance();
  }

  private hasRoom(ticket: Ticket): boolean {
    return this.active < Math.min(this.ceiling, ticket.requestsMax) && this.clock.now() >= this.pausedUntil;
  }

  private advance(): void {
    // Read before the queue is served, so that a pause that ends in between still gets its wake-up.
    const pauseMs = this.pausedUntil - this.clock.now();
    for (let first = this.queue[0]; first && this.hasRoom(first.ticket); first = this.queue[0]) {
      this.queue.shift();
      this.active++;
      first.admit();
    }
    this.cancelWake?.();
    this.cancelWake =
      pauseMs > 0 && this.queue.length > 0 ? this.clock.after(pauseMs, () => this.advance()) : undefined;
  }
}

function precedes(a: Ticket, b: Ticket): boolean {
  return a.urgent === b.urgent ? a.order < b.order : a.urgent;
}
