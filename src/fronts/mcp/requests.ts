// Puts a tree's requests to the person behind an MCP client. The model learns only that one waits.
import type { ElicitRequestFormParams, ElicitResult, Server } from "@modelcontextprotocol/server";
import { messageOf } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import type { Answer, Calls, RequestView } from "../../client/api.ts";
import { LiveTree, readUntilDone, retryOnDaemonLoss } from "../view/live.ts";
import { askerOf, linesOf, offersAlways, parseAnswer } from "../view/requests.ts";

/** A request waits for as long as it takes. */
const UNTIMED = { timeout: 2 ** 31 - 1 };

export class Requests {
  private readonly leaving = new AbortController();
  private tree: { id: string; live: LiveTree; left: AbortController } | undefined;
  private open: { id: string; withdrawn: AbortController } | undefined;
  /** Those that the client could not put to the person, and whether the model has been told. */
  private readonly passed = new Map<string, boolean>();

  /** `onPassed` is called when a request is left to the person's other ways of answering. */
  constructor(
    private readonly calls: Calls,
    private readonly server: Server,
    conversation: string,
    private readonly onPassed: (request: RequestView) => void,
  ) {
    const { signal } = this.leaving;
    const follow = async () => {
      for await (const news of calls.stream("guestNews", { host: "mcp" }, signal)) {
        const own = news.find((each) => each.conversation === conversation);
        if (own && own.tree !== this.tree?.id) this.watch(own.tree);
      }
    };
    void readUntilDone(follow, (error) => this.log(error), signal);
  }

  get hasUntold(): boolean {
    return this.waiting.some(({ id }) => this.passed.get(id) === false);
  }

  /** Whether the model must send the user elsewhere to answer. */
  tell(): boolean {
    const passed = this.waiting.filter(({ id }) => this.passed.has(id));
    for (const { id } of passed) this.passed.set(id, true);
    return passed.length > 0;
  }

  close(): void {
    this.leaving.abort();
  }

  private get waiting(): RequestView[] {
    return this.tree?.live.requests ?? [];
  }

  private watch(id: string): void {
    this.tree?.left.abort();
    const live = new LiveTree(this.calls, id);
    this.tree = { id, live, left: new AbortController() };
    const signal = AbortSignal.any([this.leaving.signal, this.tree.left.signal]);
    const follow = () => live.keep(signal, () => this.advance());
    void readUntilDone(follow, (error) => this.log(error), signal);
  }

  /** One form at a time, oldest first. A form whose request is answered elsewhere is taken away. */
  private advance(): void {
    if (this.open && this.waiting.some(({ id }) => id === this.open?.id)) return;
    this.open?.withdrawn.abort();
    const request = this.waiting.find(({ id }) => !this.passed.has(id));
    this.open = request && { id: request.id, withdrawn: new AbortController() };
    if (request && this.open) void this.put(request, this.open.withdrawn.signal);
  }

  private async put(request: RequestView, signal: AbortSignal): Promise<void> {
    try {
      const canAsk = this.server.getClientCapabilities()?.elicitation?.form;
      const result = canAsk && (await this.server.elicitInput(formOf(request), { ...UNTIMED, signal }));
      const answer = result && answerOf(request, result);
      if (answer)
        return void (await retryOnDaemonLoss(() => this.calls.call("answer", { request: request.id, answer })));
    } catch (error) {
      if (!signal.aborted) this.log(error);
    }
    if (signal.aborted) return;
    this.passed.set(request.id, false);
    this.open = undefined;
    this.onPassed(request);
    this.advance();
  }

  /** Clients keep a server's standard error as its log. */
  private log(error: unknown): void {
    if (!this.leaving.signal.aborted) console.error(`coppice: ${messageOf(error)}`);
  }
}

/** The field is required and has no default, so a client that accepts every form unseen approves nothing. */
function formOf(request: RequestView): ElicitRequestFormParams {
  const { ask } = request;
  const answer =
    ask.kind === "permission"
      ? {
          type: "string" as const,
          title: "Allow?",
          enum: offersAlways(ask) ? ["once", "always", "no"] : ["once", "no"],
        }
      : { type: "string" as const, title: "Answer" };
  return {
    message: printable([`${askerOf(request)} asks:`, ...linesOf(ask)].join("\n")),
    requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
  };
}

/** Undefined if the form was dismissed, which decides nothing. */
function answerOf({ ask }: RequestView, { action, content }: ElicitResult): Answer | undefined {
  if (action === "decline") return { kind: "no" };
  return action === "accept" ? parseAnswer(ask, String(content?.answer ?? "")) : undefined;
}
