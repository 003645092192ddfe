import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { rowOf, type WatchRow } from "./derive.ts";
import type { Evidence, Session } from "./evidence.ts";
import { type Address, baseOf, Http } from "./http.ts";
import { openCode1 } from "./opencode1.ts";
import { openCode2 } from "./opencode2.ts";
import { ignoreBadAnswer, type Server } from "./server.ts";
import { ServerEvidence } from "./server-evidence.ts";

interface WatchOptions extends Address {
  /** Shows only the conversations of this folder, given by its absolute path on the server. */
  directory?: string;
  /** The deadline for one whole refresh, stop or move to the background. */
  timeoutMs?: number;
}

export interface Watch {
  /** OpenCode's version. */
  version: string;
  /** Each conversation once, newest first. A row's parent is always among them. */
  rows: WatchRow[];
  /** Where the picture is incomplete, as sentences. */
  notices: string[];
}

export interface Watcher {
  /** Calls that overlap share one reading. */
  refresh(): Promise<Watch>;
  /** Refuses unless the row's `canStop` holds now. */
  stop(id: string): Promise<void>;
  /** Refuses unless the row's `canBackground` holds now. OpenCode moves its foreground siblings with it. */
  background(id: string): Promise<void>;
}

/** Watches the conversations of a running OpenCode 1 or 2 server. It holds no connection, so needs no closing. */
export function watchOpenCode(options: WatchOptions): Watcher {
  const address = { ...options, url: baseOf(options.url) };
  const directory = options.directory?.replace(/(?<=[^/])\/$/, "");
  let earlier: Evidence | undefined;
  let reading: Promise<Watch> | undefined;

  async function look() {
    const { version, server } = await identify(new Http(address, options.timeoutMs ?? 30_000));
    const evidence = new ServerEvidence(server, directory);
    await evidence.list();
    return { version, evidence };
  }

  async function read(): Promise<Watch> {
    const { version, evidence } = await look();
    if (earlier) evidence.recall(earlier);
    const sessions = [...evidence.sessions.values()];
    await evidence.probe(sessions);
    earlier = evidence;
    return { version, rows: sessions.map((session) => rowOf(session, evidence)), notices: [...evidence.notices] };
  }

  return {
    refresh() {
      reading ??= read().finally(() => {
        reading = undefined;
      });
      return reading;
    },
    async stop(id) {
      const { evidence } = await look();
      await evidence.server.stop(busyChild(id, evidence).child);
    },
    async background(id) {
      const { evidence } = await look();
      const { child, parent } = busyChild(id, evidence);
      if (!evidence.offersBackground) {
        const next = "Start OpenCode 1 with OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=1.";
        throw new Refusal("opencode_no_background", `This server does not offer background sub-agents. ${next}`);
      }
      await evidence.probe([child]);
      if (!rowOf(child, evidence).canBackground) {
        throw new Refusal("opencode_not_blocking", `The parent of ${id} is not waiting for it. Refresh the list.`);
      }
      await evidence.server.background(parent);
    },
  };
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

function busyChild(id: string, evidence: Evidence): { child: Session; parent: Session } {
  const child = evidence.sessions.get(id);
  if (!child) throw new Refusal("opencode_no_such", `OpenCode lists no conversation ${oneLine(id)}. Refresh the list.`);
  const row = rowOf(child, evidence);
  const parent = evidence.sessions.get(row.parent ?? "");
  if (!parent) {
    throw new Refusal("opencode_not_child", `${id} is not a sub-agent of a known parent. Manage it in OpenCode.`);
  }
  if (!row.canStop) throw new Refusal("opencode_not_busy", `OpenCode does not list ${id} as busy. Refresh the list.`);
  return { child, parent };
}
