import type { ContentBlock, LoadSessionResponse, StopReason } from "@agentclientprotocol/sdk";
import { parseCommandLine } from "../../base/command-line.ts";
import { Queue } from "../../base/queues.ts";
import { Refusal } from "../../base/refusal.ts";
import type { AgentView, AnswerOf, CallName, InputOf, RequestView } from "../../client/api.ts";
import type { Client } from "../../client/client.ts";
import { isBusy, nameOf } from "../view/labels.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import { availableCommands, commandIn } from "./commands.ts";
import type { Editor } from "./editor.ts";
import { LiveSession } from "./live-session.ts";
import { type Choices, changeOf, configOptionsOf, modesOf } from "./options.ts";
import { type Prompt, promptOf } from "./prompt.ts";

/** A conversation in the editor. Its id is its root's, and the tree starts with the first prompt. */
export class Session implements Disposable {
  private readonly leaving = new AbortController();
  private readonly live: LiveSession;
  private choices: Choices = { planning: false, auto: false };
  private models: AnswerOf<"models">["models"] = [];
  /** Undefined until the tree exists. */
  private root: AgentView | undefined;
  private lastUsage = "";
  private cancelled = new AbortController();
  /** Prompts, choices and cancels reach the daemon one at a time, so that none overtakes the start of the tree. */
  private readonly queue = new Queue();

  constructor(
    private readonly client: Client,
    private readonly editor: Editor,
  ) {
    const listener = { onRoot: this.showRoot.bind(this), onUnanswered: this.showUnanswered.bind(this) };
    this.live = new LiveSession(client, editor, client.folder, listener, this.leaving.signal);
  }

  get state(): LoadSessionResponse {
    return { modes: modesOf(this.choices), configOptions: this.configOptions };
  }

  get configOptions() {
    const names = this.models.map(({ name }) => name);
    return configOptionsOf(this.choices, names);
  }

  async create(): Promise<void> {
    const { model, models } = await this.call("models", {});
    this.models = models;
    this.choices.model = model ?? undefined;
  }

  async open({ replay }: { replay: boolean }): Promise<void> {
    const { agent, folder, auto } = await this.call("agent", { target: this.editor.sessionId });
    if (agent.root !== this.editor.sessionId) throw new Refusal("unknown_agent", `Open its tree, ${agent.root}.`);
    if (folder !== this.client.folder)
      throw new Refusal("bad_input", `That conversation belongs to ${folder}. Open it from that folder.`);
    await this.create();
    // Auto lasts until the user next speaks, so a finished `run --auto` must not carry it into the editor.
    this.choices = { ...choicesOf(agent), auto: auto && isBusy(agent) };
    await retryOnDaemonLoss(() => (replay ? this.live.replay() : this.live.skipHistory()));
    this.root ??= agent;
    this.live.follow();
  }

  async offerCommands(): Promise<void> {
    const offered = await retryOnDaemonLoss(() => availableCommands(this.client), { signal: this.leaving.signal });
    this.editor.update({ sessionUpdate: "available_commands_update", availableCommands: offered });
  }

  choose(optionId: string, value: unknown): Promise<void> {
    return this.queue.run(async () => {
      const change = changeOf(this.configOptions, optionId, value);
      if (this.root) await this.call("configure", { target: this.root.id, ...change });
      this.setChoices(change);
    });
  }

