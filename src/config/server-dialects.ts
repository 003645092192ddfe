// One MCP server's entry, as each tool writes it, put into the form of our own settings.

import * as z from "zod/mini";
import { lazy } from "../base/lazy.ts";
import { isRecord, mapStrings } from "../base/record.ts";
import { fillVariables } from "./plugin-parts.ts";
import { type Checked, check, checkServer, type ServerEntry } from "./schema.ts";

export type ServerDialect = (entry: unknown) => Checked<ServerEntry>;

const texts = () => z.optional(z.record(z.string(), z.string()));
const list = () => z.optional(z.array(z.string()));

const openCodeEntry = lazy(() =>
  z.looseObject({ command: list(), environment: texts(), enabled: z.optional(z.boolean()) }),
);

export const codexEntry = lazy(() =>
  z.looseObject({
    enabled: z.optional(z.boolean()),
    bearer_token_env_var: z.optional(z.string()),
    http_headers: texts(),
    env_http_headers: texts(),
    enabled_tools: list(),
    disabled_tools: list(),
  }),
);

/** https://opencode.ai/docs/mcp-servers. A variable that is not set is empty there. */
export const fromOpenCode: ServerDialect = (given) => {
  if (JSON.stringify(given ?? null).includes("{file:")) return { problem: "{file:…} is not read; use {env:NAME}" };
  const { value, problem } = check(
    openCodeEntry(),
    mapStrings(given, (text) => text.replace(/\{env:(\w+)\}/g, (_, name) => `\${${name}:-}`)),
  );
  if (!value) return { problem };
  const { command: [command, ...args] = [], environment: env, enabled, disabled, url, headers, cwd } = value;
  return checkServer({ command, args, env, cwd, url, headers, disabled: disabled ?? enabled === false });
};

/** https://developers.openai.com/codex/mcp */
export const fromCodex: ServerDialect = (given) => {
  const { value, problem } = check(codexEntry(), given);
  if (!value) return { problem };
  const { command, args, env, cwd, url, enabled, bearer_token_env_var: token } = value;
  const fromVariables = Object.entries(value.env_http_headers ?? {}).map(([header, name]) => [header, `\${${name}:-}`]);
  const headers = {
    ...value.http_headers,
    ...Object.fromEntries(fromVariables),
    ...(token && { Authorization: `Bearer \${${token}}` }),
  };
  return checkServer({ command, args, env, cwd, url, headers, disabled: enabled === false });
};

/** A plugin's program gets `variables` both in its entry and in its environment. */
export function fromPlugin(variables: Record<string, string>): ServerDialect {
  return (given) => {
    if (JSON.stringify(given ?? null).includes("${user_config.")) {
      return { problem: "it needs options that only Claude Code keeps; define it in Coppice's settings" };
    }
    const entry = mapStrings(given, (text) => fillVariables(text, variables));
    if (!isRecord(entry) || !entry.command) return checkServer(entry);
    return checkServer({ ...entry, env: { ...variables, ...(isRecord(entry.env) && entry.env) } });
  };
}
