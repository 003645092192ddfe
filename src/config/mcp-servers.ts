import { join, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { isFields, loadJson } from "./json.ts";
import { emptyLayer, type Layer } from "./layers.ts";
import { expandHome } from "./lookup.ts";
import { checkServer, type ServerEntry } from "./schema.ts";

export type McpServer =
  | { kind: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { kind: "http" | "sse"; url: string; headers: Record<string, string> };

/** The project's `.mcp.json`. Other tools share it, so a fault in it costs those servers and not the run. */
export function mcpJsonLayer(project: string): Layer {
  const layer = emptyLayer(join(project, ".mcp.json"));
  const file = loadJson(layer.source);
  if (!file) return layer;
  const { $schema, inputs, ...fields } = file.fields;
  const entries = fields.mcpServers ?? fields.servers ?? fields;
  if (file.problem || !isFields(entries)) {
    const problem = file.problem ?? "mcpServers must be an object in { }";
    return { ...layer, notices: [`${layer.source}: ${problem}. Its servers are off.`] };
  }
  const servers = Object.entries(entries).flatMap(([name, entry]) => {
    const { value, problem } = checkServer(entry);
    if (!value) layer.notices.push(serverOff(layer.source, name, problem));
    return value ? [[name, value] as const] : [];
  });
  return { ...layer, mcpServers: Object.fromEntries(servers) };
}

export function resolveServers(layers: Layer[], env: Env, project: string) {
  const servers = new Map<string, McpServer>();
  const notices: string[] = [];
  for (const { source, mcpServers = {} } of layers) {
    for (const [name, entry] of Object.entries(mcpServers)) {
      servers.delete(name);
      try {
        if (!entry.disabled) servers.set(name, resolveServer(entry, env, project));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        notices.push(serverOff(source, name, error.message));
      }
    }
  }
  return { mcpServers: Object.fromEntries(servers), notices };
}

function serverOff(source: string, name: string, problem: string): string {
  return `${source}: the MCP server ${name} is off: ${problem}.`;
}

function resolveServer(entry: ServerEntry, env: Env, project: string): McpServer {
  const expand = (text: string) =>
    text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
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
