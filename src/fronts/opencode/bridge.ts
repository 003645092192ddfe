// Joins the conversations of one OpenCode folder to their trees, the same way for both generations.
import { sleep, systemClock } from "../../base/clock.ts";
import type { ToolSpec } from "../../base/message.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { AnswerOf, InputOf } from "../../client/api.ts";
import type { Client } from "../../client/client.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import { connect } from "./connect.ts";
import { type Prompter, relayRequests } from "./relay.ts";

const RETRY_MS = 1000;
const RETRY_MS_MAX = 60_000;

const OPENCODE_ADVICE = [
  "To wait for mail, end your turn: it wakes you. Never poll or sleep.",
  // OpenCode's system prompts and its other tools go on recommending the tool that ours replaces.
  "Wherever you are told to use the Task or subagent tool, use this one.",
];

/** Begins the id of every message that Coppice puts into a conversation. */
export const MESSAGE_PREFIX = "msg_0coppice";

/** A server that runs for many clients, as opposed to the private one of a single command. */
const IS_SERVICE = process.argv.some((word) => word === "serve" || word === "web") && !process.argv.includes("--stdio");

type Delivery = AnswerOf<"guestMail">;

export interface Message {
  /** The same whenever this mail is pushed. */
  id: string;
  text: string;
  heading: string;
  wakes: boolean;
}

/** What differs between the generations. */
export interface OpenCode {
  describe(
    session: string,
  ): Promise<
    Pick<
      InputOf<"guestVisit">,
      "title" | "rules" | "hostModel" | "hostEffort" | "systemPrompt" | "turn" | "auto" | "unattended"
    >
  >;
  /** Resolves once the conversation has the message, once only. False if the conversation is not there. */
  push(session: string, message: Message): Promise<boolean>;
  warn(text: string): void;
  /** Only version 2 can ask outside a call, and where its rules allow. Nor can it tell `opencode run` from other clients. */
  prompterOf?(session: string): Prompter;
}

export class Bridge {
  private readonly client: Client;
  private readonly closing = new AbortController();
  /** The conversations that have a tree, each with its latest delivery. The next waits for that one. */
  private readonly deliveries = new Map<string, Promise<unknown>>();
  /** Each aborts once its conversation is sure to take another step, and so need not be held. */
  private readonly steps = new Map<string, AbortController>();
  /** When the user last wrote to each conversation that no TUI is known to have shown since. */
  private readonly unseenSince = new Map<string, number>();
  /** Those whose workers' requests are being put to OpenCode's prompt. */
  private readonly relayed = new Set<string>();

  constructor(
    folder: string,
    private readonly opencode: OpenCode,
  ) {
    this.client = connect(folder);
  }

  /** Begins to deliver mail, and gives the tools. There are none if this OpenCode is itself one of Coppice's workers. */
  async open(): Promise<ToolSpec[] | undefined> {
    try {
      const { tools, instructions } = await retryOnDaemonLoss(() => this.client.call("guestTools", {}));
      void this.listen();
      const guide = [instructions, ...OPENCODE_ADVICE].join("\n");
      return tools.map((tool) =>
        tool.name === "agent" ? { ...tool, description: `${tool.description}\n\n${guide}` } : tool,
      );
    } catch (error) {
      this.close();
      if (hasCode(error, "not_a_person")) return undefined;
      throw error;
    }
  }

  /** Gives the result's text, or throws it if it is an error. */
  async call(session: string, name: string, input: unknown, signal: AbortSignal, prompter: Prompter): Promise<string> {
    const request = { visit: await this.harnessSessionOf(session), call: { id: crypto.randomUUID(), name, input } };
    if (!this.deliveries.has(session)) this.deliveries.set(session, Promise.resolve());
    const ended = new AbortController();
    const relay = this.relay(session, prompter, ended.signal, request.call.id);
    try {
      const send = () => this.client.call("guestCall", request, signal);
      const { text, isError } = await retryOnDaemonLoss(send, { signal });
      if (isError) throw new Error(text);
      return text;
    } finally {
      ended.abort();
      await relay;
    }
  }

  /** When the user has written. */
  beginTurn(session: string): Promise<void> {
    this.unseenSince.set(session, Date.now());
    return this.update(session);
  }

  /** Passes on the conversation's turn, model and rules. A failure here must not cost the user their message. */
  private async update(session: string): Promise<void> {
    try {
      const harnessSession = await this.harnessSessionOf(session);
      const tree = await retryOnDaemonLoss(() => this.client.call("guestVisit", harnessSession), {
        signal: this.closing.signal,
      });
      if (tree && !this.deliveries.has(session)) this.deliveries.set(session, Promise.resolve());
    } catch (error) {
      this.warn("could not pass this conversation's rules on to its workers", error);
    }
  }

  /** Before each model request. */
  async beginStep(session: string): Promise<void> {
    this.release(session);
    this.steps.set(session, new AbortController());
    if (this.deliveries.has(session)) await this.update(session);
  }

  release(session: string): void {
    this.steps.get(session)?.abort();
  }

