import { formatDuration } from "../../base/format.ts";
import { type Call, type Message, tokensOf } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { bareToolName } from "../../base/tool-habits.ts";
import type { AgentTool } from "../../core/calls/tool.ts";
import { isOffered, matchTool, unknownTool } from "../../core/calls/toolbox.ts";
import type { Prefix } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { isOwed } from "../../core/tree/states.ts";
import { CHATGPT } from "../../models/chatgpt/session.ts";
import type { Completion, ModelStatus, Models, Shape } from "../../models/models.ts";
import { type Model, resolveModel } from "../../models/resolve.ts";
import { translateCall } from "../../tools/habits/translate.ts";
import { CHARS_PER_TOKEN } from "../shared/projection.ts";
import { summarize } from "./compaction.ts";
import { freezePrefix, type PrefixDeps, refreshPrefix } from "./freeze.ts";
import { FULL, Window } from "./window.ts";

const OVERFLOWS_MAX = 4;

export interface NativeDeps extends PrefixDeps {
  models: Pick<Models, "complete">;
  tools(): AgentTool[];
}

/** One agent's exchange with its model during one run: the prefix, the window, and keeping the two within bounds. */
export class Conversation {
  window: Window;
  private prefixTokens: number | undefined;
  /** It lasts as long as the window does, so the next run finds a balance that has been topped up. */
  private shape: Shape | undefined;

  private constructor(
    private readonly run: Run,
    private readonly deps: NativeDeps,
    private model: Model,
    private prefixDigest: string,
    /** The prefix was frozen for the coming step. */
    private isPrefixNew: boolean,
  ) {
    this.window = new Window(run.read, run.agentId, model.contextTokens);
  }

  static async open(run: Run, deps: NativeDeps): Promise<Conversation> {
    const agent = run.agent();
    const model = await modelOf(run, agent.model);
    if (!agent.prefix) return new Conversation(run, deps, model, await freezePrefix(run, deps), true);
    // The failure may have been a tool's doing, and its server mended or removed since.
    const end = run.read.transcripts.at(agent.id, agent.endedSeq)?.body;
    const hasFailed = end?.kind === "end" && end.outcome.status === "failed";
    const digest = hasFailed ? await refreshPrefix(run, deps, agent.prefix) : agent.prefix;
    return new Conversation(run, deps, model, digest, hasFailed);
  }

  /** Takes in the mail that a step begins with. The user's next message finds the MCP tools as they are by then. */
  async receive(mail: Entry[]): Promise<void> {
    this.window.add(mail);
    const isFromUser = mail.some(({ body }) => body.kind === "mail" && body.mail.kind === "user");
    if (isFromUser && !this.isPrefixNew) await this.refresh();
    this.isPrefixNew = false;
  }

  /** Returns whether the prefix changed. */
  private async refresh(): Promise<boolean> {
    const before = this.prefixDigest;
    this.prefixDigest = await refreshPrefix(this.run, this.deps, before);
    if (this.prefixDigest === before) return false;
    this.prefixTokens = undefined;
    return true;
  }

  private get prefix(): Prefix {
    return this.run.read.prefixes.get(this.prefixDigest);
  }

  readonly offers = (called: string): boolean => matchTool(this.prefix.tools, called) !== undefined;

  /** The call as it is stored, shown, run and replayed, so that the model also sees what was understood. */
  inOurTerms(call: Call): Call {
    const tools = this.deps.tools();
    const called = bareToolName(call.name);
    // A fork may call tools that its prefix, which is its parent's, does not list.
    const name = (matchTool(this.prefix.tools, called) ?? matchTool(tools, called))?.name ?? called;
    return translateCall({ ...call, name }, tools);
  }

  findTool(called: string): AgentTool {
    const { run, deps } = this;
    const isUsable = ({ name }: { name: string }) => isOffered(name, run.agent(), run.profile());
    const spec = matchTool(this.prefix.tools, called);
    const tool =
      matchTool(deps.tools(), called) ??
      (spec && deps.mcp.tool(spec.name, run.settings.mcpServers, run.callContext(called).env));
    if (tool && isUsable(tool)) return tool;
    const isAtLimit = tool && run.agent().depth >= run.profile().limits.depth;
    throw unknownTool(
      called,
      this.prefix.tools.filter(isUsable),
      isAtLimit ? " You are as deep as limits.depth allows." : "",
    );
  }

