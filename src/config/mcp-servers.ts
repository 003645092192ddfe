import { resolve } from "node:path";
import { CLIENT_MCP_SERVERS, type Env } from "../base/env.ts";
import { isRecord } from "../base/record.ts";
import { Refusal } from "../base/refusal.ts";
import { loadClaudeSettings } from "./claude-settings.ts";
import { type Fields, parseJson } from "./json.ts";
import { emptyLayer, type Layer } from "./layers.ts";
import { type ConfigLookup, expandHome, projectOf } from "./lookup.ts";
import { checkServer, type ServerEntry } from "./schema.ts";
import { fromCodex } from "./server-dialects.ts";
import { readServers, type ServerFile } from "./server-files.ts";
import type { AgentType } from "./type-file.ts";

export type McpServer =
  | { kind: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { kind: "http" | "sse"; url: string; headers: Record<string, string> };

/** What one of the user's tools has turned off is left out, so that it does not turn off another's of the same name. */
export function serverLayer({ source, scope, servers, broken, problem }: ServerFile): Layer {
  const notices = Object.entries(broken).map(([name, why]) => serverOff(source, name, why));
  if (problem) notices.push(`${source}: ${problem}. Its servers are off.`);
  const entries = Object.entries(servers).filter(([, entry]) => scope !== "user" || !entry.disabled);
  return { ...emptyLayer(source), notices, mcpServers: Object.fromEntries(entries) };
}

/** Trust is asked of a project's type as a whole, so here its servers count as the user's. */
export function serverFileOf({ source, mcpServers }: AgentType): ServerFile {
  const dialect = /\.toml$/i.test(source) ? fromCodex : checkServer;
  return readServers({ source, scope: "user" }, mcpServers, dialect);
}

/** The servers that the tree's client brought, such as an editor's. */
export function clientServerLayers(env: Env): Layer[] {
  const given = env[CLIENT_MCP_SERVERS];
  if (!given) return [];
  const { fields, problem } = parseJson(given);
  return [serverLayer({ ...readServers({ source: CLIENT_MCP_SERVERS, scope: "user" }, fields, checkServer), problem })];
}

export function resolveServers(layers: Layer[], lookup: ConfigLookup) {
  const { env } = lookup;
  const project = projectOf(lookup.folder);
  const servers = new Map<string, McpServer>();
  const notices: string[] = [];
  for (const { source, mcpServers = {} } of layers) {
    for (const [name, entry] of Object.entries(mcpServers)) {
      servers.delete(name);
      try {
        // A client has filled in its own variables, so what looks like one is text.
        const literal = source === CLIENT_MCP_SERVERS;
        if (!entry.disabled) servers.set(name, resolveServer(entry, env, project, { literal }));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        notices.push(serverOff(source, name, error.message));
      }
    }
  }
  for (const { source, fields } of servers.size > 0 ? loadClaudeSettings(lookup) : []) {
    const denials = [fields.deniedMcpServers].flat().filter(isRecord);
    for (const [name, server] of servers) {
      if (!denials.some((denial) => denies(denial, name, server))) continue;
      servers.delete(name);
      notices.push(serverOff(source, name, "deniedMcpServers lists it"));
    }
  }
  return { mcpServers: Object.fromEntries(servers), notices };
}

/** https://code.claude.com/docs/en/managed-mcp */
function denies({ serverName, serverCommand, serverUrl }: Fields, name: string, server: McpServer): boolean {
  if (serverName === name) return true;
  if (server.kind === "stdio") return Bun.deepEquals(serverCommand, [server.command, ...server.args]);
  if (typeof serverUrl !== "string") return false;
  const anyPath = /^[^/]*\/\/[^/]*$/.test(serverUrl) ? "(/.*)?" : "";
  return new RegExp(`^${serverUrl.split("*").map(RegExp.escape).join(".*")}${anyPath}$`, "i").test(server.url);
}

function serverOff(source: string, name: string, problem: string): string {
  return `${source}: the MCP server ${name} is off: ${problem}.`;
}

export function resolveServer(entry: ServerEntry, env: Env, project: string, { literal = false } = {}): McpServer {
  const expand = (text: string) =>
    text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) => {
      if (literal) return whole;
      const value = fallback === undefined ? env[name] : env[name] || fallback;
      if (value === undefined) throw new Refusal("bad_settings", `set the variable ${name}`);
      return value;
    });
  const expandAll = (values: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value)]));

  const { type, command, url } = entry;
  if (command && !url && (type ?? "stdio") === "stdio") {
    return {
      kind: "stdio",
      command: expandHome(expand(command), env),
      args: (entry.args ?? []).map(expand),
      env: expandAll(entry.env),
      cwd: resolve(project, expandHome(expand(entry.cwd ?? "."), env)),
    };
  }
  if (!url || command || type === "stdio") {
    throw new Refusal("bad_settings", 'give either a "command" (type stdio) or a "url" (type http or sse)');
  }
  const address = expand(url);
  if (!/^https?:\/\//i.test(address)) throw new Refusal("bad_settings", "start its url with http:// or https://");
  return { kind: type === "sse" ? "sse" : "http", url: address, headers: expandAll(entry.headers) };
}
