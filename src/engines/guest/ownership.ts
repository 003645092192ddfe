// Which conversation, in which process, has which tree.
import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import type { Tx } from "../../core/store/tables.ts";
import { signal } from "../../host/local/processes/ending.ts";
import { startsAgents } from "./rules.ts";
import type { Guest } from "./tables.ts";
import { guestsIn, HARNESSES } from "./tables.ts";

export const conversation = z.strictObject({
  host: z.enum(HARNESSES).describe("The harness that holds the conversation"),
  conversation: field.word.describe("The harness's id for it"),
  pid: z.int().positive().describe("The process that speaks for it"),
});

type Conversation = z.infer<typeof conversation>;

export function hold(tx: Tx, guest: Guest, pid: number): void {
  if (guest.pid === pid) return;
  // A crash can leave the request of a call that nobody waits for.
  if (!isHeldByAnother(guest, pid)) tx.requests.removeAll(guest.rootId);
  guestsIn(tx).update(guest.rootId, { pid });
}

export function isHeldByAnother(guest: Guest, pid: number): boolean {
  return guest.pid !== pid && guest.conversation !== null && signal(guest.pid, 0);
}

function adopt(tx: Tx, guest: Guest, by: Conversation): string {
  const own = guestsIn(tx).find(by);
  if (own) guestsIn(tx).update(own.rootId, { conversation: null });
  hold(tx, guest, by.pid);
  guestsIn(tx).update(guest.rootId, { conversation: by.conversation });
  // So that watchers hear whose it is now.
  tx.agents.update(guest.rootId, { updatedAt: tx.now() });
  return guest.rootId;
}

export const guestAdopt = operation({
  summary: "Give an outside conversation a tree that another in the same folder has left behind.",
  input: conversation.extend({ tree: field.address }),
  run:
    ({ caller }, { tree, ...given }) =>
    (tx: Tx) => {
      const guest = guestsIn(tx)
        .inFolder(given.host, caller.folder)
        .find(({ rootId }) => rootId === tree.toLowerCase());
      if (!guest)
        throw new Refusal("unknown_tree", `No conversation in this folder has left a tree "${oneLine(tree)}".`);
      if (isHeldByAnother(guest, given.pid))
        throw new Refusal("tree_held", `${guest.client} (process ${guest.pid}) still has that tree. Quit it first.`);
      return adopt(tx, guest, given);
    },
});

export const guestContinue = operation({
  summary:
    "Before the first call of a conversation whose id may have changed, give it its client's last tree. " +
    "One that begins by starting an agent may be new, so it takes nobody's mail.",
  input: conversation.extend({ client: field.word, tool: field.word.describe("Of that call") }),
  run:
    ({ caller }, { client, tool, ...given }) =>
    (tx: Tx) => {
      if (startsAgents(tool) || guestsIn(tx).find(given)) return null;
      const isLeft = (guest: Guest) => guest.client === client && !isHeldByAnother(guest, given.pid);
      const last = guestsIn(tx).inFolder(given.host, caller.folder).find(isLeft);
      return last ? adopt(tx, last, given) : null;
    },
});