  /** Asks for the next reply, compacting first if the window is full or the provider says that it is. */
  async complete(): Promise<Completion> {
    const agent = this.run.agent();
    if (agent.model !== this.model.name) {
      this.model = await modelOf(this.run, agent.model);
      this.reload(this.model.contextTokens);
    }
    if (agent.compactNext) await this.compact();
    for (let overflows = 1; ; overflows++) {
      while (this.tokens() > this.window.tokensMax * FULL && (await this.compact()));
      const completion = await this.request(this.window.messages(), true);
      if (completion.kind !== "overflow" || overflows === OVERFLOWS_MAX) return completion;
      // The real window is smaller than the settings say, or the estimate was low.
      this.reload(Math.min(this.window.tokensMax, this.tokens()) * FULL);
    }
  }

  private tokens(): number {
    this.prefixTokens ??= JSON.stringify(this.prefix).length / CHARS_PER_TOKEN;
    return this.window.tokens(this.prefixTokens);
  }

  private reload(windowTokens: number): void {
    this.window = new Window(this.run.read, this.run.agentId, Math.floor(windowTokens));
    this.shape = undefined;
  }

  /** Returns false if there was nothing to summarize, or it was forbidden. */
  private async compact(): Promise<boolean> {
    const { run } = this;
    const interceptor = run.interceptor();
    const trigger = run.agent().compactNext ? "manual" : "auto";
    const isAllowed = (await interceptor?.beforeCompaction(run, trigger)) ?? true;
    const entry = isAllowed && (await summarize(run, this.window, (messages) => this.request(messages, false)));
    if (!entry) {
      await run.transact((tx) => tx.agents.update(run.agentId, { compactNext: false }));
      return false;
    }
    entry.kept = [entry.kept, ...((await interceptor?.afterCompaction(run, trigger, entry.summary)) ?? [])].join("\n");
    // The cache is lost anyway, so this is the moment to read instructions afresh.
    this.prefixDigest = await freezePrefix(run, this.deps, (tx) => {
      tx.transcripts.append(run.agentId, tx.now(), entry);
      tx.agents.update(run.agentId, { compactNext: false, launches: 0 });
    });
    this.prefixTokens = undefined;
    this.reload(this.window.tokensMax);
    return true;
  }

  /** The cost of a reply that is `kept` is its caller's to record, together with the reply. */
  private async request(messages: Message[], kept: boolean): Promise<Completion> {
    const { run, model } = this;
    const agent = run.agent();
    const completion = await this.deps.models.complete({
      ...this.prefix,
      model,
      effort: agent.effort ?? undefined,
      messages,
      shape: this.shape,
      // The prefix is the same in every project, and OpenAI sends all requests with one key to the same few machines.
      cacheKey: `${agent.rootId}-${this.prefixDigest.slice(0, 32)}`,
      tree: agent.rootId,
      mayWait: kept && isOwed(run.read, agent.id),
      urgent: agent.parentId === null,
      requestsMax: run.profile().limits.requests,
      signal: run.signal,
      onDelta: (kind, text) => kept && run.draft(kind, text),
      onStatus(status) {
        run.clearDraft();
        run.show(describeStatus(status, kept), ["queued", "retrying"].includes(status.kind) ? "held" : undefined);
      },
    });
    if (completion.kind === "reply") this.shape = completion.shape;
    const recordedByCaller = kept && completion.kind === "reply" && !run.signal.aborted;
    if (!recordedByCaller && tokensOf(completion.spent) > 0) await run.spend(completion.spent);
    run.signal.throwIfAborted();
    const blamesTool =
      completion.kind === "failed" && this.deps.refused.learn(agent.model, this.prefix.tools, completion.error);
    return blamesTool && (await this.refresh()) ? this.request(messages, kept) : completion;
  }
}

async function modelOf({ settings, read, agent }: Run, name: string): Promise<Model> {
  const model = await resolveModel(name, settings);
  if (model.provider === CHATGPT && !read.traitsOf(read.agents.get(agent().rootId)).supervised) {
    const cause = "A ChatGPT plan may not be used on behalf of another program.";
    throw new Refusal("no_credential", `${cause} Give this agent a model that has an API key.`);
  }
  return model;
}

function describeStatus(status: ModelStatus, kept: boolean): string {
  if (status.kind === "retrying") return `retrying in ${formatDuration(status.delayMs + 999)}: ${status.cause}`;
  if (status.kind === "queued") return "queued for the model";
  return kept ? "thinking" : "compacting";
}
