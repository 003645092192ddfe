// OpenCode 1. The types are the part of `@opencode-ai/plugin` that is used here.

import { summarizeCall } from "../../base/calls.ts";
import { sleep, systemClock } from "../../base/clock.ts";
import type { ToolSpec } from "../../base/message.ts";
import { Bridge, MESSAGE_PREFIX, type Message, type OpenCode } from "./bridge.ts";
import type { HarnessPrompt, Prompter } from "./relay.ts";

const STORED_WITHIN_MS = 30_000;
const STORED_POLL_MS = 20;

/** `opencode run` has its server in the same process. */
const IS_RUN = process.argv.includes("run");

/** The fields of a user's message that decide how the conversation goes on. */
interface Choices {
  agent: string;
  model: { providerID: string; modelID: string; variant?: string };
  system?: string;
  tools?: Record<string, boolean>;
}

type UserMessage = Choices & { id: string };

interface Session {
  title: string;
  parentID?: string;
  agent?: string;
  model?: { providerID: string; id: string; variant?: string };
  permission?: unknown[];
}

type SdkResponse<Data> = Promise<{ data?: Data; error?: unknown; response: Response }>;

interface Part {
  type: string;
  name?: string;
  text?: string;
  synthetic?: boolean;
}

interface CallContext {
  sessionID: string;
  abort: AbortSignal;
  ask(request: Omit<HarnessPrompt, "request"> & { id: string; metadata: object }): Promise<void>;
}

interface Sdk {
  postSessionIdPermissionsPermissionId(request: {
    path: { id: string; permissionID: string };
    body: { response: "once" };
  }): SdkResponse<unknown>;
  app: { agents(): SdkResponse<{ name: string; prompt?: string; permission: unknown[] }[]> };
  tui: { showToast(request: { body: { message: string; variant: "warning" } }): Promise<unknown> };
  session: {
    get(request: { path: { id: string } }): SdkResponse<Session>;
    message(request: { path: { id: string; messageID: string } }): SdkResponse<{ parts: unknown[] }>;
    promptAsync(request: { path: { id: string }; body: object }): SdkResponse<unknown>;
  };
}

/** Undefined for what is not found. */
async function dataOf<Data>(answered: SdkResponse<Data>): Promise<Data | undefined> {
  const { data, error, response } = await answered;
  if (response.ok || response.status === 404) return data;
  throw new Error(`OpenCode answered ${response.status}: ${JSON.stringify(error)}`);
}

class OpenCode1 implements OpenCode {
  /** By conversation. They are known here before OpenCode has stored the message that makes them. */
  readonly choices = new Map<string, Choices>();
  readonly turns = new Map<string, string>();

  constructor(private readonly sdk: Sdk) {}

  async describe(id: string) {
    const [session, agents] = await Promise.all([this.session(id), dataOf(this.sdk.app.agents())]);
    const choices = session && this.choicesOf(id, session);
    const agent = agents?.find(({ name }) => name === choices?.agent);
    if (!session || !choices || !agent) throw new Error("OpenCode does not say which agent this conversation has.");
    return {
      title: session.title,
      rules: [...agent.permission, ...(session.permission ?? [])],
      hostModel: `${choices.model.providerID}/${choices.model.modelID}`,
      hostEffort: choices.model.variant ?? "",
      systemPrompt: agent.prompt ?? "",
      turn: this.turns.get(id),
      // As OpenCode itself treats the requests of a run.
      ...(IS_RUN && { auto: process.argv.includes("--auto"), unattended: true }),
    };
  }

  /** OpenCode 1 would store a repeat again, would switch to its default agent, and answers before it has stored. */
  async push(id: string, { id: messageID, text, wakes }: Message): Promise<boolean> {
    const isStored = async () => (await dataOf(this.sdk.session.message({ path: { id, messageID } })))?.parts.length;
    const session = await this.session(id);
    if (!session) return false;
    if (await isStored()) return true;
    const { agent, model: { variant, ...model } = {} } = this.choicesOf(id, session) ?? {};
    const parts = [{ id: messageID.replace("msg", "prt"), type: "text", text, synthetic: true }];
    const body = { messageID, agent, model: agent && model, variant, noReply: !wakes, parts };
    await dataOf(this.sdk.session.promptAsync({ path: { id }, body }));
    for (
      const deadline = Date.now() + STORED_WITHIN_MS;
      !(await isStored());
      await sleep(systemClock, STORED_POLL_MS)
    ) {
      if (Date.now() > deadline) throw new Error("OpenCode took the message and did not store it.");
    }
    return true;
  }

