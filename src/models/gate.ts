import type { Clock } from "../base/clock.ts";

/** A caller's claim on a gate. It keeps its `order` through retries, so that a retry does not go to the back. */
export interface Ticket {
  /** The id of the caller's root. */
  tree: string;
  order: number;
  urgent: boolean;
  requestsMax: number;
  /** How far past `requestsMax` a tree with nothing in flight may go, while another holds most of the gate. */
  spare: number;
}

interface Waiter {
  ticket: Ticket;
  admit(): void;
}

/** How long after a 429 the gate starts to widen again. */
const COOLDOWN_MS = 5000;

/** Decides who may call one provider, and when. Whoever is let in must `leave`. */
export class Gate {
  private readonly queue = new Set<Waiter>();
  private readonly activeByTree = new Map<string, number>();
  private active = 0;
  /** What the provider has shown that it bears. */
  private ceiling = Number.POSITIVE_INFINITY;
  private throttledAt = 0;
  private pausedUntil = 0;
  private cancelWake?: () => void;

  constructor(private readonly clock: Clock) {}

  /** Enters only if that needs no wait. */
  tryEnter(ticket: Ticket): boolean {
    const next = this.next();
    if ((next && this.precedes(next.ticket, ticket)) || !this.hasRoom(ticket)) return false;
    this.count(ticket, 1);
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
        this.queue.delete(waiter);
        resolve(false);
        this.advance();
      };
      signal.addEventListener("abort", withdraw);
      this.queue.add(waiter);
      this.advance();
    });
  }

  /** `pauseMs` holds back every caller, not only this one. */
  leave(ticket: Ticket, outcome: "served" | "throttled" | "failed", pauseMs = 0): void {
    const now = this.clock.now();
    this.count(ticket, -1);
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

  private count(ticket: Ticket, change: 1 | -1): void {
    this.active += change;
    const held = this.heldBy(ticket) + change;
    if (held > 0) this.activeByTree.set(ticket.tree, held);
    else this.activeByTree.delete(ticket.tree);
  }

  private heldBy({ tree }: Ticket): number {
    return this.activeByTree.get(tree) ?? 0;
  }

  private hasRoom(ticket: Ticket): boolean {
    if (this.active >= this.ceiling || this.clock.now() < this.pausedUntil) return false;
    if (this.active < ticket.requestsMax) return true;
    const isCrowdedOut = this.heldBy(ticket) === 0 && this.activeByTree.values().some((held) => held > this.active / 2);
    return isCrowdedOut && this.active < ticket.requestsMax + ticket.spare;
  }

  private precedes(a: Ticket, b: Ticket): boolean {
    if (a.urgent !== b.urgent) return a.urgent;
    return (this.heldBy(a) - this.heldBy(b) || a.order - b.order) < 0;
  }

  /** Sought afresh each time, since every entry and exit changes the trees' shares. */
  private next(): Waiter | undefined {
    let best: Waiter | undefined;
    for (const waiter of this.queue) if (!best || this.precedes(waiter.ticket, best.ticket)) best = waiter;
    return best;
  }

  private advance(): void {
    // Read before the queue is served, so that a pause that ends in between still gets its wake-up.
    const pauseMs = this.pausedUntil - this.clock.now();
    for (let next = this.next(); next && this.hasRoom(next.ticket); next = this.next()) {
      this.queue.delete(next);
      this.count(next.ticket, 1);
      next.admit();
    }
    this.cancelWake?.();
    this.cancelWake = pauseMs > 0 && this.queue.size > 0 ? this.clock.after(pauseMs, () => this.advance()) : undefined;
  }
}
