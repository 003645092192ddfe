// Opening, naming and exporting a tree.
import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import { findType } from "../../config/types.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../agents/prepare.ts";
import type { Outcome } from "../store/outcome.ts";
import type { Tx } from "../store/tables.ts";
import { resolveAddress } from "../tree/addresses.ts";
import { lastOutcome } from "../tree/outcomes.ts";
import { TITLE_CHARS_MAX, UNTITLED } from "../tree/titles.ts";
import * as field from "./fields.ts";
import { lookupOf, operation, stream } from "./operation.ts";
import { type AgentView, type EntryView, entryViewOf, viewOf } from "./views.ts";

export const open = operation({
  summary: "Make a new tree whose root is idle until it is sent a message, which also gives it its title.",
  input: z.strictObject({
    type: field.word.optional(),
    model: field.word.optional(),
    effort: field.effort.optional(),
    planning: field.flag,
  }),
  needs: [...TO_MAKE_AGENTS, "feed"],
  async run(context, input) {
    const lookup = lookupOf(context);
    const type = findType(lookup, input.type ?? "general");
    const make = await prepareAgent(context, lookup, { ...input, type, title: UNTITLED });
    return (tx: Tx) => {
      const { agent, notes } = make(tx);
      return { agent: viewOf(context, agent), notices: notes };
    };
  },
});

export const rename = operation({
  summary: `Give an agent a new title, of which ${TITLE_CHARS_MAX} characters are kept. A tree has the title of its root.`,
  input: z.strictObject({ target: field.address, title: field.word }),
  needs: ["feed"],
  run:
    (context, { target, title }) =>
    (tx: Tx) => {
      const { id } = resolveAddress(tx, context.caller, target);
      tx.agents.update(id, { title: oneLine(title, TITLE_CHARS_MAX) });
      return viewOf(context, tx.agents.get(id));
    },
});

export type ExportEvent = { agent: AgentView; outcome: Outcome | null } | { entry: EntryView };

export const exportTree = stream({
  summary: "Give an agent and all below it as they are now, parents first. Each is followed by its whole transcript.",
  input: z.strictObject({ target: field.address }),
  needs: ["feed"],
  async *stream(context, { target }): AsyncGenerator<ExportEvent, void> {
    const { read, caller, durable } = context;
    const agents = read.agents.subtree(resolveAddress(read, caller, target).id).map((agent) => ({
      agent: viewOf(context, agent),
      outcome: lastOutcome(read, agent),
      lastSeq: read.transcripts.lastSeq(agent.id),
    }));
    await durable();
    for (const { agent, outcome, lastSeq } of agents) {
      yield { agent, outcome };
      const next = (seq: number) => read.transcripts.after(agent.id, seq, 1)[0];
      for (let entry = next(0); entry && entry.seq <= lastSeq; entry = next(entry.seq)) {
        yield { entry: entryViewOf(entry, { whole: true }) };
      }
    }
  },
});
