// At every request pi-ai searches each text for lone surrogates, which with a long history costs as much as all the
// rest. Tool results are the bulk of a history, so long ones that have none pass through it as short placeholders,
// and its `onPayload` hook puts them back.

import type * as Pi from "@earendil-works/pi-ai";

const LONG_CHARS = 500;
/** Random, so that no text can pass for a placeholder. It never leaves the process. */
const MARK = `@${crypto.randomUUID()}:`;
const PLACEHOLDER = new RegExp(`${MARK}\\d+;`, "g");

/** Changes `history` in place, and gives the `onPayload` hook that must go with it. */
export function setAsideLongResults(history: Pi.Message[]): (payload: unknown) => void {
  const texts = new Map<string, string>();
  for (const message of history) {
    if (message.role !== "toolResult") continue;
    for (const block of message.content) {
      if (block.type !== "text" || block.text.length < LONG_CHARS || !block.text.isWellFormed()) continue;
      const placeholder = `${MARK}${texts.size};`;
      texts.set(placeholder, block.text);
      block.text = placeholder;
    }
  }
  return (payload) => {
    if (texts.size > 0) putBack(payload, texts);
  };
}

/** Looks inside every string, since each wire format has its own place for a result, and some add words around it. */
function putBack(node: unknown, texts: Map<string, string>): void {
  if (typeof node !== "object" || node === null) return;
  const fields = node as Record<string, unknown>;
  for (const key of Object.keys(fields)) {
    const value = fields[key];
    if (typeof value !== "string") putBack(value, texts);
    else if (value.includes(MARK)) {
      // `replace` copies the text, so a placeholder that stands alone is looked up.
      fields[key] = texts.get(value) ?? value.replace(PLACEHOLDER, (found) => texts.get(found) ?? found);
    }
  }
}
