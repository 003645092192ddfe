// The user's messages, from Enter until they show in a transcript.
import type { Image } from "../../base/message.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import type { AgentView, Calls, InputOf } from "../../client/api.ts";
import { actionsOf, nameOf, type Tone } from "../view/labels.ts";
import { type LiveTranscript, retryOnDaemonLoss } from "../view/live.ts";
import { imagesIn } from "./mentions.ts";

interface Message {
  /** Undefined until its tree has been started. */
  to: string | undefined;
  text: string;
  sentAt: number;
  /** Whether the daemon has it. From then on it cannot be lost. */
  stored: boolean;
  key: string;
}

/** What the outbox needs of the app that owns it. */
interface OutboxOwner {
  readonly calls: Calls;
  readonly launch: { folder: string; auto?: boolean };
  readonly next: Partial<InputOf<"start">>;
  readonly agent: AgentView | undefined;
  follow(agent: AgentView): void;
  say(text: string, tone: Tone): void;
  redraw(): void;
}

export class Outbox {
  /** Oldest first. */
  messages: Message[] = [];
  isRetrying = false;
  /** The last message that was cut off and then refused. It may have been stored, so sending it again reuses its key. */
  private unsure: Message | undefined;
  private last: Promise<unknown> = Promise.resolve();
  /** Each row stands for one message, even if the same words were sent twice. */
  private readonly matched = new Set<string>();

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
    const message = isAgain
      ? unsure
      : { to: agent?.id, text, sentAt: Date.now(), stored: false, key: crypto.randomUUID() };
    this.messages.push(message);
    const folders = [launch.folder, ...(agent ? [agent.workspace.directory] : [])];
    const sent = this.last.then(async () => this.deliver(message, await imagesIn(text, folders)));
    this.last = Promise.allSettled([sent]);
    try {
      await sent;
      message.stored = true;
    } catch (error) {
      if (this.isRetrying || (isAgain && !hasCode(error, "key_reused"))) this.unsure = message;
      this.forget(message);
      throw error;
    } finally {
      this.isRetrying = false;
    }
  }

  /** Drops the messages that the agent has read. */
  sawRows({ agentId, rows, hasEarlier }: LiveTranscript): void {
    for (const message of this.messages.filter(({ to }) => to === agentId)) {
      const since = rows.findLastIndex(({ at }) => at < message.sentAt) + 1;
      const row = rows
        .slice(since)
        .find((each) => each.kind === "user" && each.text === message.text && !this.matched.has(agentId + each.key));
      if (row) this.matched.add(agentId + row.key);
      if (row || (message.stored && since === 0 && hasEarlier)) this.forget(message);
    }
  }

  private forget(message: Message): void {
    this.messages = this.messages.filter((each) => each !== message);
  }

  private async deliver(message: Message, images: Image[] | undefined): Promise<void> {
    const { app } = this;
    const { to, text, key } = message;
    const shared = { images, auto: app.launch.auto, key };
    const onLost = () => {
      this.isRetrying = true;
      app.redraw();
    };
    if (to) return void (await retryOnDaemonLoss(() => app.calls.call("send", { ...shared, to, text }), onLost));
    const input = { ...shared, ...app.next, prompt: text };
    const { agent, notices } = await retryOnDaemonLoss(() => app.calls.call("start", input), onLost);
    for (const each of this.messages) each.to ??= agent.id;
    if (!app.agent) app.follow(agent);
    if (notices.length > 0) app.say(notices.join("\n"), "attention");
  }
}
