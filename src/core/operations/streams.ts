import { z } from "zod";
import { sleep } from "../../base/clock.ts";
import type { Draft } from "../store/transcripts.ts";
import { resolveAddress } from "../tree/addresses.ts";
import * as field from "./fields.ts";
import type { User } from "./operation.ts";
import { type Context, stream } from "./operation.ts";
import {
  type AgentView,
  type EntryView,
  entryViewOf,
  type RequestView,
  requestViewOf,
  type UnreadView,
  unreadMailOf,
  viewOf,
} from "./views.ts";

/** However fast things change, a reader gets at most one batch in this time. */
const BATCH_MS = 30;
const PAGE_ENTRIES = 200;

export interface TreeEvent {
  /** The agents that have changed. In the first event, all of them. */
  agents: AgentView[];
  /** All that wait for a person now, oldest first. */
  requests: RequestView[];
  /** New entries of any of the tree's transcripts, if they were asked for. */
  entries: EntryView[];
}

export function waitingRequests(context: Context, rootId?: string): RequestView[] {
  const requests = context.read.requests.unanswered().filter((request) => !rootId || request.rootId === rootId);
  return requests.map((request) => requestViewOf(context, request));
}

export const watch = stream({
  summary: "Watch a tree's agents and requests; without a target, those of every tree, beginning with the busy agents.",
  input: z.strictObject({
    target: field.address.optional().describe("Any agent of the tree"),
    entriesSince: z.number().optional().describe("Also give the tree's transcript entries from this time on"),
    onlyWarnings: field.flag.describe("Of those entries, give only the warnings"),
    untilQuiet: field.flag.describe("End once the tree is quiet and nothing is owed"),
    batchMs: z.int().min(0).max(60_000).default(BATCH_MS),
  }),
  needs: ["feed", "clock"],
  async *stream(context, { target, entriesSince, onlyWarnings, untilQuiet, batchMs }): AsyncGenerator<TreeEvent, void> {
    const { read, durable, feed, signal } = context;
    const rootId = target && resolveAddress(read, context.caller, target).rootId;
    using changes = feed.subscribe(signal);
    const sent = new Map<string, number>();
    const newEntries = (id: string) => {
      if (entriesSince === undefined) return [];
      const seq = sent.get(id) ?? read.transcripts.lastSeqBefore(id, entriesSince);
      const entries = onlyWarnings ? read.transcripts.warningsAfter(id, seq) : read.transcripts.after(id, seq);
      sent.set(id, read.transcripts.lastSeq(id));
      return entries.map((entry) => entryViewOf(entry));
    };
    const isOver = () => Boolean(untilQuiet && rootId && !read.agents.anyUnfinished(rootId));
    const shownBusy = new Set<string>();
    let agents = rootId ? read.agents.inTree(rootId) : read.agents.unfinished();
    for (let isFirst = true; ; isFirst = false) {
      const over = isOver();
      // The end can be read before the commit that announces it, and the last event must leave no agent shown busy.
      if (over) agents = [...shownBusy.union(new Set(agents.map(({ id }) => id)))].map((id) => read.agents.get(id));
      for (const { id, busySince } of agents) shownBusy[busySince === null ? "delete" : "add"](id);
      if (isFirst || agents.length > 0) {
        const entries = agents.flatMap(({ id }) => newEntries(id)).sort((a, b) => a.at - b.at);
        const event = {
          agents: agents.map((agent) => viewOf(context, agent)),
          requests: waitingRequests(context, rootId),
          entries,
        };
        await durable();
        yield event;
      }
      if (over) return;
      await pause(context, batchMs, isOver);
      const ids = await changes.next();
      // So that every change up to now has been announced, and the last event leaves nothing out.
      await durable();
      agents = [...ids.union(changes.take())]
        .flatMap((id) => read.agents.find(id) ?? [])
        .filter((agent) => !rootId || agent.rootId === rootId);
    }
  },
});

/** Waits out a batch, but not past the end. */
async function pause(
  { feed, clock, signal }: Context<User, "feed" | "clock">,
  delayMs: number,
  isOver: () => boolean,
): Promise<void> {
  const over = new AbortController();
  const either = AbortSignal.any([signal, over.signal]);
  const ended = feed.until(either, undefined, () => isOver() || undefined);
  await Promise.race([sleep(clock, delayMs, either), ended]).finally(() => over.abort());
}

export interface TranscriptEvent {
  /** In order, and each once. */
  entries: EntryView[];
  /** What to add to the reply being written. With `reset`, what was there is void, or has become an entry. */
  draft?: Draft & { reset: boolean };
  /** The mail that waits to be read, in the first event and whenever it changes. */
  unread?: UnreadView[];
}

export const follow = stream({
  summary:
    "Follow an agent's transcript as it is written. To reconnect without a gap or a repeat, give the last `seq` seen.",
  input: z.strictObject({
    target: field.address,
    after: z.int().nonnegative().optional().describe("By default, it begins with the last 200 entries"),
  }),
  needs: ["feed", "clock"],
  async *stream(
    { read, durable, feed, signal, clock, caller },
    { target, after },
  ): AsyncGenerator<TranscriptEvent, void> {
    const { id } = resolveAddress(read, caller, target);
    using changes = feed.subscribe(signal, id);
    let seq = after ?? Math.max(0, read.transcripts.lastSeq(id) - PAGE_ENTRIES);
    let shown: { of?: Draft; text: number; reasoning: number } | undefined;
    let mailboxVersion: string | undefined;
    while (true) {
      const entries = read.transcripts.after(id, seq, PAGE_ENTRIES).map((entry) => entryViewOf(entry));
      seq = entries.at(-1)?.seq ?? seq;
      const current = feed.draftOf(id);
      const from = shown && shown.of === current ? shown : undefined;
      const draft = {
        text: current?.text.slice(from?.text) ?? "",
        reasoning: current?.reasoning.slice(from?.reasoning) ?? "",
        reset: !from,
      };
      shown = { of: current, text: current?.text.length ?? 0, reasoning: current?.reasoning.length ?? 0 };
      const version = read.mailbox.versionOf(id);
      const unread = version === mailboxVersion ? undefined : unreadMailOf(read, id);
      mailboxVersion = version;
      await durable();
      const hasDraft = draft.reset || draft.text || draft.reasoning;
      if (hasDraft || unread || entries.length > 0)
        yield { entries, ...(hasDraft && { draft }), ...(unread && { unread }) };
      if (entries.length === PAGE_ENTRIES) continue;
      await sleep(clock, BATCH_MS, signal);
      await changes.next();
    }
  },
});