  /** Keeps a conversation from going idle, which would end `opencode run`, while it is owed anything. */
  async hold(session: string): Promise<void> {
    const step = this.steps.get(session);
    if (!step || !this.deliveries.has(session)) return;
    void this.relayWorkers(session);
    await this.followTree(session, "unlessShown", AbortSignal.any([step.signal, this.closing.signal]));
  }

  /** Closes once no tree of this folder is at work. */
  async retire(): Promise<void> {
    await Promise.all(
      [...this.deliveries.keys()].map((session) => this.followTree(session, "always", this.closing.signal)),
    );
    this.close();
  }

  close(): void {
    this.closing.abort();
    this.client.close();
  }

  /** `opencode run` answers its prompts by itself, as `--auto` says, and any other client shows them. */
  private async relayWorkers(session: string): Promise<void> {
    const prompter = this.opencode.prompterOf?.(session);
    if (!prompter || !this.unseenSince.has(session) || this.relayed.has(session)) return;
    this.relayed.add(session);
    await this.relay(session, prompter, this.closing.signal);
    this.relayed.delete(session);
  }

  private async relay(session: string, prompter: Prompter, signal: AbortSignal, call?: string): Promise<void> {
    const alwaysAsks = this.opencode.prompterOf !== undefined;
    const spokenAt = alwaysAsks ? this.unseenSince.get(session) : undefined;
    const wanted = { ...idOf(session), call, alwaysAsks, spokenAt };
    try {
      await relayRequests(this.client, wanted, prompter, signal);
    } catch (error) {
      this.warn("could not put a request to you here. `coppice answer` has it", error);
    }
  }

  private async followTree(session: string, wait: "always" | "unlessShown", signal: AbortSignal): Promise<void> {
    try {
      while (!signal.aborted) {
        await retryOnDaemonLoss(() => this.client.call("guestMail", { ...idOf(session), wait }, signal), { signal });
        const delivery = await this.deliver(session);
        if (!delivery?.busy || (delivery.isShown && wait === "unlessShown")) return;
      }
    } catch (error) {
      if (!signal.aborted) this.warn("could not wait for this conversation's workers", error);
    }
  }

  private async harnessSessionOf(session: string): Promise<InputOf<"guestVisit">> {
    const described = await this.opencode.describe(session);
    return { ...idOf(session), client: "OpenCode", hostCommand: process.execPath, ...described };
  }

  /** A conversation that another process left is woken only where someone will see it through. */
  private listen(): Promise<void> {
    const { signal } = this.closing;
    return this.insist("lost its link to the daemon", async () => {
      for await (const batch of this.client.stream("guestNews", { host: "opencode" }, signal)) {
        for (const { conversation, hasMail, pid, viewers } of batch) {
          if (viewers.length > 0) this.unseenSince.delete(conversation);
          const isOurs = IS_SERVICE || [pid, ...viewers].includes(process.pid) || viewers.includes(process.ppid);
          if (hasMail && isOurs) void this.deliver(conversation);
        }
      }
    });
  }

  private deliver(session: string): Promise<Delivery | undefined> {
    const earlier = this.deliveries.get(session) ?? Promise.resolve();
    const next = earlier.then(() => this.insist("could not deliver a worker's mail", () => this.pushMail(session)));
    this.deliveries.set(session, next);
    return next;
  }

  /** Mail is acknowledged only once it is in the conversation. After a crash between the two, its id keeps it single. */
  private async pushMail(session: string): Promise<Delivery> {
    const delivery = await this.client.call("guestMail", idOf(session));
    const last = delivery?.letters.at(-1);
    if (!delivery || !last) return delivery;
    const { tree, letters, wakes } = delivery;
    // A step that begins later may be the one that reads this mail, and must still be held for the rest.
    const step = this.steps.get(session);
    for (const { seq, text, heading } of letters) {
      const id = `${MESSAGE_PREFIX}${tree}${String(seq).padStart(9, "0")}`;
      if (!(await this.opencode.push(session, { id, text, heading, wakes: wakes && seq === last.seq }))) return null;
    }
    await this.client.call("guestAcknowledge", { tree, seq: last.seq });
    if (wakes) step?.abort();
    return delivery;
  }

  /** Tries until it works or the bridge closes, and warns once. */
  private async insist<Value>(trouble: string, attempt: () => Promise<Value>): Promise<Value | undefined> {
    const { signal } = this.closing;
    const unlessClosed = async () => (signal.aborted ? undefined : attempt());
    for (let delayMs = RETRY_MS; !signal.aborted; delayMs = Math.min(delayMs * 2, RETRY_MS_MAX)) {
      try {
        return await retryOnDaemonLoss(unlessClosed, { signal });
      } catch (error) {
        if (delayMs === RETRY_MS) this.warn(`${trouble}, and will keep trying`, error);
        await sleep(systemClock, delayMs, signal);
      }
    }
    return undefined;
  }

  private warn(trouble: string, error: unknown): void {
    if (!this.closing.signal.aborted) this.opencode.warn(`Coppice ${trouble}: ${messageOf(error)}`);
  }
}

function idOf(session: string) {
  return { host: "opencode", conversation: session, pid: process.pid } as const;
}
