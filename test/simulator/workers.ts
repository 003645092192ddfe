// Another vendor's agent, for the real ACP engine to drive. It speaks the protocol over streams within this process, and
// each step of its turn is a pause.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";
import * as processes from "../../src/host/local/processes/owned.ts";

const OPTIONS = ["allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));
const USAGE = { inputTokens: 90, outputTokens: 10, totalTokens: 100 };

export class Workers {
  /** What the vendor keeps on its disk, by id: whose each session is, its prompts and its running cost. */
  sessions = new Map();

  /** Adds the type `worker`. */
  constructor(
    private world,
    outside,
  ) {
    mkdirSync(join(world.home, "agents"));
    writeFileSync(join(world.home, "agents/worker.md"), '---\ndescription: A worker\nacp: ["worker"]\n---\n');
    outside.patch(processes, "spawnOwned", () => new Program(this.world, this.sessions).owned);
  }
}

/** One process of it. */
class Program {
  private cancelled = new AbortController();
  private calls = 0;

  constructor(
    private world,
    private sessions,
  ) {
    this.pauses = world.pauses;
    const [input, output] = [pipe(), pipe()];
    const exit = Promise.withResolvers();
    this.owned = {
      process: {
        stdin: { write: input.write, flush: () => 0 },
        stdout: output.stream,
        stderr: pipe().close(),
        exitCode: 1,
      },
      exited: exit.promise,
      end: async () => {
        this.cancelled.abort();
        input.close();
        output.close();
        exit.resolve(1);
      },
    };
    agent({ name: "simulated" })
      .onRequest("initialize", () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }))
      .onRequest("session/new", ({ params }) => this.open(`session ${sessions.size}`, params))
      .onRequest("session/load", (request) => this.load(request))
      .onRequest("session/prompt", (request) => this.prompt(request))
      .onNotification("session/cancel", () => this.cancelled.abort())
      .connect(ndJsonStream(new WritableStream({ write: output.write }), input.stream));
  }

  private open(sessionId, { mcpServers }) {
    this.token = mcpServers[0].env.find(({ name }) => name === "COPPICE_AGENT_TOKEN").value;
    this.session = this.sessions.getOrInsert(sessionId, { prompts: [], usd: 0 });
    return { sessionId };
  }

  private async load({ client, params }) {
    const { sessionId } = this.open(params.sessionId, params);
    for (const text of this.session.prompts) {
      const update = { sessionUpdate: "user_message_chunk", content: { type: "text", text } };
      await client.notify("session/update", { sessionId, update });
    }
    return {};
  }

  private async prompt({ client, params: { sessionId, prompt } }) {
    const { session } = this;
    const update = (update) => client.notify("session/update", { sessionId, update });
    session.agentId = /through="(\w+)#/.exec(prompt[0].text)[1];
    session.prompts.push(prompt[0].text);
    while (true) {
      const pause = { kind: "turn", agentId: session.agentId };
      const move = await this.pauses.add(pause, this.cancelled.signal, { stopReason: "cancelled" });
      if (move.dies) await this.owned.end();
      if (move.fails) throw new RequestError(-32603, "The vendor is down.");
      if (move.text) await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: move.text } });
      if (move.usd) {
        session.usd += move.usd;
        await update({
          sessionUpdate: "usage_update",
          used: 1,
          size: 9,
          cost: { amount: session.usd, currency: "USD" },
        });
      }
      if (!move.call) return { stopReason: move.stopReason ?? "end_turn", usage: USAGE };
      const ask = (toolCall) => client.request("session/request_permission", { sessionId, toolCall, options: OPTIONS });
      await this.use(move.call, update, ask);
    }
  }

  /** An `effect` is a tool of its own, for which it asks. Any other is Coppice's, called as `coppice mcp` would. */
  private async use({ name, input }, update, ask) {
    const isOwn = name === "effect";
    const toolCallId = `call ${++this.calls}`;
    const toolCall = { toolCallId, kind: "other", title: isOwn ? "own" : `mcp__coppice__${name}`, rawInput: input };
    await update({ sessionUpdate: "tool_call", ...toolCall, status: isOwn ? "pending" : "in_progress" });
    const { text, isError } = isOwn
      ? { text: "Asked.", isError: (await ask(toolCall)).outcome.optionId !== "allow_once" }
      : await this.world
          .do("workerCall", { token: this.token, call: { name, input } })
          .catch((error) => ({ text: error.message, isError: true }));
    const content = [{ type: "content", content: { type: "text", text } }];
    await update({ sessionUpdate: "tool_call_update", toolCallId, status: isError ? "failed" : "completed", content });
  }
}

/** What is written after it is closed is lost. */
function pipe() {
  let controller = null;
  const stream = new ReadableStream({ start: (given) => (controller = given), cancel: () => (controller = null) });
  const close = () => {
    controller?.close();
    controller = null;
    return stream;
  };
  return { stream, close, write: (bytes) => controller?.enqueue(bytes) };
}
