// At every request pi-ai searches each text of the history for lone surrogates, and its client encodes them all again.
// With a long history that costs more than all the rest. So a long text is encoded once, passes through pi-ai as a short
// placeholder, and is put back into the request's body.

import type * as Pi from "@earendil-works/pi-ai";

const LONG_CHARS = 300;

/** A text as it stands between the quotes of a JSON string. */
type Encoded = Buffer<ArrayBuffer>;

export class LongTexts {
  /** Stands on both sides of a text's number. It is random, so that no text can pass for a placeholder. */
  private readonly mark = crypto.randomUUID().slice(-17);
  private readonly encoded: Encoded[] = [];

  /** Changes `message` in place. A text that pi-ai would mend is left to it. */
  setAside({ content }: Pi.Message): void {
    if (typeof content === "string") return;
    for (const block of content) {
      if (block.type !== "text" || block.text.length < LONG_CHARS || !block.text.isWellFormed()) continue;
      const number = this.encoded.push(Buffer.from(JSON.stringify(block.text)).subarray(1, -1)) - 1;
      block.text = `${this.mark}${number}${this.mark}`;
    }
  }

  putBack(body: RequestInit["body"]): RequestInit["body"] {
    if (this.encoded.length === 0) return body;
    if (typeof body !== "string")
      throw new Error("A request's body is not text, so its placeholders cannot be filled.");
    const pieces: (string | Encoded)[] = body.split(this.mark);
    for (let at = 1; at < pieces.length; at += 2) pieces[at] = this.encoded[Number(pieces[at])] as Encoded;
    return new Blob(pieces);
  }
}
