// Learns which conversations a server has and which are busy, within fixed limits, and says where one cut it short.
import { plural } from "../base/text.ts";
import type { Session } from "./evidence.ts";
import { chooseFolders, type Folders } from "./folders.ts";
import { CHILDREN_MAX, Id, ignoreBadAnswer, type Server } from "./server.ts";

const SESSIONS_MAX = 200;
const LOOKUPS_MAX = 50;
const BUSY_MAX = 2000;
/** How far back folders are looked for. */
const FOLDER_SEARCH_MAX = 5000;

export interface Scope {
  /** Only the conversations of this folder. */
  directory?: string;
  /** Conversations that are listed however old they are. */
  pinned: string[];
}

export class Listing {
  /** Newest first. */
  sessions = new Map<string, Session>();
  readonly busy = new Map<string, boolean>();
  /** The conversations that may have children which are not listed. */
  readonly incomplete = new Set<string>();
  readonly notices = new Set<string>();
  /** Set where the server gives status by folder. */
  folders: Folders | undefined;
  /** Every conversation that changed after this is listed. */
  private cutAt = -Infinity;

  constructor(
    readonly server: Server,
    private readonly scope: Scope,
  ) {}

  async list(earlier?: Listing): Promise<void> {
    const { directory, pinned } = this.scope;
    const entries = await this.server.list(SESSIONS_MAX + 1, directory);
    const listed = entries.slice(0, SESSIONS_MAX).filter((entry) => entry !== null);
    const skipped = entries.filter((entry) => entry === null).length;
    if (entries.length > SESSIONS_MAX) {
      this.cutAt = Math.min(...listed.map(({ updatedAt }) => updatedAt));
      this.notices.add(`Only the newest ${SESSIONS_MAX} conversations and the busy ones are listed, with their trees.`);
    }
    if (skipped) this.notices.add(`Left out ${plural(skipped, "conversation")} that Coppice does not understand.`);
    this.add(listed);
    await this.lookUp([...pinned, ...listed.flatMap(({ parent }) => parent ?? [])], LOOKUPS_MAX);

    // What an earlier listing knew of older conversations holds only if no change since can have passed unseen.
    const [newestBefore] = earlier?.sessions.values() ?? [];
    const unbroken = newestBefore && newestBefore.updatedAt > this.cutAt ? earlier : undefined;
    if (this.server.isBusyByFolder) this.folders = await this.findFolders(earlier, unbroken !== undefined);
    const busy = await this.askBusy();
    const { size } = this.sessions;
    await this.lookUp(busy, BUSY_MAX, directory);
    await this.completeTrees(unbroken);
    if (this.sessions.size > size) await this.askBusy();
  }

  /** Returns the busy ids, listed or not. What was once seen busy stays so for the rest of this refresh. */
  async askBusy(): Promise<string[]> {
    const answers = [...(this.folders?.asked ?? [undefined])].map(async (folder) => {
      const answer = await this.server.busy(folder).catch(ignoreBadAnswer);
      if (!answer) return [];
      const ids = new Set(answer);
      for (const { id, directory } of this.sessions.values()) {
        if (folder === undefined || folder === directory) this.busy.set(id, this.busy.get(id) || ids.has(id));
      }
      return answer;
    });
    return (await Promise.all(answers)).flat();
  }

  busySessions(): Session[] {
    return [...this.sessions.values()].filter(({ id }) => this.busy.get(id));
  }

  private async findFolders(earlier: Listing | undefined, isUnbroken: boolean): Promise<Folders> {
    const mayMissFolders = this.cutAt > -Infinity && !isUnbroken;
    const older = mayMissFolders
      ? await this.server.list(FOLDER_SEARCH_MAX, this.scope.directory).catch(ignoreBadAnswer)
      : [];
    const seen = [...this.sessions.values(), ...(older ?? []).filter((each) => each !== null)];
    const mattering = [...(earlier?.busySessions() ?? []), ...this.scope.pinned.map((id) => this.sessions.get(id))];
    const needed = mattering.flatMap((each) => each?.directory ?? []);
    const folders = chooseFolders(seen, needed, earlier?.folders);
    const left = folders.uses.filter(({ directory }) => !folders.asked.has(directory)).length;
    if (left > 0) {
      const which = folders.postponed > 0 ? "not asked yet" : "not asked, having been out of use longest";
      this.notices.add(`OpenCode 1 gives status folder by folder. Folders ${which}: ${left}.`);
    }
    return folders;
  }

  private add(found: Session[]): void {
    const all = [...this.sessions.values(), ...found].sort((a, b) => b.updatedAt - a.updatedAt);
    this.sessions = new Map();
    for (const session of all) if (!this.sessions.has(session.id)) this.sessions.set(session.id, session);
  }

  /** Adds these conversations and their ancestors, where the list lacked them. */
  private async lookUp(ids: string[], lookupsMax: number, directory?: string): Promise<void> {
    const wanted = new Set(ids);
    const found: Session[] = [];
    let lookups = 0;
    for (const id of wanted) {
      if (this.sessions.has(id) || !Id.safeParse(id).success) continue;
      if (++lookups > lookupsMax) {
        this.notices.add(`More than ${lookupsMax} parents or busy conversations are older than the list and left out.`);
        break;
      }
      const session = await this.server.session(id).catch(ignoreBadAnswer);
      if (session?.id !== id || (directory && session.directory !== directory)) continue;
      found.push(session);
      if (session.parent) wanted.add(session.parent);
    }
    this.add(found);
  }

  /** Adds the children that are older than the list, so that a tree's counts and cost are whole. */
  private async completeTrees(earlier: Listing | undefined): Promise<void> {
    const known = Map.groupBy(earlier?.sessions.values() ?? [], ({ parent }) => parent);
    const urgent = new Set([...this.scope.pinned, ...[...this.sessions.values()].map(({ parent }) => parent)]);
    const parents = [...this.sessions.values()].filter(({ createdAt }) => createdAt <= this.cutAt);
    parents.sort((a, b) => Number(urgent.has(b.id)) - Number(urgent.has(a.id)));
    const found = new Map<string, Session>();
    let lookups = 0;
    for (const { id } of parents) {
      let children: (Session | null)[] | undefined;
      if (earlier?.sessions.has(id) && !earlier.incomplete.has(id)) {
        // A newer one that the list lacks has been deleted.
        children = known.get(id)?.filter(({ updatedAt }) => updatedAt <= this.cutAt) ?? [];
      } else if (++lookups <= LOOKUPS_MAX) children = await this.server.children(id).catch(ignoreBadAnswer);
      if (!children || children.length >= CHILDREN_MAX) this.incomplete.add(id);
      for (const child of children ?? []) {
        if (child?.parent !== id || this.sessions.has(child.id) || found.has(child.id)) continue;
        found.set(child.id, child);
        parents.push(child);
      }
    }
    this.add([...found.values()]);
  }
}
