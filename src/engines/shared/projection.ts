// From stored entries to what a model is sent. It is a pure function of the entries and the window, so a request is
// the same after a restart, and stored history never needs rewriting.
import { callsOf, type Message, type Prompt, type Reply, type Result } from "../../base/message.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { envelope, renderMail } from "../../core/tree/envelope.ts";
import { addressOf } from "../../core/tree/history.ts";
import { fairShare, shorten } from "./shorten.ts";

/** On the low side, so that estimates of tokens are on the high side. */
export const CHARS_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;
export const TEXT_CHARS_MAX = 30_000;
/** What a message costs at the least: its header, its facts, an address and a few words. */
const MAIL_CHARS_MIN = 700;

export function estimateTokens(message: Message): number {
  const text = message.kind === "reply" ? JSON.stringify(message.parts) : message.text;
  const images = message.kind === "reply" ? 0 : (message.images?.length ?? 0);
  return Math.ceil(Buffer.byteLength(text) / CHARS_PER_TOKEN) + images * IMAGE_TOKENS + 20;
}

/** The most that one step's results, or the mail read together, may fill. */
export function batchChars(windowTokens: number): number {
  return Math.floor((windowTokens * CHARS_PER_TOKEN) / 5);
}

/** Projects a reply, if there is one, and all that came between it and the next. */
export function projectStep(entries: Entry[], windowTokens: number): Message[] {
  const reply = entries.find((entry): entry is Entry<Reply> => entry.body.kind === "reply")?.body;
  const results = entries.filter((entry): entry is Entry<Result> => entry.body.kind === "result");
  const mail = entries.flatMap(({ body, ...entry }) => (body.kind === "mail" ? { ...entry, mail: body.mail } : []));
  const room = batchChars(windowTokens);
  return [...(reply ? [reply, ...projectResults(reply, results, room)] : []), ...projectMail(mail, room)];
}

function projectResults(reply: Reply, results: Entry<Result>[], room: number): Result[] {
  const lengths = results.map(({ body }) => body.text.length);
  const charsMax = Math.min(TEXT_CHARS_MAX, fairShare(lengths, room));
  const byCall = new Map(results.map((entry) => [entry.body.callId, entry]));
  return callsOf(reply).flatMap((call) => {
    const entry = byCall.get(call.id);
    return entry ? { ...entry.body, text: shorten(entry.body.text, charsMax, addressOf(entry)) } : [];
  });
}

function projectMail(entries: (Omit<Entry, "body"> & { mail: Mail })[], room: number): Prompt[] {
  const isOrder = ({ mail }: { mail: Mail }) => mail.kind === "user" || mail.kind === "brief";
  const others = entries.filter((entry) => !isOrder(entry));
  const unshown = new Set(others.slice(Math.floor(room / MAIL_CHARS_MIN)));
  const shown = entries.filter((entry) => !unshown.has(entry));
  const lengthOf = ({ mail }: { mail: Mail }) => renderMail(mail).length;
  // What the user or a parent asks for is cut only when the window leaves no choice.
  const orderChars = fairShare(entries.filter(isOrder).map(lengthOf), room * 2);
  const otherLengths = shown.filter((entry) => !isOrder(entry)).map(lengthOf);
  const otherChars = Math.min(TEXT_CHARS_MAX, fairShare(otherLengths, room));
  const prompts = shown.map((entry): Prompt => {
    const text = renderMail(entry.mail, (body) =>
      shorten(body, isOrder(entry) ? orderChars : otherChars, addressOf(entry)),
    );
    return {
      kind: "prompt",
      text,
      ...(entry.mail.kind === "user" && entry.mail.images && { images: entry.mail.images }),
    };
  });
  const [first] = unshown;
  if (!first) return prompts;
  const notice = `${unshown.size} more messages came with these. Read them with recall, from address ${addressOf(first)}-${entries.at(-1)?.seq}.`;
  return [...prompts, { kind: "prompt", text: envelope("notice", {}, notice) }];
}

export function projectCompaction({ agentId, body }: Entry): Prompt[] {
  if (body.kind !== "compaction") return [];
  const covers = `${agentId}#1-${body.tailSeq - 1}`;
  const note = `Entries ${covers} are summarized here, and recall opens them. From #${body.tailSeq} on, all follows word for word.`;
  return [{ kind: "prompt", text: `${envelope("summary", { covers }, `${note}\n\n${body.summary}`)}\n${body.kept}` }];
}
