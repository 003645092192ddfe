import { EventEmitter, once } from "node:events";
import { messageOf } from "../../base/refusal.ts";
import type { AgentView, Calls, RequestView, TreeEvent } from "../../client/api.ts";
import { retryOnOutage } from "../view/live.ts";
import { Children } from "./children.ts";
import type { Editor } from "./editor.ts";
import { Requests } from "./requests.ts";
import { Transcript } from "./transcript.ts";

export interface TreeListener {
  onRoot(root: AgentView): void;
  onUnanswered(request: RequestView): void;
}

/** Keeps the editor's picture of a tree current, within a turn and between turns, and across restarts of the daemon. */
export class LiveSession {
  readonly transcript: Transcript;
  readonly requests: Requests;
  private readonly children: Children;
  private readonly events = new EventEmitter().setMaxListeners(0);
  private failure: unknown;

  constructor(
    private readonly calls: Calls,
    private readonly editor: Editor,
    folder: string,
    private readonly listener: TreeListener,
    private readonly signal: AbortSignal,
  ) {
    this.children = new Children(editor);
    this.transcript = new Transcript(calls, editor, this.children, folder);
    this.requests = new Requests(calls, editor, folder, listener.onUnanswered);
  }

  /** Shows all that the transcript holds now. Call it before `follow`. */
  async replay(): Promise<void> {
    await this.showAgents();
    while (true) {
      const entries = await this.calls.call("transcript", {
        target: this.editor.sessionId,
        after: this.transcript.seq,
      });
      if (entries.length === 0) return;
      await this.transcript.show({ entries });
    }
  }

  /** Passes over all that the transcript holds now. Call it before `follow`. */
  async skipHistory(): Promise<void> {
    this.transcript.seq = await this.lastSeq();
    this.children.skipQuiet((await this.tree()).agents);
  }

  follow(): void {
    const { calls, signal, transcript } = this;
    const target = this.editor.sessionId;
    this.keep(async () => {
      for await (const event of calls.stream("follow", { target, after: transcript.seq }, signal)) {
        await transcript.show(event);
        this.events.emit("change");
      }
    });
    this.keep(async () => {
      for await (const event of calls.stream("watch", { target, batchMs: 100 }, signal)) {
        this.showTree(event);
        this.requests.update(event.requests);
        this.events.emit("change");
      }
    });
  }

  /** Resolves once the editor has been sent all that is stored now. */
  async catchUp(): Promise<void> {
    const seq = await this.lastSeq();
    await this.until(() => this.transcript.seq >= seq, this.signal);
    this.requests.update((await this.showAgents()).requests);
  }

  async until(isSo: () => unknown, signal: AbortSignal): Promise<void> {
    while (!isSo()) {
      if (this.failure) throw this.failure;
      await once(this.events, "change", { signal });
    }
  }

  private keep(read: () => Promise<void>): void {
    retryOnOutage(read, { signal: this.signal }).catch((error) => {
      if (this.signal.aborted) return;
      this.failure = error;
      this.editor.say(`Coppice can no longer follow this conversation. Open it again. ${messageOf(error)}`);
      this.events.emit("change");
    });
  }

  private async lastSeq(): Promise<number> {
    const [last] = await this.calls.call("transcript", { target: this.editor.sessionId, limit: 1 });
    return last?.seq ?? 0;
  }

  private async tree(): Promise<TreeEvent> {
    for await (const event of this.calls.stream("watch", { target: this.editor.sessionId })) return event;
    throw new Error("A watch ended before its first event.");
  }

  private async showAgents(): Promise<TreeEvent> {
    const tree = await this.tree();
    this.showTree(tree);
    return tree;
  }

  private showTree({ agents }: TreeEvent): void {
    this.children.update(agents);
    const root = agents.find(({ parent }) => parent === null);
    if (root) this.listener.onRoot(root);
  }
}
