// pi-ai converts a whole history at every request, which in a long conversation costs more than all the rest of a step.
// In the chat format a step reads the same whatever is around it. So once pi-ai has converted a step, and a later one has
// begun, its bytes are kept here and pi-ai is not given it again.

import type * as Pi from "@earendil-works/pi-ai";
import type { BodyPiece, LongTexts } from "./long-texts.ts";

export const CHAT_API = "openai-completions";

export interface ChatMessage {
  role: string;
  tool_calls?: unknown[];
}

const hasCalls = (message: Pi.Message) =>
  message.role === "assistant" && message.content.some(({ type }) => type === "toolCall");
const isInstruction = ({ role }: ChatMessage) => role === "system" || role === "developer";

export class EarlierSteps {
  /** Stands among a request's messages for all that are kept here. No text can pass for it. */
  private readonly placeholder = { role: crypto.randomUUID() };
  /** The JSON of messages, each followed by a comma. */
  private readonly encoded: BodyPiece[] = [];

  constructor(private readonly longTexts: LongTexts) {}

  /**
   * `sent` is what pi-ai made of `given`. Takes the earlier steps out of both, and leaves the placeholder in `sent`.
   * The cut is at the last reply with calls, since pi-ai never adds or drops one of those.
   */
  takeFrom(sent: ChatMessage[], given: Pi.Message[]): void {
    const first = sent.findIndex((message) => !isInstruction(message));
    const cut = sent.findLastIndex(({ tool_calls }) => tool_calls);
    if (cut > first) {
      const json = JSON.stringify(sent.splice(first, cut - first));
      this.encoded.push(Buffer.concat(this.longTexts.takeBack(`${json.slice(1, -1)},`)));
      given.splice(0, given.findLastIndex(hasCalls));
    }
    if (this.encoded.length > 0) sent.splice(first, 0, this.placeholder);
  }

  /** The pieces of a request's body, with the kept steps and the long texts in their places. */
  putBack(body: string): BodyPiece[] {
    const [before = "", after] = body.split(`${JSON.stringify(this.placeholder)},`);
    const { longTexts } = this;
    if (after === undefined) return longTexts.putBack(before);
    return [...longTexts.putBack(before), ...this.encoded, ...longTexts.putBack(after)];
  }
}
