import { oneLine } from "../../base/text.ts";

export const TITLE_CHARS_MAX = 60;
/** What a tree is called until the user first writes to it. */
export const UNTITLED = "New conversation";

const SHORT_CHARS_MAX = 48;
const READ_CHARS_MAX = 2000;
const MARKUP = /^(?:(?:#+|[>*-]|\d+[.)])\s+)+|`|\*\*|\[Image #\d+[^\]]*\]/g;
const COURTESY =
  /^(?:(?:hi|hello|hey|ok|okay|so)[,.!]\s+|(?:please|(?:can|could|would) you|i(?: want| need| would like|['’]d like) you to),?\s+)+/i;
const DANGLING =
  /(?:\s+(?:a|an|and|as|at|by|for|from|in|is|of|on|or|so|that|the|into|to|when|which|with))+$|[\s,;:]+$/i;

/** A tree's title, from the first sentence of its prompt. It asks no model, so it costs nothing and is there at once. */
export function titleOf(prompt: string): string {
  const lines = prompt.trimStart().slice(0, READ_CHARS_MAX).split("\n");
  const plain = lines.map((line) => (line.startsWith("```") ? "" : line.trim().replace(MARKUP, "").trim()));
  const asked = plain.map((line) => `${line} `.replace(COURTESY, "")).find((line) => /[\p{L}\p{N}]/u.test(line));
  const line = oneLine(asked ?? prompt, READ_CHARS_MAX);
  if (line.length <= SHORT_CHARS_MAX) return line;
  const [sentence = line] = line.split(/(?<=.{12})(?:[.?!:;]\s|[。？！])/);
  if (sentence.length <= SHORT_CHARS_MAX) return sentence;
  const wordEnd = sentence.lastIndexOf(" ", SHORT_CHARS_MAX - 1);
  if (wordEnd < SHORT_CHARS_MAX / 2) return oneLine(sentence, SHORT_CHARS_MAX);
  return `${sentence.slice(0, wordEnd).replace(DANGLING, "")}…`;
}
