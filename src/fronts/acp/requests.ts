// Puts the requests of a whole tree to the person in the editor.
import {
  CreateElicitationResponse,
  type PermissionOption,
  type RequestPermissionRequest,
} from "@agentclientprotocol/sdk";
import { hasCode } from "../../base/refusal.ts";
import { oneLine, printable } from "../../base/text.ts";
import type { Answer, Ask, Calls, RequestView } from "../../client/api.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import { askerOf, linesOf, offersAlways, parseAnswer } from "../view/requests.ts";
import { diffsOf, kindOf, literal } from "./content.ts";
import type { Editor } from "./editor.ts";

const OPTIONS = [
  { optionId: "once", name: "Yes", kind: "allow_once" },
  { optionId: "always", name: "Yes, always in this tree", kind: "allow_always" },
  { optionId: "no", name: "No", kind: "reject_once" },
] as const satisfies PermissionOption[];

export class Requests {
  /** The question that was put as a message, for the next prompt to answer. */
  question: RequestView | undefined;
  /** Each waiting request that has been put. Its controller aborts once it no longer waits. */
  private readonly open = new Map<string, AbortController>();

  /** `onUnanswered` is called when the editor hands a request back with no decision. */
  constructor(
    private readonly calls: Calls,
    private readonly editor: Editor,
    private readonly folder: string,
    private readonly onUnanswered: (request: RequestView) => void,
  ) {}

  update(waiting: RequestView[]): void {
    for (const [id, withdrawn] of this.open) {
      if (waiting.some((request) => request.id === id)) continue;
      if (this.question?.id === id) this.question = undefined;
      this.open.delete(id);
      withdrawn.abort();
    }
    for (const request of waiting) {
      // One question at a time, so that it is clear which one an answer is for.
      if (this.open.has(request.id) || (request.ask.kind === "question" && this.question)) continue;
      const withdrawn = new AbortController();
      this.open.set(request.id, withdrawn);
      this.put(request, withdrawn.signal).catch((error) => {
        if (withdrawn.signal.aborted) return;
        this.editor.log(error);
        this.onUnanswered(request);
      });
    }
  }

  /** Returns false if no question waits for this text. */
  async answerQuestion(text: string): Promise<boolean> {
    const request = this.question;
    const answer = request && parseAnswer(request.ask, text);
    if (!answer) return false;
    this.question = undefined;
    await this.answer(request, answer);
    return true;
  }

  private async put(request: RequestView, signal: AbortSignal): Promise<void> {
    const { ask } = request;
    if (ask.kind === "question" && !this.editor.capabilities.elicitation?.form) {
      this.question = request;
      return this.editor.say(`${textOf(request)}\n\nYour next message is the answer.`);
    }
    const answer = await (ask.kind === "question" ? this.elicit(request, signal) : this.permit(request, ask, signal));
    if (signal.aborted) return;
    if (answer) await this.answer(request, answer);
    else this.onUnanswered(request);
  }

  private async permit(request: RequestView, ask: Ask & { kind: "permission" }, signal: AbortSignal) {
    const { client, sessionId } = this.editor;
    const toolCallId = `request ${request.id}`;
    const kind = kindOf(ask.tool);
    const diffs = kind === "edit" && ask.detail.startsWith("--- ") ? diffsOf(ask.detail, this.folder) : [];
    const asker = request.ancestry.length > 1 ? `${askerOf(request)}: ` : "";
    const content = diffs.length > 0 ? diffs : literal(ask.detail);
    const toolCall = { toolCallId, title: asker + oneLine(ask.reason, 500), kind, status: "pending", content } as const;
    const options = OPTIONS.filter(({ optionId }) => optionId !== "always" || offersAlways(ask));
    let answer: Answer | undefined;
    this.editor.update({ sessionUpdate: "tool_call", ...toolCall });
    signal.addEventListener("abort", () => {
      const status = answer?.kind === "no" ? "failed" : "completed";
      const title = answer ? toolCall.title : `No longer asked: ${toolCall.title}`;
      this.editor.update({ sessionUpdate: "tool_call_update", toolCallId, status, title });
    });
    const params: RequestPermissionRequest = { sessionId, toolCall, options };
    const { outcome } = await client.request("session/request_permission", params, { cancellationSignal: signal });
    const chosen = outcome.outcome === "selected" && options.find(({ optionId }) => optionId === outcome.optionId);
    if (chosen) answer = { kind: chosen.optionId };
    return answer;
  }

  private async elicit(request: RequestView, signal: AbortSignal): Promise<Answer | undefined> {
    const { client, sessionId } = this.editor;
    const response = await client.request(
      "elicitation/create",
      {
        sessionId,
        mode: "form",
        message: printable(textOf(request)),
        requestedSchema: { properties: { answer: { type: "string", title: "Answer" } }, required: ["answer"] },
      },
      { cancellationSignal: signal },
    );
    if (response.action === "decline") return { kind: "no" };
    const typed = CreateElicitationResponse.isAccept(response) && response.content?.answer;
    return typeof typed === "string" ? parseAnswer(request.ask, typed) : undefined;
  }

  private async answer({ id }: RequestView, answer: Answer): Promise<void> {
    try {
      await retryOnDaemonLoss(() => this.calls.call("answer", { request: id, answer }));
    } catch (error) {
      // It was answered elsewhere, or by this very call just before the daemon was lost.
      if (!hasCode(error, "unknown_request")) throw error;
    }
  }
}

function textOf(request: RequestView): string {
  return [`${askerOf(request)} asks:`, "", ...linesOf(request.ask)].join("\n");
}
