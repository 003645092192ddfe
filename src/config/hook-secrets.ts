// A hook is stored with its agents, but a secret in its text must not be.

import type { Handler, Hook } from "../base/hook.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { describeHandler } from "./hook-entries.ts";
import { declaredHooks } from "./hooks.ts";
import type { ConfigLookup } from "./lookup.ts";
import { MASK, maskUrl } from "./mask.ts";
import { isSecretName, isSecretValue } from "./secrets.ts";
import { loadTypeFile } from "./type-file.ts";

/** A name before a literal value, as in `TOKEN=abc`, `X-Api-Key: abc` and `--token abc`. */
const NAMED_VALUE = /(?<![\w-])([\w-]+)["']?[=:]\s*["']?(?=[^\s$"'])|(?<!\S)(--[\w-]+)\s+["']?(?=[^\s$"'-])/g;
const LOGIN_OPTION = /(?<!\S)(-u|--user)\s*["']?[^\s:]+:[^\s$]/;

export function withoutSecrets(hook: Hook, home: string): Hook {
  const { handler } = hook;
  if (!holdsSecret(handler)) return hook;
  const masked: Handler =
    handler.type === "http"
      ? { type: "http", url: maskUrl(handler.url) }
      : { type: "command", command: describeHandler(handler) };
  return { ...hook, handler: masked, fingerprint: fingerprintFor(handler, home) };
}

/** Undefined if its file no longer has that very handler. */
export function withSecrets(hook: Hook, lookup: ConfigLookup): Hook | undefined {
  const among = (hooks: Hook[] = []) =>
    hooks.find(({ handler }) => fingerprintFor(handler, lookup.home) === hook.fingerprint);
  const found =
    among(declaredHooks(lookup).groups.flatMap(({ hooks }) => hooks)) ?? among(loadTypeFile(hook.source)?.load().hooks);
  return found && { ...hook, handler: found.handler };
}

function fingerprintFor(handler: Handler, home: string): string {
  return fingerprintOf(home, Bun.SHA256.hash(JSON.stringify(handler), "hex"));
}

function holdsSecret(handler: Handler): boolean {
  const parts =
    handler.type === "http"
      ? [handler.url, ...Object.entries(handler.headers ?? {}).map((header) => header.join(": "))]
      : [handler.command, ...(handler.args ?? [])];
  const text = parts.join(" ");
  // The path of a webhook is its key.
  const hasKeyInUrl = text.match(/https?:\/\/[^\s"']+/gi)?.some((url) => maskUrl(url).includes(MASK));
  const namesSecret = text.matchAll(NAMED_VALUE).some(([, key, option]) => isSecretName(key ?? option ?? ""));
  return hasKeyInUrl || namesSecret || LOGIN_OPTION.test(text) || [text, ...text.split(/[\s"'=]+/)].some(isSecretValue);
}