  /** One of OpenCode's own, which a command such as `/review` starts. */
  async isSubagent(id: string): Promise<boolean> {
    return (await this.session(id))?.parentID !== undefined;
  }

  warn(message: string): void {
    const print = () => console.error(message);
    if (IS_RUN) print();
    else this.sdk.tui.showToast({ body: { message, variant: "warning" } }).catch(print);
  }

  private session(id: string): Promise<Session | undefined> {
    return dataOf(this.sdk.session.get({ path: { id } }));
  }

  private choicesOf(id: string, { agent, model }: Session): Choices | undefined {
    const stored = agent && model && { agent, model: { ...model, modelID: model.id } };
    return this.choices.get(id) ?? (stored || undefined);
  }
}

function prompterOf(sdk: Sdk, call: CallContext): Prompter {
  const idOf = (request: string) => `per_coppice${request}`;
  return {
    ask: ({ request, ...prompt }) => call.ask({ ...prompt, id: idOf(request), metadata: {} }),
    withdraw({ request }) {
      const path = { id: call.sessionID, permissionID: idOf(request) };
      return dataOf(sdk.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } }));
    },
  };
}

/** After each `@name`, OpenCode adds a part that tells the model to call its own tool. */
function redirectMentions(parts: Part[]): void {
  for (const [index, { type, name }] of parts.entries()) {
    const hint = parts[index + 1];
    if (type !== "agent" || !hint?.synthetic) continue;
    hint.text = ` Write a brief from the message above and its context, and call the agent tool with type: ${name}`;
  }
}

function toolOf(sdk: Sdk, bridge: Bridge, { name, description, parameters }: ToolSpec) {
  return {
    description,
    args: parameters.properties ?? {},
    async execute(input: unknown, call: CallContext) {
      const output = await bridge.call(call.sessionID, name, input, call.abort, prompterOf(sdk, call));
      return { title: summarizeCall({ name: "", input }), output, metadata: {} };
    },
  };
}

export async function serveOpenCode1({ client, directory }: { client: Sdk; directory: string }) {
  const opencode = new OpenCode1(client);
  const bridge = new Bridge(directory, opencode);
  const tools = await bridge.open();
  if (!tools) return {};
  const remember = (session: string, { agent, model, system, tools: switches }: UserMessage) =>
    opencode.choices.set(session, { agent, model, system, tools: switches });
  return {
    tool: Object.fromEntries(tools.map((spec) => [spec.name, toolOf(client, bridge, spec)])),
    /** Without this, the default rule would approve Coppice's requests unseen. */
    async config(config: { permission?: Record<string, unknown> }) {
      config.permission = { ...config.permission, "coppice: *": "ask" };
    },
    /** Left alone, OpenCode marks every argument as required. */
    async "tool.definition"({ toolID }: { toolID: string }, output: { jsonSchema?: unknown }) {
      const spec = tools.find(({ name }) => name === toolID);
      if (spec) output.jsonSchema = spec.parameters;
    },
    async "chat.message"(
      { sessionID }: { sessionID: string },
      { message, parts }: { message: UserMessage; parts: Part[] },
    ) {
      const isOurs = message.id.startsWith(MESSAGE_PREFIX);
      // The user may have switched agents while ours was on its way.
      if (isOurs) Object.assign(message, opencode.choices.get(sessionID));
      // This hides the built-in tool and leaves the user's rules for it, which bound ours, as they are.
      message.tools = { ...message.tools, task: false };
      if (isOurs) return;
      redirectMentions(parts);
      remember(sessionID, message);
      opencode.turns.set(sessionID, message.id);
      await bridge.beginTurn(sessionID);
    },
    async "chat.params"({ sessionID, agent, message }: { sessionID: string; agent: string; message: UserMessage }) {
      // Titles and summaries are requested by other agents.
      if (agent !== message.agent) return;
      remember(sessionID, message);
      await bridge.beginStep(sessionID);
    },
    "tool.execute.before": async ({ sessionID }: { sessionID: string }) => bridge.release(sessionID),
    /** The last hook before a run exits or a sub-agent hands back, after which no one would see an outcome. */
    async "experimental.text.complete"({ sessionID }: { sessionID: string }) {
      if (IS_RUN || (await opencode.isSubagent(sessionID))) await bridge.hold(sessionID);
    },
    dispose: async () => bridge.close(),
  };
}
