// Where a provider is, and which key may go there.

import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { maskVariableName } from "../config/mask.ts";
import { fetchIn } from "../config/network.ts";
import { CHATGPT, loadSession, SIGN_IN_STEP } from "./chatgpt/session.ts";
import { withCloud } from "./clouds/clouds.ts";
import { BEARER_VARIABLE, inCatalogue, KEY_VARIABLES, keyVariablesOf, URL_VARIABLES } from "./keys.ts";
import type { ModelSource, Provider, ProviderSettings } from "./provider-types.ts";

export const LOCAL_URLS = new Map([
  ["ollama", "http://127.0.0.1:11434/v1"],
  ["lmstudio", "http://127.0.0.1:1234/v1"],
  ["llamacpp", "http://127.0.0.1:8080/v1"],
]);

/** The user's own first. */
export function providerIds(source: ModelSource): string[] {
  return [...new Set([...Object.keys(source.providers), ...Object.keys(KEY_VARIABLES), CHATGPT, ...LOCAL_URLS.keys()])];
}

export function own<Value>(record: Record<string, Value> | undefined, name: string): Value | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function providerOf(id: string, source: ModelSource): Provider {
  const settings = own(source.providers, id) ?? {};
  return id === CHATGPT && !settings.baseUrl ? signedIn(settings, source) : withCloud(withKey(id, settings, source));
}

function signedIn(settings: ProviderSettings, { home, env }: ModelSource): Provider {
  const provider = { id: CHATGPT, settings, env };
  const session = loadSession(home);
  if (!session?.tokens) return { ...provider, keyProblem: `You are not signed in to ChatGPT. ${SIGN_IN_STEP}` };
  const authorize = async () => ({ key: await (await import("./chatgpt/tokens.ts")).accessToken(home, fetchIn(env)) });
  return { ...provider, baseUrl: session.resource, authorize };
}

function withKey(id: string, settings: ProviderSettings, source: ModelSource): Provider {
  const { apiKey, apiKeyEnv, baseUrl = LOCAL_URLS.get(id) } = settings;
  const variable = (name: string | undefined) => (name && source.env[name]?.trim()) || undefined;
  const usual = inCatalogue(id) ? KEY_VARIABLES[id] : undefined;
  // What the vendor issued stays with the vendor, unless the settings name it for this URL.
  const moved = usual !== undefined && baseUrl !== undefined;
  const login = moved ? undefined : own(source.logins, id)?.trim();
  const provider = { id, settings, baseUrl, env: source.env };

  const key = apiKey?.trim() || variable(apiKeyEnv) || login;
  if (key) return { ...provider, key, isBearer: apiKeyEnv === BEARER_VARIABLE };
  if (moved && (apiKeyEnv || !settings.api)) {
    const step = apiKeyEnv
      ? `Set ${maskVariableName(apiKeyEnv)}`
      : `To send ${usual} there, set providers.${id}.apiKeyEnv to that name`;
    return { ...provider, keyProblem: `${id} has its own baseUrl and no key for it. ${step}.` };
  }
  const wanted = apiKeyEnv ?? (moved ? undefined : usual);
  if (!wanted) return provider;
  const gateway = gatewayOf(id, source.env);
  const set = !apiKeyEnv && inCatalogue(id) ? keyVariablesOf(id).filter(variable) : [];
  // Beside a gateway's URL, the token is the gateway's, and a key may be the vendor's.
  const name = gateway && set.includes(BEARER_VARIABLE) ? BEARER_VARIABLE : set[0];
  if (name)
    return {
      ...provider,
      key: variable(name),
      keyVariable: name,
      isBearer: name === BEARER_VARIABLE,
      baseUrl: gateway,
    };
  return {
    ...provider,
    keyProblem: `There is no key for ${id}. Set ${maskVariableName(wanted)}, or run \`coppice login ${id}\`.`,
  };
}

function gatewayOf(id: string, env: Env): string | undefined {
  const name = inCatalogue(id) ? URL_VARIABLES[id] : undefined;
  const url = (name && env[name]?.trim()) || undefined;
  // Google's SDK adds the version to this variable, and pi-ai expects it in the URL.
  return id === "google" ? url?.replace(/(\/v1beta)?\/*$/, "/v1beta") : url;
}

export function requireUsable({ id, key, keyProblem }: Provider): void {
  if (keyProblem) throw new Refusal("no_credential", keyProblem);
  if (key?.includes("sk-ant-oat")) {
    throw new Refusal(
      "no_credential",
      `The key for ${id} is a Claude subscription token, which only Anthropic's own clients may use. ` +
        `Put an API key in ANTHROPIC_API_KEY, or run \`coppice login ${id}\`.`,
    );
  }
  if (key && /[^ -~]/.test(key)) {
    throw new Refusal("no_credential", `The key for ${id} holds a line break or a non-ASCII character. Copy it again.`);
  }
}
