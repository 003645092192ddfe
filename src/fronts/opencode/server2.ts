// OpenCode 2. The types are the part of `@opencode/plugin` that is used here.

import { isRecord } from "../../base/record.ts";
import { Bridge, type Message, type OpenCode } from "./bridge.ts";
import type { Prompter } from "./relay.ts";

interface Choices {
  agent?: string;
  model?: { providerID: string; id: string; variant?: string };
}

interface Hooks {
  prompt: { sessionID: string; messageID: string };
  context: { sessionID: string } & Choices;
  "experimental.idle": { sessionID: string };
}

interface Tool {
  name: string;
  description: string;
  input: unknown;
  options: { codemode: boolean };
  execute(
    input: unknown,
    call: { sessionID: string; messageID: string; id: string; agent: string; signal: AbortSignal },
  ): Promise<{ content: string }>;
}

/** A prompt of ours has the id of its request. */
interface Marked {
  metadata?: { coppiceRequest?: string };
}

interface Source {
  type: "tool";
  messageID: string;
  id: string;
}

interface Context {
  location: { directory: string };
  /** Missing when OpenCode 1 calls `setup`. */
  tool?: { transform(edit: (tools: { add(tool: Tool): void; remove(name: string): void }) => void): Promise<unknown> };
  agent: { get(request: { agentID: string }): Promise<{ data: { system?: string; permissions: unknown[] } }> };
  permission: {
    assert(
      request: Marked & { sessionID: string; action: string; resources: string[]; save: string[]; source?: Source },
    ): Promise<void>;
    list(request: { sessionID: string }): Promise<(Marked & { id: string })[]>;
    reply(request: { sessionID: string; requestID: string; decision: "once" }): Promise<unknown>;
    hook(
      name: "evaluate",
      run: (event: Marked & { action: string; effect: string }) => Promise<void>,
    ): Promise<unknown>;
  };
  session: {
    get(request: { sessionID: string }): Promise<Choices & { title?: string; permissions?: unknown[] }>;
    synthetic(request: {
      sessionID: string;
      id: string;
      text: string;
      description: string;
      resume: boolean;
    }): Promise<unknown>;
    hook<Name extends keyof Hooks>(name: Name, run: (event: Hooks[Name]) => Promise<void>): Promise<unknown>;
  };
}

class OpenCode2 implements OpenCode {
  /** Those of each conversation's latest model request. A session that uses the defaults names neither. */
  readonly choices = new Map<string, Choices>();
  readonly turns = new Map<string, string>();

  constructor(private readonly context: Context) {}

  async describe(sessionID: string) {
    const session = await this.context.session.get({ sessionID });
    const seen = this.choices.get(sessionID);
    const { agent: agentID = seen?.agent, model = seen?.model } = session;
    const agent = agentID === undefined ? undefined : await this.context.agent.get({ agentID });
    return {
      title: session.title,
      rules: agent && [...agent.data.permissions, ...(session.permissions ?? [])],
      hostModel: model && `${model.providerID}/${model.id}`,
      hostEffort: model && (model.variant ?? ""),
      systemPrompt: agent && (agent.data.system ?? ""),
      turn: this.turns.get(sessionID),
    };
  }

  /** OpenCode 2 stores a message once for each id. */
  async push(sessionID: string, { id, text, heading, wakes }: Message): Promise<boolean> {
    try {
      await this.context.session.synthetic({ sessionID, id, text, description: `Coppice: ${heading}`, resume: wakes });
      return true;
    } catch (error) {
      if (isRecord(error) && error._tag === "Session.NotFoundError") return false;
      throw error;
    }
  }

  prompterOf(sessionID: string, source?: Source): Prompter {
    const { permission } = this.context;
    return {
      ask: ({ request, permission: action, patterns: resources, always: save }) =>
        permission.assert({
          sessionID,
          action,
          resources,
          save,
          ...(source && { source }),
          metadata: { coppiceRequest: request },
        }),
      async withdraw({ request }) {
        const open = (await permission.list({ sessionID })).find((each) => each.metadata?.coppiceRequest === request);
        if (open) await permission.reply({ sessionID, requestID: open.id, decision: "once" });
      },
    };
  }

  warn(text: string): void {
    console.error(text);
  }
}

export async function serveOpenCode2(context: Context): Promise<(() => void) | undefined> {
  if (!context.tool) return undefined;
  const opencode = new OpenCode2(context);
  const bridge = new Bridge(context.location.directory, opencode);
  const specs = await bridge.open();
  if (!specs) return undefined;
  await context.tool.transform((tools) => {
    tools.remove("subagent");
    for (const { name, description, parameters } of specs) {
      tools.add({
        name,
        description,
        input: parameters,
        // Otherwise the model reaches it only by writing a script.
        options: { codemode: false },
        async execute(input, { sessionID, messageID, id, agent, signal }) {
          opencode.choices.set(sessionID, { ...opencode.choices.get(sessionID), agent });
          const prompter = opencode.prompterOf(sessionID, { type: "tool", messageID, id });
          return { content: await bridge.call(sessionID, name, input, signal, prompter) };
        },
      });
    }
  });
  // Without this, the default rule would approve Coppice's requests unseen.
  await context.permission.hook("evaluate", async (event) => {
    if (event.metadata?.coppiceRequest && event.action !== "external_directory") event.effect = "ask";
  });
  await context.session.hook("prompt", async ({ sessionID, messageID }) => {
    opencode.turns.set(sessionID, messageID);
    await bridge.beginTurn(sessionID);
    bridge.release(sessionID);
  });
  await context.session.hook("context", ({ sessionID, agent, model }) => {
    opencode.choices.set(sessionID, { agent, model });
    return bridge.beginStep(sessionID);
  });
  // The server cannot tell `opencode run` from another client, so it holds any conversation that no TUI shows.
  await context.session.hook("experimental.idle", ({ sessionID }) => bridge.hold(sessionID));
  // OpenCode unloads an idle folder, though its workers may still be busy. A push loads it again.
  return () => void bridge.retire();
}
