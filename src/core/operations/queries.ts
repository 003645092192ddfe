import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { describeTypesMatching } from "../../config/types.ts";
import { resolveAddress } from "../tree/addresses.ts";
import { lastOutcome } from "../tree/outcomes.ts";
import { roster as rosterOf } from "../tree/roster.ts";
import { isBusy } from "../tree/states.ts";
import * as field from "./fields.ts";
import { agentOperation, folderOf, operation } from "./operation.ts";
import { entryViewOf, unreadMailOf, viewOf } from "./views.ts";

const PAGE_ENTRIES_MAX = 1000;
const TIMELINE_EVENTS_MAX = 20_000;

const scope = {
  folder: field.folder,
  everywhere: field.flag.describe("Every folder"),
};

export const roster = agentOperation({
  summary: "List your parent, siblings, children and background commands.",
  input: z.strictObject({
    all: field.flag.describe("Hidden ones too"),
    types: field.word.optional().describe("Keywords, or *: search the agent types instead"),
  }),
  query: true,
  needs: ["environments"],
  run({ read, caller, environments }, { all, types }) {
    const agent = read.agents.get(caller.id);
    if (types === undefined) return rosterOf(read, agent, { all });
    return describeTypesMatching(environments.lookupOf(agent.rootId), types);
  },
  tool: { name: "agent_list", tell: (text) => ({ text }) },
});

export const list = operation({
  summary: "List a folder's agents, roots included: the latest tree first, and each parent before its children.",
  input: z.strictObject({
    ...scope,
    trees: z.int().positive().optional().describe("Only this many of the latest trees"),
  }),
  query: true,
  needs: ["feed"],
  run(context, { folder, everywhere, trees }) {
    const { read } = context;
    const latest = read.trees.latest(everywhere ? undefined : folderOf(context.caller, folder), trees);
    return latest.flatMap((tree) => read.agents.inTree(tree.id)).map((agent) => viewOf(context, agent));
  },
});

export const trees = operation({
  summary: "List the latest trees, each with its root and counts.",
  input: z.strictObject({ ...scope, limit: z.int().positive().max(10_000).default(100) }),
  query: true,
  needs: ["feed"],
  run(context, { folder, everywhere, limit }) {
    const { read } = context;
    const busy = Map.groupBy(
      read.agents.unfinished().filter(({ state }) => isBusy(state)),
      (agent) => agent.rootId,
    );
    return read.trees.latest(everywhere ? undefined : folderOf(context.caller, folder), limit).map((tree) => ({
      root: viewOf(context, read.agents.get(tree.id)),
      folder: tree.folder,
      spokenAt: tree.spokenAt,
      ...read.agents.countsInTree(tree.id),
      busy: busy.get(tree.id)?.length ?? 0,
      needsInput: busy.get(tree.id)?.filter(({ state }) => state === "needs_input").length ?? 0,
    }));
  },
});

export const agent = operation({
  summary: "Describe one agent, with the outcome of its last run.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["feed"],
  run(context, { target }) {
    const { read } = context;
    const found = resolveAddress(read, context.caller, target);
    const { folder, auto } = read.trees.get(found.rootId);
    return {
      agent: viewOf(context, found),
      outcome: lastOutcome(read, found),
      folder,
      auto,
      jobs: read.jobs.of(found.id),
    };
  },
});

export const transcript = operation({
  summary:
    "Read a page of an agent's transcript: the entries after one, or else the last before one, or else the last.",
  input: z.strictObject({
    target: field.address,
    after: z.int().nonnegative().optional(),
    before: z.int().positive().optional(),
    limit: z.int().positive().max(PAGE_ENTRIES_MAX).default(200),
    whole: field.flag.describe("Do not clip long results"),
  }),
  query: true,
  run({ read, caller }, { target, after, before = Number.MAX_SAFE_INTEGER, limit, whole }) {
    const { id } = resolveAddress(read, caller, target);
    const entries =
      after === undefined ? read.transcripts.before(id, before, limit) : read.transcripts.after(id, after, limit);
    return entries.map((entry) => entryViewOf(entry, { whole }));
  },
});

export const entry = operation({
  summary: "Read one entry of a transcript, whole.",
  input: z.strictObject({ target: field.address, seq: z.int().positive() }),
  query: true,
  run({ read, caller }, { target, seq }) {
    const { id } = resolveAddress(read, caller, target);
    const found = read.transcripts.at(id, seq);
    if (!found)
      throw new Refusal("unknown_entry", `${id} has no entry ${seq}. Its last is ${read.transcripts.lastSeq(id)}.`);
    return entryViewOf(found, { whole: true });
  },
});

export const unread = operation({
  summary: "List the latest 100 messages that an agent has been sent and has yet to read, oldest first.",
  input: z.strictObject({ target: field.address }),
  query: true,
  run: ({ read, caller }, { target }) => unreadMailOf(read, resolveAddress(read, caller, target).id),
});

export const timeline = operation({
  summary: "List a tree's latest changes of state, its mail and the daemon's restarts, in order.",
  input: z.strictObject({ target: field.address.describe("Any agent of the tree") }),
  query: true,
  run: ({ read, caller }, { target }) =>
    read.events.inTree(resolveAddress(read, caller, target).rootId, TIMELINE_EVENTS_MAX),
});

export const wait = operation({
  summary: "Wait until an agent and all below it are quiet and nothing is owed, then give its outcome.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["feed"],
  async run(context, { target }) {
    const { read, feed, signal, caller } = context;
    const { id, rootId } = resolveAddress(read, caller, target);
    const isQuiet = () =>
      id === rootId
        ? !read.agents.anyUnfinished(id)
        : read.agents.subtree(id).every((each) => !isBusy(each.state) && !each.needsCleanup);
    await feed.until(signal, undefined, () => isQuiet() || undefined);
    const found = read.agents.get(id);
    const unmerged = read.agents.subtree(id).filter((each) => each.workspace.unmerged > 0);
    const serving = read.agents.subtree(id).filter((each) => read.jobs.of(each.id).length > 0);
    return {
      agent: viewOf(context, found),
      outcome: lastOutcome(read, found),
      unmerged: unmerged.map((each) => viewOf(context, each)),
      serving: serving.map((each) => viewOf(context, each)),
    };
  },
});
