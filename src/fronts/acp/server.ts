// `coppice acp`: Coppice as an agent of the Agent Client Protocol, on standard input and output.
import { realpath } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { Writable } from "node:stream";
import {
  type AgentConnection,
  type AgentContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type McpServer,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type ResumeSessionRequest,
} from "@agentclientprotocol/sdk";
import { BUILD } from "../../base/build.ts";
import { CLIENT_MCP_SERVERS, type Env } from "../../base/env.ts";
import { targetAt } from "../../base/files.ts";
import { randomId } from "../../base/id.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import type { Calls } from "../../client/api.ts";
import { Client } from "../../client/client.ts";
import { Editor } from "./editor.ts";
import { Session } from "./session.ts";

const SESSIONS_LISTED_MAX = 1000;

const INITIALIZED: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "coppice", title: "Coppice", version: BUILD.version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {} },
  },
};

/** Resolves when the editor leaves. Its trees go on. */
export async function serveAcp(calls: Calls, env: Env): Promise<void> {
  const sessions = new Map<string, Session>();
  let capabilities: ClientCapabilities = {};

  const find = (sessionId: string) => {
    const session = sessions.get(sessionId);
    if (!session) throw RequestError.sessionNotFound(sessionId);
    return session;
  };
  const open = async (
    client: AgentContext,
    params: ResumeSessionRequest,
    begin: (session: Session) => Promise<void>,
  ) => {
    const { sessionId, cwd, mcpServers = [] } = params;
    const own = new Client({ folder: await folderAt(cwd), env: { ...env, ...variableOf(mcpServers) } });
    const editor = new Editor(client, capabilities, sessionId, connection.signal);
    const session = new Session(own, editor);
    await begin(session).catch((error) => {
      session[Symbol.dispose]();
      throw hasCode(error, "unknown_agent") ? RequestError.sessionNotFound(sessionId) : error;
    });
    sessions.get(sessionId)?.[Symbol.dispose]();
    sessions.set(sessionId, session);
    // After the response, before which an editor does not know a new session's id.
    setTimeout(() => session.offerCommands().catch(editor.log));
    return session.state;
  };

  const connection: AgentConnection = agent({ name: "coppice" })
    .onRequest("initialize", ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return INITIALIZED;
    })
    .onRequest("session/new", async ({ client, params }) => {
      const sessionId = randomId();
      return { sessionId, ...(await explained(() => open(client, { ...params, sessionId }, (each) => each.create()))) };
    })
    .onRequest("session/load", ({ client, params }) =>
      explained(() => open(client, params, (session) => session.open({ replay: true }))),
    )
    .onRequest("session/resume", ({ client, params }) =>
      explained(() => open(client, params, (session) => session.open({ replay: false }))),
    )
    .onRequest("session/list", ({ params }) => explained(() => listSessions(calls, params)))
    .onRequest("session/set_mode", async ({ params }) => {
      await explained(() => find(params.sessionId).choose("mode", params.modeId));
      return {};
    })
    .onRequest("session/set_config_option", async ({ params }) => {
      const session = find(params.sessionId);
      await explained(() => session.choose(params.configId, params.value));
      return { configOptions: session.configOptions };
    })
    .onRequest("session/prompt", async ({ params }) => ({
      stopReason: await explained(() => find(params.sessionId).prompt(params.prompt)),
    }))
    .onNotification("session/cancel", async ({ params }) => void (await find(params.sessionId).cancel()))
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Bun.stdin.stream()));
  await connection.closed;
  for (const session of sessions.values()) session[Symbol.dispose]();
  const { reason } = connection.signal;
  if (reason instanceof MessageTooLargeError || reason instanceof RangeError) {
    const cause = `The editor sent a message that is too large or too deeply nested (${reason.message})`;
    throw new Refusal("bad_input", `${cause}. Open the conversation again, and attach less.`);
  }
}

/** Editors show an error's message, where the library would put only "Internal error". */
async function explained<Value>(handle: () => Promise<Value>): Promise<Value> {
  try {
    return await handle();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    const { code } = hasCode(error, "bad_input", "usage") ? RequestError.invalidParams() : RequestError.internalError();
    throw new RequestError(code, messageOf(error), error instanceof Refusal ? { code: error.code } : undefined);
  }
}

async function folderAt(cwd: string): Promise<string> {
  if (isAbsolute(cwd) && targetAt(cwd)?.isDirectory()) return realpath(cwd);
  throw new Refusal("bad_input", `cwd must be the absolute path of a folder, and ${cwd} is not.`);
}

async function listSessions(calls: Calls, { cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
  if (cursor) throw new Refusal("bad_input", "The list has one page. Leave out the cursor.");
  const scope = cwd ? { folder: await folderAt(cwd) } : { everywhere: true };
  const trees = await calls.call("trees", { ...scope, limit: SESSIONS_LISTED_MAX });
  const conversations = trees.filter(({ root }) => root.traits.converses && root.traits.supervised);
  return {
    sessions: conversations.map(({ root, folder, spokenAt }) => ({
      sessionId: root.id,
      cwd: cwd ?? folder,
      title: root.title,
      updatedAt: new Date(spokenAt).toISOString(),
    })),
  };
}

function variableOf(servers: McpServer[]): Env {
  const byName = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const entries = servers.map((server) => [
    server.name,
    "url" in server
      ? { type: server.type, url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) },
  ]);
  return servers.length > 0 ? { [CLIENT_MCP_SERVERS]: JSON.stringify(Object.fromEntries(entries)) } : {};
}
