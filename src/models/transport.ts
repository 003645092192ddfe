// Where a request leaves the process, unless it is Bedrock's. pi-ai and the vendors' clients never see a key.

import { fetchIn } from "../config/network.ts";
import { adaptUrl } from "./dialects.ts";
import type { Model } from "./model.ts";

/** What pi-ai is given for a key. It has the form of an API key, as pi-ai acts differently on other tokens. */
export const STAND_IN_KEY = "sk-withheld";

/** The vendors' clients add headers from the daemon's own environment, so only those of the protocol pass. */
const ALLOWED_HEADERS =
  /^(accept|content-type|anthropic-(version|beta)|session[-_]id|x-(session-.+|client-request-id|affinity))$/;

/** By wire format, and for Azure by name. */
const KEY_HEADERS: Record<string, string> = {
  azure: "api-key",
  "anthropic-messages": "x-api-key",
  "google-generative-ai": "x-goog-api-key",
  "google-vertex": "x-goog-api-key",
};

export function send(model: Model, cacheKey: string, url: string | URL, init: RequestInit): Promise<Response> {
  const { key, isBearer, headers: configured, query, env } = model.secrets();
  const headers: Record<string, string> = { "user-agent": "coppice" };
  for (const [name, value] of new Headers(init.headers)) if (ALLOWED_HEADERS.test(name)) headers[name] = value;
  if (model.provider === "opencode") headers["x-opencode-session"] = cacheKey;
  const keyHeader = isBearer ? undefined : KEY_HEADERS[model.provider === "azure" ? "azure" : model.spec.api];
  if (key) headers[keyHeader ?? "authorization"] = keyHeader ? key : `Bearer ${key}`;
  for (const [name, value] of Object.entries({ ...model.spec.headers, ...configured })) {
    headers[name.toLowerCase()] = value;
  }
  const { method, body, signal } = init;
  const path = adaptUrl(model, String(url));
  const target = query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
  // A redirect would carry the key elsewhere. Bun's idle timer is off because each attempt has its own.
  return fetchIn(env)(target, { method, body, signal, headers, redirect: "manual", timeout: false } as RequestInit);
}
