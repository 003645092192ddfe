import { printable } from "../../base/text.ts";
import { CUT_OFF } from "../view/transcript.ts";
import type { Editor } from "./editor.ts";

export interface ReplyText {
  reasoning: string;
  text: string;
}

const CHUNKS = { reasoning: "agent_thought_chunk", text: "agent_message_chunk" } as const;

/** One reply on its way to the editor, which can only append: a draft that turns out void cannot be taken back. */
export class StreamedReply {
  private messageId = crypto.randomUUID();
  private readonly sent: ReplyText = { reasoning: "", text: "" };

  constructor(private readonly editor: Editor) {}

  /** Takes the reply so far, and sends what is new. A retry that says the same again sends nothing twice. */
  show(reply: ReplyText): void {
    for (const kind of ["reasoning", "text"] as const) {
      const whole = reply[kind];
      if (this.sent[kind].startsWith(whole)) continue;
      if (!whole.startsWith(this.sent[kind])) this.cutOff(kind);
      this.send(kind, whole.slice(this.sent[kind].length));
      this.sent[kind] = whole;
    }
  }

  cutOff(kind: keyof ReplyText): void {
    if (this.sent[kind]) this.send(kind, `\n\n*${CUT_OFF}*\n\n`);
    this.sent[kind] = "";
    this.messageId = crypto.randomUUID();
  }

  private send(kind: keyof ReplyText, text: string): void {
    const messageId = `${this.messageId} ${kind}`;
    this.editor.update({ sessionUpdate: CHUNKS[kind], messageId, content: { type: "text", text: printable(text) } });
  }
}
