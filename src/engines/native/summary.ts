// Tells a summary from the reply of a model that has simply gone on with its work.
import { callsOf, type Reply } from "../../base/message.ts";
import { answerOf } from "./non-answers.ts";

/** Below this, text that does not call itself a summary is in doubt. */
const PLAUSIBLE_CHARS = 400;
const WORDS_MIN = 5;
/** However long the text, this last line shows that the model is still at work. */
const GOES_ON = /(\blet me (?!know).*|:)$/i;
const NEXT_STEP =
  /(^|[.!,]\s+)((now|first|next),? )?(let me|let's|i('ll| will|'m going to| am going to| need to| should| can't| cannot))\b|[?…]$/i;

/** `wasReminded`: the model has been told that its last reply was no summary, so a terse one is what it has to give. */
export function summaryIn(reply: Reply, wasReminded: boolean): string | undefined {
  const text = answerOf(reply);
  const tagged = /<summary>(.*)<\/summary>/s.exec(text)?.[1]?.trim();
  // A summary without our tags may well quote HTML's.
  if (tagged !== undefined && (text.startsWith("<summary>") || text.endsWith("</summary>"))) return tagged || undefined;
  if (reply.truncated || callsOf(reply).length > 0 || GOES_ON.test(text)) return undefined;
  if (text.length >= PLAUSIBLE_CHARS || /^\W*summary/i.test(text)) return text;
  const isTerse = text.split(/\s+/).length >= WORDS_MIN && !NEXT_STEP.test(text.replaceAll("’", "'"));
  return wasReminded && isTerse ? text : undefined;
}
