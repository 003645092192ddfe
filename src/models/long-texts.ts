// At every request pi-ai searches each text of the history for lone surrogates, and its client encodes them all again.
// With a long history that costs more than all the rest. So a long text is encoded once, passes through pi-ai as a short
// placeholder, and is put back into the request's body.

import type * as Pi from "@earendil-works/pi-ai";

const LONG_CHARS = 300;

export type BodyPiece = Buffer<ArrayBuffer>;

export class LongTexts {
  /** Stands on both sides of a text's number. It is random, so that no text can pass for a placeholder. */
  private readonly mark = crypto.randomUUID().slice(-17);
  /** By its number, each text as it stands between the quotes of a JSON string. */
  private readonly encoded = new Map<string, BodyPiece>();
  private count = 0;

  /** Changes `message` in place. A text that pi-ai would mend is left to it. */
  setAside({ content }: Pi.Message): void {
    if (typeof content === "string") return;
    for (const block of content) {
      if (block.type !== "text" || block.text.length < LONG_CHARS || !block.text.isWellFormed()) continue;
      const number = String(this.count++);
      this.encoded.set(number, Buffer.from(JSON.stringify(block.text)).subarray(1, -1));
      block.text = `${this.mark}${number}${this.mark}`;
    }
  }

  /** `json` in pieces, with each text in place of its placeholder. */
  putBack(json: string): BodyPiece[] {
    return json
      .split(this.mark)
      .map((part, at) => (at % 2 ? (this.encoded.get(part) as BodyPiece) : Buffer.from(part)));
  }

  /** As `putBack`, for the last time that these texts are needed. */
  takeBack(json: string): BodyPiece[] {
    const pieces = this.putBack(json);
    for (const [at, part] of json.split(this.mark).entries()) if (at % 2) this.encoded.delete(part);
    return pieces;
  }
}
