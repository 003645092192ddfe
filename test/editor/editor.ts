// `coppice acp` behind the protocol's own client library. Every update is checked against the protocol's JSON Schema.
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json";
import { Validator } from "@cfworker/json-schema";
import { call, LAUNCHER, parts, until } from "../support/scene.ts";

const notification = new Validator({ $defs: schema.$defs, $ref: "#/$defs/SessionNotification" }, "2020-12");

export const select = (optionId) => ({ outcome: { outcome: "selected", optionId } });

/** A root, a child and a grandchild, which does `work`. */
export function threeLevels(...work) {
  const delegate = (name, task) => (request) => {
    if (request.replies === 0) return { calls: [call("agent", { name, task, isolation: "none" })] };
    return { text: request.prompts.join().includes("coppice:outcome") ? `${name} is done.` : "" };
  };
  return parts({
    ROOT: delegate("lead", "LEAD"),
    LEAD: delegate("worker", "WORK"),
    WORK: [...work, { text: "Did it." }],
  });
}

export class Editor {
  updates = [];
  permissions = [];

  /** `permit` and `elicit` answer the agent's requests. Without `elicit`, the editor has no forms. */
  static async open(scene, { permit, elicit, ...session } = {}) {
    const editor = new Editor(scene, permit, elicit);
    const clientCapabilities = elicit ? { elicitation: { form: {} } } : {};
    editor.initialized = await editor.agent.request("initialize", { protocolVersion: 1, clientCapabilities });
    const method = session.method ?? (session.sessionId ? "session/load" : "session/new");
    editor.session = await editor.agent.request(method, { cwd: scene.project, mcpServers: [], ...session });
    editor.sessionId = session.sessionId ?? editor.session.sessionId;
    return editor;
  }

  constructor(scene, permit, elicit) {
    // Editors do not promise to start an agent in the project.
    this.process = Bun.spawn([LAUNCHER, "acp"], { cwd: scene.top, env: scene.env, stdin: "pipe", stderr: "pipe" });
    scene.processes.push(this.process);
    const { stdin, stdout } = this.process;
    const output = new WritableStream({ write: (bytes) => Promise.all([stdin.write(bytes), stdin.flush()]) });
    const [forLibrary, raw] = stdout.tee();
    this.written = new Response(raw).text();
    this.agent = client({ name: "test" })
      .onNotification("session/update", ({ params }) => void this.updates.push(params.update))
      .onRequest("session/request_permission", ({ params, signal }) => {
        this.permissions.push(params);
        return permit(params, signal);
      })
      .onRequest("elicitation/create", ({ params }) => elicit(params))
      .connect(ndJsonStream(output, forLibrary)).agent;
  }

  request(method, params) {
    return this.agent.request(method, { sessionId: this.sessionId, ...params });
  }

  async prompt(...blocks) {
    const prompt = blocks.map((text) => (typeof text === "string" ? { type: "text", text } : text));
    return (await this.request("session/prompt", { prompt })).stopReason;
  }

  cancel() {
    return this.agent.notify("session/cancel", { sessionId: this.sessionId });
  }

  of(kind) {
    return this.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  }

  text(kind = "agent_message_chunk") {
    return this.of(kind)
      .map(({ content }) => content.text)
      .join("");
  }

  /** The tool calls, each as its updates have left it. */
  get calls() {
    return this.of("tool_call").map((call) =>
      Object.assign({}, call, ...this.of("tool_call_update").filter((each) => each.toolCallId === call.toolCallId)),
    );
  }

  call(title, status) {
    return until(() => this.calls.find((call) => call.title.includes(title) && call.status === status));
  }

  /** Fails the test if the agent logged a fault, wrote anything but the protocol, or outlives its input. */
  async [Symbol.asyncDispose]() {
    this.process.stdin.end();
    const [code, log, written] = await Promise.all([this.process.exited, this.process.stderr.text(), this.written]);
    if (code !== 0 || log) throw new Error(`coppice acp ended with ${code}: ${log}`);
    for (const { method, params } of written.trimEnd().split("\n").map(JSON.parse)) {
      if (method === "session/update" && !notification.validate(params).valid)
        throw new Error(`Not in the schema: ${JSON.stringify(params)}`);
    }
  }
}
