import { z } from "zod";
import { systemClock, within } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { nameChildren, type Page, unnamedTasks } from "./conversation.ts";
import { rowOf, type WatchRow } from "./derive.ts";
import type { Session } from "./evidence.ts";
import { type Address, baseOf, Http } from "./http.ts";
import { openCode1 } from "./opencode1.ts";
import { openCode2 } from "./opencode2.ts";
import { Id, ignoreBadAnswer, type Server } from "./server.ts";
import { ServerEvidence } from "./server-evidence.ts";
import { type Steered, sendToBackground, stopChild } from "./steer.ts";

const TIMEOUT_MS = 30_000;
const PATIENCE_MS = 5000;
const OPENED_MAX = 8;
const DEFAULT_DEPTH = 1;

interface WatchOptions extends Address {
  /** Shows only the conversations of this folder, given by its absolute path on the server. */
  directory?: string;
  /** The deadline for one whole refresh, stop or move to the background. */
  timeoutMs?: number;
  /** How long `latest` waits for a refresh. */
  patienceMs?: number;
}

/** OpenCode's `subagent_depth`: how many levels of sub-agents a conversation of that folder may have. */
export interface Depth {
  directory: string;
  levels: number;
  isDefault: boolean;
}

export interface Watch {
  /** OpenCode's version. */
  version: string;
  /** Each conversation once, newest first. A row's parent is always among them. */
  rows: WatchRow[];
  /** Where the picture is incomplete, as sentences. */
  notices: string[];
  /** That of the folder last used. */
  depth?: Depth;
  /** Set when this is an old reading, because the server gave no new one. */
  stale?: { readAt: number; cause: string };
}

/** Watches the conversations of a running OpenCode 1 or 2 server. It holds no connection, so needs no closing. */
export function watchOpenCode(options: WatchOptions): Watcher {
  const directory = options.directory?.replace(/(?<=[^/])\/$/, "");
  return new Watcher({ ...options, url: baseOf(options.url), directory });
}

export class Watcher {
  private last: { evidence: ServerEvidence; watch: Watch } | undefined;
  private reading: Promise<Watch> | undefined;
  /** The conversations whose transcripts were last asked for, the latest first. */
  private opened: string[] = [];

  constructor(private readonly options: WatchOptions) {}

  /** Calls that overlap share one reading. */
  refresh(): Promise<Watch> {
    this.reading ??= this.read().finally(() => {
      this.reading = undefined;
    });
    return this.reading;
  }

  /** For one who looks only once: refreshes for as long as folders are left, or that leaves fewer rows unchecked. */
  async settle(): Promise<Watch> {
    for (let before = Infinity; ; ) {
      const watch = await this.refresh();
      if (this.last?.evidence.folders?.postponed) continue;
      const left = this.last ? this.last.evidence.unchecked + this.last.evidence.incomplete.size : 0;
      if (left === 0 || left >= before) return watch;
      before = left;
    }
  }

  /** As `refresh`, but where the server is down or slow, it gives the last reading and says so. */
  async latest(): Promise<Watch> {
    const { url, patienceMs = PATIENCE_MS } = this.options;
    try {
      const watch = await within(systemClock, patienceMs, this.refresh());
      if (watch) return watch;
      const cause = `OpenCode at ${url} has not answered for ${patienceMs / 1000} s. It may be frozen or overloaded.`;
      throw new Refusal("opencode_unreachable", cause);
    } catch (error) {
      if (!this.last || !(error instanceof Refusal)) throw error;
      return { ...this.last.watch, stale: { readAt: this.last.evidence.readAt, cause: error.message } };
    }
  }

  /** A page of a conversation's transcript. Later refreshes list that conversation, however old it is. */
  async conversation(id: string, before?: string): Promise<Page & { depth?: Depth }> {
    const { server } = await this.connect();
    const session = Id.safeParse(id).success ? await server.session(id).catch(ignoreBadAnswer) : undefined;
    if (!session) {
      throw new Refusal("opencode_no_such", `OpenCode has no conversation ${oneLine(id)}. It may have been deleted.`);
    }
    this.opened = [...new Set([id, ...this.opened])].slice(0, OPENED_MAX);
    const [page, depth] = await Promise.all([server.page(session, before), depthIn(session.directory, server)]);
    const children = unnamedTasks(page).length > 0 ? await server.children(id).catch(ignoreBadAnswer) : undefined;
    nameChildren(page, children?.filter((child) => child !== null) ?? []);
    return { ...page, depth };
  }

  /** Refuses unless the row's `canStop` holds now. */
  async stop(id: string): Promise<Steered> {
    return stopChild(id, (await this.look()).evidence);
  }

  /** Refuses unless the row's `canBackground` holds now. OpenCode moves its foreground siblings with it. */
  async background(id: string): Promise<Steered> {
    return sendToBackground(id, (await this.look()).evidence);
  }

  private connect() {
    return identify(new Http(this.options, this.options.timeoutMs ?? TIMEOUT_MS));
  }

  private async look() {
    const { version, server } = await this.connect();
    const evidence = new ServerEvidence(server, { directory: this.options.directory, pinned: this.opened });
    await evidence.list(this.last?.evidence);
    return { version, evidence };
  }

  private async read(): Promise<Watch> {
    const { version, evidence } = await this.look();
    if (this.last) evidence.recall(this.last.evidence);
    const sessions = [...evidence.sessions.values()];
    const isOpened = (id = "") => this.opened.includes(id);
    const urgency = ({ id, parent }: Session) => Number(evidence.busy.get(id) || isOpened(id) || isOpened(parent));
    await evidence.probe(sessions.toSorted((a, b) => urgency(b) - urgency(a)));
    await evidence.askWaits();
    const depth = sessions[0] && (await depthIn(sessions[0].directory, evidence.server));
    const rows = sessions.map((session) => rowOf(session, evidence));
    this.last = { evidence, watch: { version, rows, notices: [...evidence.notices], depth } };
    return this.last.watch;
  }
}

function depthIn(directory: string, server: Server): Promise<Depth | undefined> {
  const describe = (set?: number) => ({ directory, levels: set ?? DEFAULT_DEPTH, isDefault: set === undefined });
  return server.depth(directory).then(describe, ignoreBadAnswer);
}

/** Each generation answers the other's path with a web page, so only JSON of the right shape counts. */
async function identify(http: Http): Promise<{ version: string; server: Server }> {
  const version = z.string().transform((text) => oneLine(text, 40));
  const second = await http.get(z.object({ version, pid: z.number() }), "/api/info").catch(ignoreBadAnswer);
  if (second) return { version: second.version, server: openCode2(http) };
  const first = await http.get(z.object({ version, healthy: z.boolean() }), "/global/health").catch(ignoreBadAnswer);
  if (first) return { version: first.version, server: openCode1(http) };
  throw new Refusal(
    "not_opencode",
    `${http.base} is not an OpenCode server. Give the URL that \`opencode serve\` prints.`,
  );
}
