// Gathers evidence from a server, within fixed limits, and says where a limit cut it short.
import { plural } from "../base/text.ts";
import { nextProbe } from "./derive.ts";
import { type Evidence, isOutcome, type Session, type Transcript } from "./evidence.ts";
import { Id, ignoreBadAnswer, type Server } from "./server.ts";

const SESSIONS_MAX = 200;
const LOOKUPS_MAX = 50;
const FOLDERS_MAX = 8;
const PROBES_MAX = 12;

export class ServerEvidence implements Evidence {
  sessions = new Map<string, Session>();
  readonly busy = new Map<string, boolean>();
  readonly transcripts = new Map<string, Transcript | "unreadable">();
  offersBackground = false;
  readonly notices = new Set<string>();

  constructor(
    readonly server: Server,
    private readonly directory?: string,
  ) {}

  /** Learns which conversations there are, and which are busy. */
  async list(): Promise<void> {
    const entries = await this.server.list(SESSIONS_MAX + 1, this.directory);
    const listed = entries.slice(0, SESSIONS_MAX).filter((entry) => entry !== null);
    const isCut = entries.length > SESSIONS_MAX;
    if (isCut) this.notices.add(`Only the newest ${SESSIONS_MAX} conversations are listed, with their parents.`);
    const skipped = entries.filter((entry) => entry === null).length;
    if (skipped) this.notices.add(`Left out ${plural(skipped, "conversation")} that Coppice does not understand.`);

    this.add(listed);
    await this.lookUp(listed.flatMap(({ parent }) => parent ?? []));
    const busy = await this.askBusy();
    // An old conversation that is still at work matters more than most that made the cut.
    if (isCut && (await this.lookUp(busy, this.directory)) > 0) await this.askBusy();
    if ([...this.sessions.values()].some(({ id, parent }) => parent !== undefined && this.busy.get(id))) {
      this.offersBackground = (await this.server.offersBackground().catch(ignoreBadAnswer)) ?? false;
    }
  }

  /** Keeps the endings that an earlier refresh read, so that a long list fills in over a few refreshes. */
  recall(earlier: Evidence): void {
    for (const session of this.sessions.values()) {
      const before = earlier.sessions.get(session.id);
      if (before?.updatedAt !== session.updatedAt || earlier.busy.get(session.id) || this.busy.get(session.id))
        continue;
      const transcript = earlier.transcripts.get(session.id);
      const turn = typeof transcript === "object" ? transcript.turn : before.ended;
      if (isOutcome(turn?.state)) session.ended = turn;
    }
  }

  /** Reads the transcripts that the rows of `sessions` depend on, in that order. */
  async probe(sessions: Session[]): Promise<void> {
    for (const session of sessions) {
      while (this.transcripts.size < PROBES_MAX) {
        const target = this.sessions.get(nextProbe(session, this) ?? "");
        if (!target) break;
        this.transcripts.set(target.id, (await this.server.transcript(target).catch(ignoreBadAnswer)) ?? "unreadable");
      }
    }
    // A turn that began while we read would otherwise pass for one that was cut off.
    if (this.transcripts.size > 0) await this.askBusy();
    const left = this.transcripts.size < PROBES_MAX ? 0 : sessions.filter((each) => nextProbe(each, this)).length;
    if (left === 0) return;
    const unchecked = plural(left, "older sub-agent");
    this.notices.add(`A refresh reads at most ${PROBES_MAX} transcripts, which left ${unchecked} not fully checked.`);
  }

  private add(found: Session[]): void {
    const all = [...this.sessions.values(), ...found].sort((a, b) => b.updatedAt - a.updatedAt);
    this.sessions = new Map();
    for (const session of all) if (!this.sessions.has(session.id)) this.sessions.set(session.id, session);
  }

  /** Adds these conversations and their ancestors, where the list lacked them. Returns how many it added. */
  private async lookUp(ids: string[], directory?: string): Promise<number> {
    const wanted = new Set(ids);
    const found: Session[] = [];
    let lookups = 0;
    for (const id of wanted) {
      if (this.sessions.has(id) || !Id.safeParse(id).success) continue;
      if (++lookups > LOOKUPS_MAX) {
        this.notices.add(
          `More than ${LOOKUPS_MAX} parents or busy conversations are older than the list and left out.`,
        );
        break;
      }
      const session = await this.server.session(id).catch(ignoreBadAnswer);
      if (session?.id !== id || (directory && session.directory !== directory)) continue;
      found.push(session);
      if (session.parent) wanted.add(session.parent);
    }
    this.add(found);
    return found.length;
  }

  /** Returns the busy ids, listed or not. What was once seen busy stays so for the rest of this refresh. */
  private async askBusy(): Promise<string[]> {
    const { server } = this;
    const groups = Map.groupBy(this.sessions.values(), ({ directory }) => (server.isBusyByFolder ? directory : ""));
    if (groups.size > FOLDERS_MAX) {
      this.notices.add(`OpenCode 1 gives status folder by folder. Only the ${FOLDERS_MAX} last used were checked.`);
    }
    const answers = [...groups].slice(0, FOLDERS_MAX).map(async ([directory, sessions]) => {
      const answer = await server.busy(directory).catch(ignoreBadAnswer);
      if (!answer) return [];
      const ids = new Set(answer);
      for (const { id } of sessions) this.busy.set(id, this.busy.get(id) || ids.has(id));
      return answer;
    });
    return (await Promise.all(answers)).flat();
  }
}
