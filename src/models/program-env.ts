import { CLIENT_MCP_SERVERS, type Env } from "../base/env.ts";
import { isRecord } from "../base/record.ts";
import { loadJson } from "../config/json.ts";
import { projectSettingsPath, userSettingsPath } from "../config/layers.ts";
import { loginsPath } from "../config/logins.ts";
import type { ConfigLookup } from "../config/lookup.ts";
import { isProviderKey } from "./keys.ts";

/**
 * The variables that the settings name as a provider's key. A key stays one when a project overrides its provider, when
 * trust has lapsed or when a file has a mistake, so this reads the files, not the settings in force.
 */
export function namedKeyVariables({ home, folder, trustedHash }: ConfigLookup): string[] {
  const paths = [userSettingsPath(home), ...(trustedHash ? [projectSettingsPath(folder)] : [])];
  return paths
    .map((path) => loadJson(path)?.fields.providers)
    .filter(isRecord)
    .flatMap((providers) => Object.values(providers).filter(isRecord))
    .flatMap(({ apiKeyEnv }) => (typeof apiKeyEnv === "string" ? apiKeyEnv.trim() : []));
}

/** The provider keys of the client's variables and of `coppice login`. */
export function providerKeysOf(lookup: ConfigLookup): string[] {
  const named = namedKeyVariables(lookup);
  const exported = Object.entries(lookup.env).filter(([name]) => isProviderKey(name, named));
  const stored = Object.entries(loadJson(loginsPath(lookup.home))?.fields ?? {});
  return [...exported, ...stored].flatMap(([, key]) => (typeof key === "string" ? key.trim() : []));
}

/** The environment of any program that Coppice starts: the client's, without provider keys and MCP servers. */
export function programEnv(lookup: ConfigLookup): Env {
  const named = namedKeyVariables(lookup);
  const isWithheld = (name: string) => name === CLIENT_MCP_SERVERS || isProviderKey(name, named);
  return Object.fromEntries(Object.entries(lookup.env).filter(([name]) => !isWithheld(name)));
}
