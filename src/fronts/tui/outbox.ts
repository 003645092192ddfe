// The user's messages, from Enter until the daemon has them.

import type { Image } from "../../base/message.ts";
import { Queue } from "../../base/queues.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import type { AgentView, AnswerOf, Calls, InputOf } from "../../client/api.ts";
import { type Expansion, expand } from "../view/commands.ts";
import { actionsOf, nameOf, type Tone } from "../view/labels.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import { Attachments } from "./attachments.ts";
import { imagesIn } from "./mentions.ts";

interface Message {
  /** Undefined until its tree has been started. */
  to: string | undefined;
  text: string;
  /** Kept, so that a retry sends the same prompt. */
  expansion?: Expansion;
  key: string;
}

/** What the outbox needs of the app that owns it. */
interface OutboxOwner {
  readonly calls: Calls;
  readonly launch: { folder: string; auto?: boolean };
  readonly next: InputOf<"open">;
  readonly agent: AgentView | undefined;
  follow(agent: AgentView): void;
  say(text: string, tone: Tone): void;
  redraw(): void;
}

export class Outbox {
  /** Oldest first. */
  messages: Message[] = [];
  isRetrying = false;
  readonly attachments = new Attachments();
  /** The last message that was cut off and then refused. It may have been stored, so sending it again reuses its key. */
  private unsure: Message | undefined;
  private readonly queue = new Queue();

  constructor(private readonly app: OutboxOwner) {}

  /** Sends to the open agent, or starts a tree. Messages arrive in order and once, across restarts of the daemon. */
  async send(text: string): Promise<void> {
    const { agent, launch } = this.app;
    if (agent && !actionsOf(agent).includes("send")) {
      const advice =
        agent.state === "closed" ? "is closed. /continue reopens it" : "takes no messages. /new starts afresh";
      throw new Refusal("not_addressable", `${nameOf(agent)} ${advice}.`);
    }
    const { unsure } = this;
    const isAgain = unsure?.text === text && unsure.to === agent?.id;
    if (isAgain) this.unsure = undefined;
    const message = isAgain ? unsure : { to: agent?.id, text, key: crypto.randomUUID() };
    this.messages.push(message);
    const folders = [launch.folder, ...(agent ? [agent.workspace.directory] : [])];
    try {
      await this.queue.run(async () => this.deliver(message, await this.imagesOf(text, folders)));
    } catch (error) {
      if (this.isRetrying || (isAgain && !hasCode(error, "key_reused"))) this.unsure = message;
      throw error;
    } finally {
      this.messages = this.messages.filter((each) => each !== message);
      this.isRetrying = false;
    }
  }

  /** Works on the open agent, or on a new tree, after the messages so far and before any later one. */
  inTurn(work: (agentId: string) => Promise<void>): Promise<void> {
    const { app } = this;
    const { agent } = app;
    return this.queue.run(async () =>
      work((agent ?? app.agent)?.id ?? this.adopt(await app.calls.call("open", app.next))),
    );
  }

  private async imagesOf(text: string, folders: string[]): Promise<Image[] | undefined> {
    const all = [...(await this.attachments.in(text)), ...(await imagesIn(text, folders))];
    const images = [...new Map(all.map((image) => [image.base64, image])).values()];
    return images.length > 0 ? images : undefined;
  }

  private async deliver(message: Message, images: Image[] | undefined): Promise<void> {
    const { app } = this;
    const { to, key } = message;
    const shared = { images, auto: app.launch.auto, key };
    const onLost = () => {
      this.isRetrying = true;
      app.redraw();
    };
    const typed = { text: message.text, target: to, type: to ? undefined : app.next.type, strict: true };
    message.expansion ??= await retryOnDaemonLoss(() => expand(app.calls, typed), { onLost });
    const { text, start, notices: ofCommand } = message.expansion;
    if (ofCommand.length > 0) app.say(ofCommand.join("\n"), "attention");
    if (to) return void (await retryOnDaemonLoss(() => app.calls.call("send", { ...shared, to, text }), { onLost }));
    const { type = start.type, model = start.model } = app.next;
    const input = { ...shared, ...app.next, type, model, title: start.title, prompt: text };
    const { agent, notices } = await retryOnDaemonLoss(() => app.calls.call("start", input), { onLost });
    this.adopt({ agent, notices: [...ofCommand, ...notices] });
  }

  /** Makes a new tree the one that waiting messages go to, and returns its root's id. */
  private adopt({ agent, notices }: AnswerOf<"start">): string {
    const { app } = this;
    for (const each of this.messages) each.to ??= agent.id;
    if (!app.agent) app.follow(agent);
    if (notices.length > 0) app.say(notices.join("\n"), "attention");
    return agent.id;
  }
}
