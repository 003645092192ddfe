// When an agent's tools and system prompt are fixed, and when the MCP tools make it worth losing the cache.

import type { ToolSpec } from "../../base/message.ts";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Prefix, Tx } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { logWarning } from "../../core/tree/log.ts";
import { isMcpName } from "../../tools/mcp/names.ts";
import type { Listing, McpServers } from "../../tools/mcp/servers.ts";
import { buildPrefix } from "./prefix.ts";
import type { RefusedTools } from "./refused-tools.ts";

export interface PrefixDeps {
  /** Apart from the tools, so that the first request need not wait for those to load. */
  specs(): ToolSpec[];
  mcp: McpServers;
  refused: RefusedTools;
}

/** Stores the prefix as it would be now, and returns its digest. Only a root asks servers afresh: siblings share. */
export async function freezePrefix(run: Run, deps: PrefixDeps, also?: (tx: Tx) => void): Promise<string> {
  const servers = await listServers(run, deps, run.agent().parentId === null);
  const { problems, ...prefix } = sifted(run, deps, buildPrefix(run, deps.specs(), servers), servers);
  return store(run, prefix, problems, also);
}

/** Freezes the prefix again if the MCP tools have changed. A server that is down keeps the tools that it had. */
export async function refreshPrefix(run: Run, deps: PrefixDeps, digest: string): Promise<string> {
  const frozen = run.read.prefixes.get(digest);
  const own = frozen.tools.filter(({ name }) => !isMcpName(name));
  const servers = (await listServers(run, deps, true)).map((server) =>
    server.isUp ? server : { ...server, specs: frozen.tools.filter(({ name }) => name.startsWith(server.prefix)) },
  );
  const now = sifted(run, deps, { ...frozen, tools: [...own, ...servers.flatMap(({ specs }) => specs)] }, servers);
  if (Bun.deepEquals(now.tools, frozen.tools))
    return now.problems.length > 0 ? store(run, frozen, now.problems) : digest;
  const { problems, ...prefix } = sifted(run, deps, buildPrefix(run, deps.specs(), servers), servers);
  return store(run, prefix, problems);
}

async function listServers(run: Run, { mcp }: PrefixDeps, afresh: boolean): Promise<Listing[]> {
  const [agent, profile] = [run.agent(), run.profile()];
  if (!profile.tools.some((pattern) => pattern === "*" || pattern.startsWith("mcp"))) return [];
  const servers = await mcp.list(run.settings.mcpServers, run.callContext("prefix").env, { afresh });
  return servers.map((each) => ({ ...each, specs: each.specs.filter(({ name }) => isOffered(name, agent, profile)) }));
}

function sifted(run: Run, { refused }: PrefixDeps, { system, tools }: Prefix, servers: Listing[]) {
  const own = tools.filter(({ name }) => !isMcpName(name));
  const { specs, problems } = refused.sift(run.agent().model, tools.slice(own.length), own.length);
  return { system, tools: [...own, ...specs], problems: [...servers.flatMap((each) => each.problems), ...problems] };
}

function store(run: Run, prefix: Prefix, problems: string[], also?: (tx: Tx) => void): Promise<string> {
  return run.transact((tx) => {
    also?.(tx);
    for (const text of problems) logWarning(tx, run.agentId, text);
    const digest = tx.prefixes.put(prefix);
    tx.agents.update(run.agentId, { prefix: digest });
    return digest;
  });
}
