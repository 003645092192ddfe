// Adds to a listing what the states of its rows depend on: transcripts, and what the busy ones wait for.
import { plural } from "../base/text.ts";
import { nextProbe } from "./derive.ts";
import { type Evidence, isOutcome, type Session, type Transcript, type Wait } from "./evidence.ts";
import { Listing } from "./listing.ts";
import { ignoreBadAnswer } from "./server.ts";

const PROBES_MAX = 12;
const RECHECKS_MAX = 4;
const WAITS_MAX = 100;

export class ServerEvidence extends Listing implements Evidence {
  readonly readAt = Date.now();
  /** The longest unread first. */
  readonly transcripts = new Map<string, Transcript | "unreadable">();
  readonly waits = new Map<string, Wait>();
  offersBackground = false;
  /** How many rows need a transcript that there was no probe left for. */
  unchecked = 0;
  private readonly probed = new Set<string>();

  override async list(earlier?: Listing): Promise<void> {
    await super.list(earlier);
    if (this.busySessions().some(({ parent }) => parent !== undefined)) {
      this.offersBackground = (await this.server.offersBackground().catch(ignoreBadAnswer)) ?? false;
    }
  }

  async askWaits(): Promise<void> {
    const busy = this.busySessions();
    if (busy.length > WAITS_MAX)
      this.notices.add(`Only the newest ${WAITS_MAX} busy conversations say what they wait for.`);
    for (const [directory, sessions] of Map.groupBy(busy.slice(0, WAITS_MAX), (session) => session.directory)) {
      const waits = await this.server.waits(directory, sessions).catch(ignoreBadAnswer);
      for (const [id, wait] of waits ?? []) this.waits.set(id, wait);
    }
  }

  /** Keeps what an earlier refresh read, whatever it showed, so that this one's probes go to the rest. */
  recall(earlier: Evidence): void {
    for (const [id, transcript] of earlier.transcripts) {
      const [session, before] = [this.sessions.get(id), earlier.sessions.get(id)];
      const isBusy = this.busy.get(id);
      // One that stays busy always changes, and would take a probe each time. It is rechecked in its turn instead.
      const isUsable = isBusy === earlier.busy.get(id) && (isBusy || session?.updatedAt === before?.updatedAt);
      if (isUsable) this.transcripts.set(id, transcript);
    }
  }

  /** Reads the transcripts that the rows of `sessions` depend on, in that order. */
  async probe(sessions: Session[]): Promise<void> {
    for (const session of sessions) {
      while (this.probed.size < PROBES_MAX) {
        const target = nextProbe(session, this);
        if (target === undefined) break;
        await this.read(target);
      }
    }
    await this.recheck();
    // A turn that began while we read would otherwise pass for one that was cut off.
    if (this.probed.size > 0) await this.askBusy();
    if (this.probed.size >= PROBES_MAX) this.unchecked = sessions.filter((each) => nextProbe(each, this)).length;
    if (this.unchecked === 0) return;
    const left = plural(this.unchecked, "older sub-agent");
    this.notices.add(`A refresh reads at most ${PROBES_MAX} transcripts, which left ${left} not fully checked.`);
  }

  /** For an action, which needs these whatever a row does. */
  async readAll(ids: string[]): Promise<void> {
    for (const id of new Set(ids)) await this.read(id);
  }

  /** A transcript can grow while its conversation's time stands still, so those that have not ended take turns. */
  private async recheck(): Promise<void> {
    const mayGrow = ([id, transcript]: [string, Transcript | "unreadable"]) =>
      !this.probed.has(id) && (transcript === "unreadable" || this.busy.get(id) || !isOutcome(transcript.turn?.state));
    const due = [...this.transcripts].filter(mayGrow).slice(0, Math.min(RECHECKS_MAX, PROBES_MAX - this.probed.size));
    for (const [id] of due) await this.read(id);
  }

  private async read(id: string): Promise<void> {
    const session = this.sessions.get(id);
    const transcript = session && (await this.server.transcript(session).catch(ignoreBadAnswer));
    this.probed.add(id);
    this.transcripts.delete(id);
    this.transcripts.set(id, transcript ?? "unreadable");
  }
}
