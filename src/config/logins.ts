import { join } from "node:path";
import { Refusal } from "../base/refusal.ts";
import { badSettings, writePrivately } from "./files.ts";
import { loadJson } from "./json.ts";

export function loginsPath(home: string): string {
  return join(home, "auth.json");
}

/** API keys by provider. */
export function loadLogins(home: string): Record<string, string> {
  const path = loginsPath(home);
  const { fields = {}, problem } = loadJson(path) ?? {};
  const damaged = (cause: string) =>
    badSettings(path, `${cause}. Repair the file, or delete it and run \`coppice login\``);
  if (problem) throw damaged(problem);
  const logins = Object.entries(fields).map(([provider, key]) => {
    if (typeof key !== "string") throw damaged(`the key of ${provider} must be text in quotes`);
    return [provider, key] as const;
  });
  return Object.fromEntries(logins);
}

export function saveLogin(home: string, provider: string, key: string): void {
  if (!/^[!-~]+$/.test(key.trim())) {
    throw new Refusal(
      "bad_key",
      "That is not an API key: it is empty, or has spaces or unusual characters. Paste it again.",
    );
  }
  writeLogins(home, { ...loadLogins(home), [provider]: key.trim() });
}

/** Returns whether there was such a login. */
export function removeLogin(home: string, provider: string): boolean {
  const { [provider]: removed, ...rest } = loadLogins(home);
  if (removed !== undefined) writeLogins(home, rest);
  return removed !== undefined;
}

function writeLogins(home: string, logins: Record<string, string>): void {
  writePrivately(loginsPath(home), `${JSON.stringify(logins, null, 2)}\n`);
}
