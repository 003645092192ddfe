// A small ACP agent. Its moves come from the test, over loopback, and it keeps its sessions in files.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";

const { BRAIN, SESSIONS, ABILITIES = "load resume" } = process.env;
const fileOf = (sessionId) => join(SESSIONS, sessionId);
const promptsOf = (sessionId) =>
  readFileSync(fileOf(sessionId), "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const think = async (body) => (await fetch(BRAIN, { method: "POST", body: JSON.stringify(body) })).json();

let server = {};
let model = "own";
let cancel = Promise.withResolvers();
const offered = () => ({
  modes: { currentModeId: "default", availableModes: [] },
  configOptions: [
    {
      ...{ id: "model", name: "Model", category: "model", type: "select", currentValue: model },
      options: ["own", "other"].map((value) => ({ value, name: value })),
    },
  ],
});

function reopen({ sessionId, mcpServers }) {
  if (!existsSync(fileOf(sessionId))) throw RequestError.resourceNotFound(sessionId);
  [server] = mcpServers;
  return offered();
}

async function callCoppice(name, input) {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const env = { ...process.env, ...Object.fromEntries(server.env.map(({ name, value }) => [name, value])) };
  const mcp = new Client({ name: "test", version: "1" });
  await mcp.connect(new StdioClientTransport({ command: server.command, args: server.args, env }));
  const { content } = await mcp.callTool({ name, arguments: input });
  await mcp.close();
  return content[0].text;
}

function describe({ write, content, run, tool, input }) {
  if (write)
    return {
      kind: "edit",
      title: "Write",
      rawInput: input,
      content: [{ type: "diff", path: write, newText: content }],
    };
  if (run) return { kind: "execute", title: run, rawInput: { command: run } };
  return { kind: "other", title: `mcp__coppice__${tool}`, rawInput: input };
}

async function act(client, sessionId, move) {
  const update = (update) => client.notify("session/update", { sessionId, update });
  const toolCall = { toolCallId: "same-id", ...describe(move) };
  await update({ sessionUpdate: "tool_call", ...toolCall });
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));
  const asked = move.unasked || (await client.request("session/request_permission", { sessionId, toolCall, options }));
  const isAllowed = move.unasked || asked.outcome.optionId === "allow_once";
  let text = "rejected";
  let rawOutput = {};
  if (isAllowed && move.write) text = String(writeFileSync(move.write, move.content) ?? "written");
  if (isAllowed && move.tool) text = await callCoppice(move.tool, move.input);
  if (isAllowed && move.run) {
    const { stdout, exitCode } = Bun.spawnSync(["sh", "-c", move.run], { cwd: move.cwd });
    [text, rawOutput] = [String(stdout), { exit_code: exitCode }];
  }
  const content = [{ type: "content", content: { type: "text", text } }];
  const status = isAllowed ? "completed" : "failed";
  await update({ sessionUpdate: "tool_call_update", toolCallId: "same-id", status, content, rawOutput });
  return text;
}

async function prompt({ client, params: { sessionId, prompt } }) {
  const update = (update) => client.notify("session/update", { sessionId, update });
  const facts = { pid: process.pid, model, env: process.env, server };
  await think({ ...facts, arriving: prompt[0].text });
  appendFileSync(fileOf(sessionId), `${JSON.stringify(prompt[0].text)}\n`);
  cancel = Promise.withResolvers();
  for (const results = []; ; ) {
    const move = await Promise.race([think({ ...facts, prompts: promptsOf(sessionId), results }), cancel.promise]);
    if (move.error) throw new RequestError(move.error, "No good");
    if (move.text) await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: move.text } });
    const cost = { amount: move.usd, currency: "USD" };
    if (move.usd) await update({ sessionUpdate: "usage_update", used: 1, size: 100, cost });
    const usage = { inputTokens: 100, outputTokens: 10, totalTokens: 110 };
    if (!move.write && !move.run && !move.tool) return { stopReason: move.stop ?? "end_turn", usage };
    results.push(await act(client, sessionId, move));
    if (results.at(-1) === "rejected") return { stopReason: "end_turn", usage };
  }
}

agent({ name: "test" })
  .onRequest("initialize", () => ({
    protocolVersion: 1,
    agentCapabilities: {
      loadSession: ABILITIES.includes("load"),
      sessionCapabilities: ABILITIES.includes("resume") ? { resume: {} } : {},
    },
  }))
  .onRequest("session/new", ({ params }) => {
    const sessionId = crypto.randomUUID();
    writeFileSync(fileOf(sessionId), "");
    return { sessionId, ...reopen({ ...params, sessionId }) };
  })
  .onRequest("session/resume", ({ params }) => reopen(params))
  .onRequest("session/load", async ({ client, params }) => {
    const response = reopen(params);
    for (const text of promptsOf(params.sessionId).flatMap((whole) => [whole.slice(0, 20), whole.slice(20)])) {
      const update = { sessionUpdate: "user_message_chunk", content: { type: "text", text } };
      await client.notify("session/update", { sessionId: params.sessionId, update });
    }
    return response;
  })
  .onRequest("session/set_config_option", ({ params }) => {
    model = params.value;
    return offered();
  })
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", () => cancel.resolve({ stop: "cancelled" }))
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Bun.stdin.stream()));
