// Going back to one of the user's earlier messages. The history is copied into a new tree, and the original stays as it is.

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { findType } from "../../config/types.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../../core/agents/prepare.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, operation, type User } from "../../core/operations/operation.ts";
import { isClientOf } from "../../core/operations/turn.ts";
import { viewOf } from "../../core/operations/views.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tx } from "../../core/store/tables.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { addressOf } from "../../core/tree/history.ts";
import { notify } from "../../core/tree/mail.ts";
import { TITLE_CHARS_MAX } from "../../core/tree/titles.ts";
import { allIntervalsOf, undoSince } from "../../workspaces/operations/undo.ts";

const POINTS_MAX = 1000;
const MARK = " (rewound)";

function rootOf({ read, caller }: Context<User>, target: string): Agent {
  const root = read.agents.get(resolveAddress(read, caller, target).rootId);
  if (read.traitsOf(root).keepsHistory) return root;
  throw new Refusal("cannot_fork", `${label(root)} keeps its history outside Coppice. Start a new conversation.`);
}

export const rewindPoints = operation({
  summary: `List the user's last ${POINTS_MAX} messages to a tree's root, latest first, each in one line. \`hasChanges\` says that the tree has changed the user's files since.`,
  input: z.strictObject({ target: field.address.describe("Any agent of the tree") }),
  query: true,
  run(context, { target }) {
    const { id } = rootOf(context, target);
    const changedAt = allIntervalsOf(context.read, id).reduce((latest, { turn }) => Math.max(latest, turn), -1);
    return context.read.transcripts.lastFromUser(id, POINTS_MAX).map(({ seq, at, body: { mail } }) => ({
      seq,
      at,
      line: oneLine(mail.text, 200),
      hasChanges: mail.turn !== undefined && mail.turn <= changedAt,
    }));
  },
});

export const rewind = operation({
  summary:
    "Fork a tree's root as it was before one of the user's messages, into a new tree that is idle. The original is " +
    "kept, with its children. It answers with that message, to be changed and sent again.",
  input: z.strictObject({
    target: field.address.describe("Any agent of the tree"),
    seq: z.int().positive().describe("The message, from `rewindPoints`"),
    files: field.flag.describe(
      "Also undo what the tree has done to the user's files since. A conflict refuses the whole",
    ),
  }),
  needs: [...TO_MAKE_AGENTS, "feed", "workspaceManager"],
  async run(context, { target, seq, files }) {
    const { read } = context;
    const root = rootOf(context, target);
    const body = read.transcripts.at(root.id, seq)?.body;
    if (body?.kind !== "mail" || body.mail.kind !== "user")
      throw new Refusal(
        "unknown_entry",
        `${addressOf({ agentId: root.id, seq })} is not a message of the user's. Choose one that is.`,
      );
    const { text, images = [], turn } = body.mail;
    if (files && turn === undefined)
      throw new Refusal(
        "usage",
        "That message is too old to go back to with files. Rewind without them, and use undo.",
      );
    const lookup = lookupForFork(context, root.id);
    const make = await prepareAgent(context, lookup, {
      type: findType(lookup, root.type),
      engine: root.engine,
      title: oneLine(root.title.replace(MARK, ""), TITLE_CHARS_MAX - MARK.length) + MARK,
      model: root.model,
      host: root.workspace.host,
      effort: root.effort ?? undefined,
      planning: read.profiles.get(root.profile).planning,
    });
    const restored = files && turn !== undefined ? await undoSince(context, root.id, turn) : [];
    return (tx: Tx) => {
      const { id } = make(tx).agent;
      inherit(tx, id, root, seq - 1);
      return { agent: viewOf(context, tx.agents.get(id)), message: { text, images }, restored };
    };
  },
});

/** A fork that takes the original's environment would not know that a restart has left secrets out of it. */
function lookupForFork({ read, caller, environments }: Context<User, "environments">, rootId: string): ConfigLookup {
  const tree = read.trees.get(rootId);
  if (isClientOf(caller, tree)) return environments.lookupAt(tree.folder, caller.env);
  environments.requireSecrets(rootId, "The fork");
  return environments.lookupOf(rootId);
}

function inherit(tx: Tx, id: string, original: Agent, throughSeq: number): void {
  for (const { at, body } of tx.transcripts.between(original.id, 1, throughSeq)) tx.transcripts.append(id, at, body);
  const { seq } = tx.transcripts.append(id, tx.now(), { kind: "fork", agentId: original.id, throughSeq });
  tx.agents.update(id, { prefix: original.prefix, endedSeq: seq });
  if (!tx.transcripts.lastReply(id)) return;
  const { profile, workspace } = tx.agents.get(id);
  const facts = [
    `The user went back to this point, in a fork. You are now ${id}, and addresses that begin ${original.id}# begin ${id}#.`,
    "You have no children and no background commands.",
    `Directory: ${workspace.directory}. Its files may have changed since you saw them, so read before you edit.`,
    `Plan mode is ${tx.profiles.get(profile).planning ? "on" : "off"}.`,
  ];
  notify(tx, id, facts.join(" "), { introduction: true });
}
