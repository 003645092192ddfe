// The texts by which a secret is known when a program prints it.
import { dirname, join } from "node:path";
import type { Env } from "../base/env.ts";
import { cachedByStat, loadText, readText } from "./files.ts";
import { isSecret } from "./secrets.ts";

const TEMPLATES = [".env.example", ".env.sample", ".env.template"];
const CHARS_MIN = 4;
/** What samples and local databases use. */
const STOCK =
  /^(postgres|mysql|redis|root|admin|guest|user|pass(word)?|secret|test|dev|example|change_?me|none|null)$/i;
/** Too unlikely to stand in any text by chance. */
const DISTINCTIVE = /^(?=.*\d)(?=.*\D).{8}|^(?=.*[a-z])(?=.*[A-Z]).{12}|^.{20}/;
const URL_PASSWORD = /:\/\/[^/\s:@]*:([^\s@]+)@/;
const PEM_FRAME = /^-----.*-----$/;

export interface SecretValue {
  /** Of its variable. */
  name: string;
  text: string;
  /** Where it counts. A password that could be a plain word does so only beside its name or in its URL. */
  pattern: RegExp;
}

export function secretValuesOf(variables: Env): SecretValue[] {
  return Object.entries(variables).flatMap(([name, value]) => (isSecret(name, value) ? valuesOf(name, value) : []));
}

/** Without the values that a template beside the file has too. */
export function secretValuesIn(envFile: string): SecretValue[] {
  return loadEnvFile(envFile) ?? [];
}

const loadEnvFile = cachedByStat((path, stats) => {
  // Loading it takes a millisecond, which the daemon's start need not wait for.
  const { parseEnv }: typeof import("node:util") = require("node:util");
  const samples = TEMPLATES.map((name) => loadText(join(dirname(path), name))?.text ?? "");
  const values = secretValuesOf(parseEnv(readText(path, stats).text) as Env);
  return values.filter(({ text }) => !samples.some((sample) => sample.includes(text)));
});

function valuesOf(name: string, value: string): SecretValue[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  // A search prints single lines of a private key.
  const lines = value.split("\n").map((line) => line.trim());
  const texts = password ? [password] : lines.filter((line) => !PEM_FRAME.test(line));
  const [before, after] = password ? [":", "@"] : [`${RegExp.escape(name)}["']?\\s*[=:]\\s*["']?`, "\\W|$"];
  return texts
    .filter((text) => text.length >= CHARS_MIN && !STOCK.test(text))
    .map((text) => {
      const escaped = RegExp.escape(text);
      const source = DISTINCTIVE.test(text) ? `()${escaped}` : `(${before})${escaped}(?=${after})`;
      return { name, text, pattern: new RegExp(source, "g") };
    });
}
