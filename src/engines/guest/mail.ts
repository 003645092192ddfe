// A guest fetches its own mail. What it has not acknowledged it is given again.

import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import { label, renderMail } from "../../core/tree/envelope.ts";
import { addressOf } from "../../core/tree/history.ts";
import { shorten } from "../shared/shorten.ts";
import { conversation, hold, isHeldByAnother } from "./ownership.ts";
import { collectMail, hasMail, isDueToWake, unacknowledged } from "./rules.ts";
import type { Guest } from "./tables.ts";
import { guestsIn } from "./tables.ts";

/** Harnesses cut longer texts themselves, and leave no address for the rest. */
export const TEXT_CHARS_SENT = 20_000;
const HEADING_CHARS_MAX = 120;

interface Letter {
  /** Its entry in the guest's transcript. */
  seq: number;
  text: string;
  /** For a person. */
  heading: string;
}

export interface Delivery {
  tree: string;
  letters: Letter[];
  /** The conversation should go on by itself once it has these. */
  wakes: boolean;
  /** Some agent of the tree is still at work. */
  busy: boolean;
  stopped: boolean;
  /** A person has the conversation on screen. */
  isShown: boolean;
}

function headingOf(mail: Mail): string {
  if (mail.kind === "outcome") return `${label(mail.from)}: ${mail.outcome.verdict ?? mail.outcome.status}`;
  if (mail.kind === "notice") return oneLine(mail.text, HEADING_CHARS_MAX);
  return "from" in mail ? `message from ${label(mail.from)}` : mail.kind;
}

function isAtWork(tables: Tables, { rootId }: Guest): boolean {
  return tables.agents.anyUnfinished(rootId);
}

function deliveryOf(tables: Tables, guest: Guest): Omit<Delivery, "isShown"> {
  const letters = unacknowledged(tables, guest).map((entry) => ({
    seq: entry.seq,
    text: renderMail(entry.body.mail, (body) => shorten(body, TEXT_CHARS_SENT, addressOf(entry))),
    heading: headingOf(entry.body.mail),
  }));
  const stopped = tables.agents.get(guest.rootId).latch !== null;
  const busy = tables.agents.anyBusy(guest.rootId);
  return { tree: guest.rootId, letters, wakes: isDueToWake(tables, guest), busy, stopped };
}

export const guestMail = operation({
  summary: "Fetch the mail that an outside conversation has not acknowledged. Null if it has no tree here.",
  input: conversation.extend({
    wait: z
      .enum(["always", "unlessShown"])
      .optional()
      .describe("First wait for mail that wakes, or for the tree to rest"),
  }),
  needs: ["feed", "screens"],
  async run({ read, feed, screens, signal }, { wait, ...given }) {
    const isShown = () => screens.viewersOf(given.conversation).length > 0;
    const isReady = () => {
      const guest = guestsIn(read).find(given);
      if (!guest || isDueToWake(read, guest) || !isAtWork(read, guest)) return true;
      return (wait === "unlessShown" && isShown()) || undefined;
    };
    if (wait) await feed.until(signal, undefined, isReady);
    return (tx: Tx): Delivery | null => {
      const guest = guestsIn(tx).find(given);
      if (!guest || isHeldByAnother(guest, given.pid)) return null;
      hold(tx, guest, given.pid);
      collectMail(tx, guest.rootId);
      return { ...deliveryOf(tx, guestsIn(tx).of(guest.rootId) ?? guest), isShown: isShown() };
    };
  },
});

export const guestAcknowledge = operation({
  summary: "Say how far a guest's conversation has its mail. An earlier entry than before takes that back.",
  input: z.strictObject({ tree: field.address, seq: z.int().nonnegative() }),
  run:
    (_, { tree, seq }) =>
    (tx: Tx) =>
      guestsIn(tx).update(tree, { acknowledgedSeq: Math.min(seq, tx.transcripts.lastSeq(tree)) }),
});

export const guests = operation({
  summary: "List the trees of a harness's conversations in the client's folder, newest first.",
  input: conversation.pick({ host: true, pid: true }),
  query: true,
  run: ({ read, caller }, { host, pid }) =>
    guestsIn(read)
      .inFolder(host, caller.folder)
      .map((guest) => ({
        tree: guest.rootId,
        client: guest.client,
        conversation: guest.conversation,
        isHeld: isHeldByAnother(guest, pid),
        isPending: isAtWork(read, guest) || hasMail(read, guest),
      })),
});
