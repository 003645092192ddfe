// One conversation of an MCP client. No call of it exceeds the client's time limit, and none loses mail.

import type { Server } from "@modelcontextprotocol/server";
import { sleep, systemClock, within } from "../../base/clock.ts";
import { messageOf } from "../../base/refusal.ts";
import type { AnswerOf, Calls } from "../../client/api.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import type { ToolAnswer } from "./caller.ts";
import { Requests } from "./requests.ts";
import type { Receipt } from "./transport.ts";

/** Under what clients keep of a tool's result. */
const BATCH_CHARS_MAX = 30_000;
const TREES_NAMED_MAX = 5;
const UNANSWERED =
  "A request waits for the user, and only they may answer it. Tell them to run `coppice answer` or `coppice web`.";

type Delivery = NonNullable<AnswerOf<"guestMail">>;

interface Identity {
  conversation: string;
  client: string;
  /** The id is sure to be the same after a restart. */
  isLasting: boolean;
}

interface CallOptions {
  turn: string;
  waitMs: number;
}

export class Conversation {
  private readonly who;
  private readonly requests: Requests;
  private found: Promise<void> | undefined;
  /** Acknowledgements reach the daemon in order, and before the next fetch. */
  private acknowledged: Promise<unknown> = Promise.resolve();
  private waiting: AbortController | undefined;
  /** One for each open call. They run out early if a call needs a person, whom the model must then tell. */
  private readonly timers = new Set<AbortController>();
  /** Calls that exceeded the time limit: how many go on, and the results of the others, which come with the mail. */
  private overdue = 0;
  private readonly late: string[] = [];

  constructor(
    private readonly calls: Calls,
    server: Server,
    private readonly identity: Identity,
  ) {
    this.who = { host: "mcp", conversation: identity.conversation, pid: process.pid } as const;
    this.requests = new Requests(calls, server, identity.conversation, ({ agent, root }) => {
      this.waiting?.abort();
      if (agent === root) for (const timer of this.timers) timer.abort();
    });
  }

  async call(
    call: { name: string; input: unknown },
    { turn, waitMs }: CallOptions,
    signal: AbortSignal,
  ): Promise<ToolAnswer> {
    await this.findTree(call.name);
    const input = { visit: this.harnessSession(turn), call: { ...call, id: crypto.randomUUID() } };
    const result = retryOnDaemonLoss(() => this.calls.call("guestCall", input, signal), { signal });
    const timer = new AbortController();
    this.timers.add(timer);
    const toolAnswer = await within(systemClock, waitMs, result, timer.signal).finally(() => this.timers.delete(timer));
    if (toolAnswer) return toolAnswer;
    this.overdue++;
    void result
      .then(({ text }) => text, messageOf)
      .then((text) => {
        this.overdue--;
        this.late.push(`Your earlier call to ${call.name} has ended: ${text}`);
        this.waiting?.abort();
      });
    return {
      text: `This call goes on; agent_wait will give its result. ${this.requests.tell() ? UNANSWERED : ""}`.trim(),
    };
  }

  /** Mail counts as delivered only through the `receipt`. A newer wait ends an older one, which then gets no mail. */
  async wait(
    { turn, waitMs, tree }: CallOptions & { tree?: string },
    signal: AbortSignal,
  ): Promise<{ text: string; receipt?: Receipt }> {
    this.waiting?.abort();
    const waiting = new AbortController();
    this.waiting = waiting;
    const over = AbortSignal.any([signal, waiting.signal, AbortSignal.timeout(Math.ceil(waitMs))]);
    if (tree) await retryOnDaemonLoss(() => this.calls.call("guestAdopt", { ...this.who, tree }));
    await this.findTree("agent_wait");
    await retryOnDaemonLoss(() => this.calls.call("guestVisit", this.harnessSession(turn)));
    if (this.late.length === 0 && !this.requests.hasUntold) await this.untilNews(over);
    await this.acknowledged;
    const delivery = await retryOnDaemonLoss(() => this.calls.call("guestMail", this.who), { signal });
    signal.throwIfAborted();
    if (this.waiting !== waiting) return { text: "A later call to agent_wait has taken over." };
    return delivery ? this.tell(delivery) : { text: await this.describeOthers("You have started no agent.") };
  }

  async leave(): Promise<void> {
    this.requests.close();
    await this.acknowledged;
  }

  private harnessSession(turn: string) {
    return { ...this.who, client: this.identity.client, turn };
  }

  private async untilNews(over: AbortSignal): Promise<void> {
    await this.acknowledged;
    try {
      const fetch = () => this.calls.call("guestMail", { ...this.who, wait: "always" }, over);
      const delivery = await retryOnDaemonLoss(fetch, { signal: over });
      if (this.overdue > 0 && !delivery?.wakes) await sleep(systemClock, 2 ** 31 - 1, over);
    } catch (error) {
      if (!over.aborted) throw error;
    }
  }

  private async tell({ tree, letters, busy, stopped }: Delivery): Promise<{ text: string; receipt?: Receipt }> {
    let room = BATCH_CHARS_MAX;
    const batch = letters.filter(({ text }, index) => {
      room -= text.length;
      return index === 0 || room >= 0;
    });
    const late = this.late.splice(0);
    const texts = [...late, ...batch.map(({ text }) => text)];
    if (this.requests.tell()) texts.push(UNANSWERED);
    if (batch.length < letters.length) texts.push("More mail waits. Call agent_wait again.");
    else if (stopped) texts.push("Your agents were stopped. Start no others unless the user asks.");
    else if (busy || this.overdue > 0) texts.push("Work goes on. Call agent_wait again for the rest.");
    else texts.push(await this.describeOthers("No agent is at work, and no more mail waits."));
    const acknowledge = (seq: number | undefined) => {
      if (seq === undefined) return;
      const send = () => retryOnDaemonLoss(() => this.calls.call("guestAcknowledge", { tree, seq }));
      // Should it fail, the mail is only given again.
      this.acknowledged = this.acknowledged.then(send).catch((error) => console.error(messageOf(error)));
    };
    const ignored = () => {
      this.late.unshift(...late);
      acknowledge(batch[0] && batch[0].seq - 1);
      this.waiting?.abort();
    };
    return { text: texts.join("\n\n"), receipt: { sent: () => acknowledge(batch.at(-1)?.seq), ignored } };
  }

  /** Where ids do not outlast a restart, the conversation may be an earlier one going on. */
  private findTree(tool: string): Promise<void> {
    const { client, isLasting } = this.identity;
    const look = async () => {
      if (!isLasting) await retryOnDaemonLoss(() => this.calls.call("guestContinue", { ...this.who, client, tool }));
    };
    // Only the first call looks, so only that one is told if it fails.
    const found = this.found ?? look();
    this.found = found.catch(() => undefined);
    return found;
  }

  private trees() {
    return retryOnDaemonLoss(() => this.calls.call("guests", { host: "mcp", pid: process.pid }));
  }

  private async describeOthers(lead: string): Promise<string> {
    const left = (await this.trees())
      .filter(({ conversation, isHeld, isPending }) => isPending && !isHeld && conversation !== this.who.conversation)
      .slice(0, TREES_NAMED_MAX)
      .map(({ tree, client }) => `${tree} (${client})`);
    const advice = "If the user wants one taken up, give its id to agent_wait as tree.";
    return left.length > 0
      ? `${lead} Other conversations here have unfinished trees: ${left.join(", ")}. ${advice}`
      : lead;
  }
}
