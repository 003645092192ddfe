import { type Part, tokensOf } from "../../base/message.ts";
import { printable } from "../../base/text.ts";
import type { Calls, EntryView, TranscriptEvent } from "../../client/api.ts";
import { extendDraft, NO_DRAFT } from "../view/live.ts";
import { type Row, Rows } from "../view/transcript.ts";
import type { Children } from "./children.ts";
import { contentOfResult, contentOfStatus, kindOf, locationsOf, planOf } from "./content.ts";
import type { Editor } from "./editor.ts";
import { type ReplyText, StreamedReply } from "./reply.ts";

/** Shows the root's transcript in the editor: each entry once, and the reply that is being written. */
export class Transcript {
  /** The last entry that was shown. */
  seq = 0;
  /** How much of the model's window the last reply used. */
  contextTokens = 0;
  /** The prompts that the editor sent and shows already, until they come back as entries. */
  readonly ownPrompts: string[] = [];
  private readonly rows = new Rows();
  private draft = NO_DRAFT;
  private reply: StreamedReply;

  constructor(
    private readonly calls: Calls,
    private readonly editor: Editor,
    private readonly children: Children,
    private readonly folder: string,
  ) {
    this.reply = new StreamedReply(editor);
  }

  async show({ entries, draft }: TranscriptEvent): Promise<void> {
    for (const entry of entries) {
      const { agentId: target, seq, body, clipped } = entry;
      // Half a diff would show a change that was never made.
      const needsWhole = clipped && body.kind === "result" && body.diff;
      this.showEntry(needsWhole ? await this.calls.call("entry", { target, seq }) : entry);
    }
    if (!draft) return;
    this.draft = extendDraft(this.draft, draft);
    this.reply.show(this.draft);
  }

  private showEntry(entry: EntryView): void {
    const { body } = entry;
    if (body.kind === "reply") {
      this.contextTokens = tokensOf(body.usage);
      this.reply.show({ reasoning: textIn(body.parts, "reasoning"), text: textIn(body.parts, "text") });
    } else if (body.kind === "partial") {
      this.reply.show(body);
      this.reply.cutOff("text");
    }
    if (body.kind === "reply" || body.kind === "partial") this.reply = new StreamedReply(this.editor);
    for (const row of this.rows.add([entry])) this.showRow(row);
    this.seq = entry.seq;
    this.children.showUntil(entry.at);
  }

  private showRow(row: Row): void {
    if (row.kind === "user") this.showPrompt(row);
    else if (row.kind === "call") this.showCall(row);
    else if (row.kind === "status" && !row.minor) {
      this.editor.update({
        sessionUpdate: "tool_call",
        toolCallId: row.key,
        title: printable(row.heading),
        kind: "other",
        status: row.tone === "bad" ? "failed" : "completed",
        content: contentOfStatus(row),
      });
    }
  }

  private showPrompt({ key: messageId, text, images = [] }: Row & { kind: "user" }): void {
    const own = this.ownPrompts.indexOf(text);
    if (own >= 0) return void this.ownPrompts.splice(own, 1);
    const pictures = images.map(
      ({ mediaType, base64 }) => ({ type: "image", mimeType: mediaType, data: base64 }) as const,
    );
    for (const content of [{ type: "text", text } as const, ...pictures])
      this.editor.update({ sessionUpdate: "user_message_chunk", messageId, content });
  }

  private showCall({ key: toolCallId, call, summary, result }: Row & { kind: "call" }): void {
    // A call that starts an agent is shown as that agent, so it appears here only if it was refused.
    const startsAgent = call.name === "agent" || call.name === "workflow";
    if (startsAgent === Boolean(result)) {
      this.editor.update({
        sessionUpdate: "tool_call",
        toolCallId,
        name: call.name,
        title: summary,
        kind: kindOf(call.name),
        status: "in_progress",
        locations: locationsOf(call, this.folder),
        rawInput: call.input,
      });
    }
    if (!result) return;
    const status = result.isError ? "failed" : "completed";
    const content = contentOfResult(result, this.folder);
    this.editor.update({ sessionUpdate: "tool_call_update", toolCallId, status, content });
    const entries = !result.isError && planOf(call);
    if (entries) this.editor.update({ sessionUpdate: "plan", entries });
  }
}

function textIn(parts: Part[], kind: keyof ReplyText): string {
  return parts.map((part) => (part.kind === kind ? part.text : "")).join("");
}
