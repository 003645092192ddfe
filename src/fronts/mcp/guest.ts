// An MCP client as a guest: each of its conversations has a tree.
import type { CallToolRequestParams, Server } from "@modelcontextprotocol/server";
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import { foldName, oneLine } from "../../base/text.ts";
import type { Calls } from "../../client/api.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import type { McpCaller, McpRequest, ToolAnswer, ToolListing } from "./caller.ts";
import { Conversation } from "./conversation.ts";
import type { ReceiptTransport } from "./transport.ts";
import { CLAUDE_CODE, defaultWaitSecondsFor } from "./wait.ts";

const WAITING = "Coppice cannot wake you. Wherever it says to end your turn and wait, call agent_wait instead.";

const waitInput = z.strictObject({
  seconds: z.number().nonnegative().optional().describe("Return sooner than the default; 0 only checks"),
  tree: z.string().optional().describe("Take up a tree that an earlier conversation left"),
});

const codexTurn = z.object({ thread_id: z.string().min(1), turn_id: z.string().min(1) });

export class GuestCaller implements McpCaller {
  private readonly conversations = new Map<string, Conversation>();
  /** Stands in for the conversation and the turn where the client names neither. */
  private readonly fallbackId = crypto.randomUUID();

  constructor(
    private readonly calls: Calls,
    private readonly transport: ReceiptTransport,
    private readonly server: () => Server,
    private readonly waitSeconds: number | undefined,
  ) {}

  private get waitMs(): number {
    return (this.waitSeconds ?? defaultWaitSecondsFor(this.server().getClientVersion()?.name)) * 1000;
  }

  async listTools(): Promise<ToolListing> {
    const { tools, instructions } = await retryOnDaemonLoss(() => this.calls.call("guestTools", {}));
    const { $schema: _, ...parameters } = z.toJSONSchema(waitInput);
    const description = "Wait for your agents' outcomes and messages. Returns as soon as there are any.";
    return {
      tools: [...tools, { name: "agent_wait", description, parameters }],
      instructions: `${instructions}\n${WAITING}`,
    };
  }

  async call({ name, arguments: input = {} }: CallToolRequestParams, request: McpRequest): Promise<ToolAnswer> {
    const { id, turn = this.fallbackId, isLasting = false } = this.identify(request);
    const conversation = this.conversations.getOrInsertComputed(id ?? this.fallbackId, (key) => {
      const { title, name: program = "MCP client" } = this.server().getClientVersion() ?? {};
      const client = oneLine(title ?? program, 60) || "MCP client";
      return new Conversation(this.calls, this.server(), { conversation: key, client, isLasting });
    });
    if (foldName(name) !== foldName("agent_wait"))
      return conversation.call({ name, input }, { turn, waitMs: this.waitMs }, request.signal);
    const { seconds = Infinity, tree } = parseInput("agent_wait", waitInput, input);
    const waitMs = Math.min(this.waitMs, seconds * 1000);
    const { text, receipt } = await conversation.wait({ turn, waitMs, tree }, request.signal);
    if (receipt) this.transport.track(request.id, receipt);
    return { text };
  }

  async leave(): Promise<void> {
    await Promise.all([...this.conversations.values()].map((conversation) => conversation.leave()));
  }

  /** MCP has no word for a conversation, but these clients each have their own way to name one. */
  private identify({ _meta: meta }: McpRequest): { id?: string; turn?: string; isLasting?: true } {
    const codex = codexTurn.safeParse(meta?.["x-codex-turn-metadata"]).data;
    if (codex) return { id: codex.thread_id, turn: codex.turn_id, isLasting: true };
    const opencode = meta?.["ai.opencode/sessionID"];
    if (typeof opencode === "string") return { id: opencode, isLasting: true };
    // `claude --resume ID` starts its servers with that id, and `--continue` with a new one.
    const isClaude = this.server().getClientVersion()?.name === CLAUDE_CODE;
    return { id: (isClaude && process.env.CLAUDE_CODE_SESSION_ID) || undefined };
  }
}
