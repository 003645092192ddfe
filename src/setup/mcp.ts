// The state of the user's MCP servers, and signing in to remote ones.

import { z } from "zod";
import { messageOf, Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { fetchIn, withSignInLimits } from "../config/network.ts";
import { loadSettings } from "../config/settings.ts";
import { settingsFor } from "../config/types.ts";
import * as field from "../core/operations/fields.ts";
import { type Context, lookupOf, operation, stream, type User } from "../core/operations/operation.ts";
import { resolveAddress } from "../core/tree/addresses.ts";
import { programEnv } from "../models/program-env.ts";
import { OAuthFlow, removeSignIn } from "../tools/mcp/oauth.ts";
import type { McpServers } from "../tools/mcp/servers.ts";
import { Callback } from "./callback.ts";
import { listServers } from "./inventory.ts";

declare module "../core/operations/operation.ts" {
  interface Offered {
    mcp: McpServers;
  }
}

const input = z.strictObject({ server: field.word });

function remoteServer(context: Context<User, "environments">, name: string) {
  const remote = Object.entries(loadSettings(lookupOf(context)).mcpServers).flatMap(([each, server]) =>
    server.kind === "stdio" ? [] : { name: each, ...server },
  );
  const found = remote.find((server) => server.name === name);
  if (found) return found;
  const known = remote.map((server) => oneLine(server.name)).join(", ") || "none";
  const next = "A project's own servers need `coppice trust` first.";
  throw new Refusal("bad_input", `No MCP server with a URL has that name. There are: ${known}. ${next}`);
}

export const mcpServers = operation({
  summary:
    "List the MCP servers with their tools and problems. It asks the processes that agents use, and tries a failed one again.",
  input: z.strictObject({
    target: field.address.optional().describe("Those of this agent. By default, of the client's folder"),
  }),
  needs: ["environments", "mcp"],
  async run(context, { target }) {
    const { read, caller, environments, mcp } = context;
    const agent = target ? resolveAddress(read, caller, target) : undefined;
    if (agent) environments.requireSecrets(agent.rootId, "A server");
    const lookup = agent ? environments.lookupOf(agent.rootId) : lookupOf(context);
    const listed = await mcp.list(settingsFor(lookup, agent?.type ?? "general").mcpServers, programEnv(lookup), {
      afresh: true,
    });
    const off = listServers(lookup).filter(({ status }) => status !== "used");
    return [
      ...listed.map(({ name, prefix, isUp, specs, problems }) => ({
        name,
        state: isUp ? ("connected" as const) : ("failed" as const),
        tools: specs.map((spec) => spec.name.slice(prefix.length)),
        problems,
      })),
      ...off.map(({ name, source, why }) => ({
        name,
        state: "off" as const,
        tools: [],
        problems: [`${source}: ${why}.`],
      })),
    ];
  },
});

export const mcpLogin = stream({
  summary: "Sign in to a remote MCP server. Gives the address to open in a browser, and ends once that is done.",
  input,
  needs: ["environments", "home", "clock"],
  async *stream(context, { server }): AsyncGenerator<{ url: string }, void> {
    const { url: serverUrl, kind, headers } = remoteServer(context, server);
    const sdk = await import("@modelcontextprotocol/client");
    const { signal } = context;
    using callback = new Callback(context.clock, signal);
    const flow = new OAuthFlow(context.home, serverUrl, { redirectUrl: `${callback.origin}/callback` }, callback.state);
    const fetch = fetchIn(lookupOf(context).env);
    const fetchFn = withSignInLimits(fetch);
    try {
      // The refusal of a request without a token says where to sign in, and for which scope.
      const refused = await fetch(serverUrl, { method: kind === "http" ? "POST" : "GET", headers, signal });
      await refused.body?.cancel();
      const { resourceMetadataUrl, scope } = sdk.extractWWWAuthenticateParams(refused);
      await sdk.auth(flow, { serverUrl, resourceMetadataUrl, scope, fetchFn });
      const url = String(flow.authorizationUrl);
      if (!/^https?:/.test(url)) throw new Error("its sign-in page is not a web address");
      yield { url };
      const { code: authorizationCode, query } = await callback.received();
      await sdk.auth(flow, { serverUrl, scope, authorizationCode, iss: query.get("iss") ?? undefined, fetchFn });
    } catch (error) {
      const next = "Try again, or give the server a token in its `headers`.";
      throw new Refusal("mcp_failed", `The sign-in failed: ${oneLine(messageOf(error), 400)}. ${next}`);
    }
  },
});

export const mcpLogout = operation({
  summary: "Forget the tokens of a remote MCP server.",
  input,
  needs: ["environments", "home"],
  run: (context, { server }) => ({ changed: removeSignIn(context.home, remoteServer(context, server).url) }),
});