  /** A turn lasts until the whole tree is quiet, or until a question waits for the next prompt. */
  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { signal } = this.cancelled;
    try {
      const isRunning = await this.queue.run(async () => this.deliver(await promptOf(blocks), signal));
      const ended = isRunning ? await this.finish() : undefined;
      if (ended?.outcome?.status === "failed") throw new Error(ended.outcome.cause ?? "The run failed.");
      return signal.aborted || ended?.outcome?.status === "stopped" ? "cancelled" : "end_turn";
    } catch (error) {
      // The protocol allows a cancelled turn no other ending.
      if (signal.aborted) return "cancelled";
      throw error;
    }
  }

  cancel(): Promise<unknown> {
    this.cancelled.abort();
    this.cancelled = new AbortController();
    return this.queue.run(async () => this.root && this.call("stop", { target: this.root.id }));
  }

  /** The tree goes on. */
  [Symbol.dispose](): void {
    this.leaving.abort();
    this.client.close();
  }

  /** Resolves with whether there is work to wait for. */
  private async deliver(prompt: Prompt, cancelled: AbortSignal): Promise<boolean> {
    const command = commandIn(prompt.text);
    if (command) {
      if (!this.root) throw new Refusal("usage", `/${command.name} needs a conversation. Send a prompt first.`);
      this.editor.say(await command.run(this.client, this.root.id, this.choices.auto));
      return command.name === "continue";
    }
    const withAttachments = (text: string) => [text, ...prompt.attachments].join("\n\n");
    if (await this.live.requests.answerQuestion(withAttachments(prompt.text))) return true;
    const expanded = await this.expand(prompt.text, cancelled);
    const text = withAttachments(expanded.text);
    const images = prompt.images.length > 0 ? prompt.images : undefined;
    const shared = { images, auto: this.choices.auto, key: crypto.randomUUID() };
    this.live.transcript.ownPrompts.push(text);
    const model = expanded.start.model ?? this.choices.model;
    if (this.root) await this.call("send", { ...shared, to: this.root.id, text });
    else await this.start({ ...shared, ...this.choices, ...expanded.start, model, prompt: text });
    return true;
  }

  private async expand(text: string, signal: AbortSignal): Promise<Pick<AnswerOf<"expandCommand">, "text" | "start">> {
    if (!parseCommandLine(text)) return { text, start: {} };
    // It may run the command's own shell lines, so it is not repeated.
    const expanded = await this.client.call("expandCommand", { text, target: this.root?.id }, signal);
    for (const notice of expanded.notices) this.editor.say(notice);
    return expanded;
  }

  private async start(input: InputOf<"start">): Promise<void> {
    const { agent, notices } = await this.call("start", { ...input, id: this.editor.sessionId });
    for (const notice of notices) this.editor.say(notice);
    this.showRoot(agent);
    this.live.follow();
  }

  /** Undefined if a question ended the turn. */
  private async finish(): Promise<AnswerOf<"wait"> | undefined> {
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.leaving.signal]);
    const quiet = this.call("wait", { target: this.editor.sessionId }, signal);
    const asked = this.live.until(() => this.live.requests.question, signal).then(() => undefined);
    const ended = await Promise.race([quiet, asked]).finally(() => over.abort());
    await retryOnDaemonLoss(() => this.live.catchUp());
    for (const agent of ended?.unmerged ?? [])
      this.editor.say(`The work of ${nameOf(agent)} is not merged. Ask for it, or run \`coppice merge ${agent.id}\`.`);
    return ended;
  }

  private showRoot(root: AgentView): void {
    const before = this.root;
    if (before && root.updatedAt < before.updatedAt) return;
    this.root = root;
    if (root.title !== before?.title) this.editor.update({ sessionUpdate: "session_info_update", title: root.title });
    if (root.held && root.activity && !before?.held) this.editor.say(`*${root.activity}*`);
    if (!before || !Bun.deepEquals(choicesOf(root), choicesOf(before))) this.setChoices(choicesOf(root));
    const size = this.models.find(({ name }) => name === root.model)?.contextTokens;
    const cost = root.total.usd === null ? undefined : { amount: root.total.usd, currency: "USD" };
    const usage = { used: this.live.transcript.contextTokens, cost };
    if (!size || !usage.used || JSON.stringify(usage) === this.lastUsage) return;
    this.lastUsage = JSON.stringify(usage);
    this.editor.update({ sessionUpdate: "usage_update", size, ...usage });
  }

  private showUnanswered({ id }: RequestView): void {
    // An editor hands every request back when the user cancels, and the stop that follows withdraws them.
    const { signal } = this.cancelled;
    this.queue
      .run(async () => {
        const waiting = await this.call("requests", {});
        if (!signal.aborted && waiting.some((request) => request.id === id))
          this.editor.say(`A request still waits. Answer it with \`coppice answer ${id}\`, or cancel the turn.`);
      })
      .catch(this.editor.log);
  }

  private setChoices(change: Partial<Choices>): void {
    const before = this.choices;
    this.choices = { ...before, ...change };
    if (Bun.deepEquals(before, this.choices)) return;
    const { currentModeId } = modesOf(this.choices);
    if (currentModeId !== modesOf(before).currentModeId)
      this.editor.update({ sessionUpdate: "current_mode_update", currentModeId });
    this.editor.update({ sessionUpdate: "config_option_update", configOptions: this.configOptions });
  }

  /** For calls that are safe to repeat. */
  private call<Name extends CallName>(name: Name, input: InputOf<Name>, signal = this.leaving.signal) {
    return retryOnDaemonLoss(() => this.client.call(name, input, signal), { signal });
  }
}

function choicesOf({ planning, model, effort }: AgentView): Omit<Choices, "auto"> {
  return { planning, model, effort: effort ?? undefined };
}
