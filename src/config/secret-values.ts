// The texts by which a secret is known when a program prints it.
import { dirname, join } from "node:path";
import type { Env } from "../base/env.ts";
import { cachedByStat, loadText, readText } from "./files.ts";
import { isSecret, isSecretName, isSecretValue, URL_PASSWORD } from "./secrets.ts";

const TEMPLATES = [".env.example", ".env.sample", ".env.template"];
const CHARS_MIN = 4;
const NAME_CHARS_MAX = 200;
/** Above that of other files, since the secrets of one that is not read would be shown. */
const FILE_BYTES_MAX = 16 << 20;
/** What samples and local databases use. */
const STOCK =
  /^(postgres|mysql|redis|root|admin|guest|user|pass(word)?|secret|test|dev|example|change_?me|none|null)$/i;
/** Too unlikely to stand in any text by chance. */
const DISTINCTIVE = /^(?=.*\d)(?=.*\D).{8}|^(?=.*[a-z])(?=.*[A-Z]).{12}|^.{20}/;
/** A pattern cannot be of any length, so a huge value is known by its pieces. The last is never too short to count. */
const PIECE = /.{1,10000}(.{1,100}$)?/gs;
const PEM_FRAME = /^-----.*-----$/;
/** Names with a secret's word that say how it is used: JWT_ALGORITHM, CACHE_KEY_PREFIX. */
const OF_A_SETTING =
  /_(ALG|ALGORITHMS?|PREFIX|SUFFIX|ISSUER|AUDIENCE|PROVIDERS?|BACKEND|DRIVER|STRATEGY|HEADER|SAME_?SITE|SCOPES?|REALM|REGION|EXPIRES(_IN)?|EXPIRY|LIFETIME|ROUNDS)$/i;
const ADDRESS = /^(\w+:\/\/|\.{0,2}\/|~\/)[\w.:/@-]*$/;
/** The part of an address that opens it to whoever knows it, as a webhook's does. */
const GENERATED_PART = /(?=[a-z]*\d)[a-z\d]{8}|[a-z]{20}/i;
/** As in `postgres://app:${DB_PASSWORD}@db`. The variable that it names is hidden by itself. */
const REFERENCE = /^\$(\{[^}]+\}|[A-Z_]+)$/;
const COMMIT = /^[\da-f]{40}$/;

export interface SecretValue {
  /** Of its variable. */
  name: string;
  text: string;
  /** Where it counts. A password that could be a plain word does so only beside its name or in its URL. */
  pattern: RegExp;
}

export function secretValuesOf(variables: Env): SecretValue[] {
  return Object.entries(variables)
    .filter(([name, value]) => isSecret(name, value) && !isOrdinary(name, value))
    .flatMap(([name, value]) => valuesOf(name, value));
}

/** Keeping a variable off the disk by mistake costs little, but hiding its value garbles all the text that has it. */
function isOrdinary(name: string, value: string): boolean {
  if (isSecretValue(value)) return false;
  if (COMMIT.test(value)) return !isSecretName(name);
  if (ADDRESS.test(value)) return !GENERATED_PART.test(value) && !/WEBHOOK|(PASS\w*|SECRET)$/i.test(name);
  return OF_A_SETTING.test(name) && !GENERATED_PART.test(value);
}

/** Without the values that a template beside the file has too. */
export function secretValuesIn(envFile: string): SecretValue[] {
  return loadEnvFile(envFile) ?? [];
}

const loadEnvFile = cachedByStat((path, stats) => {
  // Loading it takes a millisecond, which the daemon's start need not wait for.
  const { parseEnv }: typeof import("node:util") = require("node:util");
  const samples = TEMPLATES.map((name) => loadText(join(dirname(path), name))?.text ?? "");
  const values = secretValuesOf(parseEnv(readText(path, stats, FILE_BYTES_MAX).text) as Env);
  return values.filter(({ text }) => !samples.some((sample) => sample.includes(text)));
});

function valuesOf(name: string, value: string): SecretValue[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  // A search prints single lines of a private key.
  const lines = value.split("\n").map((line) => line.trim());
  const texts = password ? [password] : lines.filter((line) => !PEM_FRAME.test(line));
  const [before, after] = password
    ? [":", "@"]
    : [`${RegExp.escape(name.slice(-NAME_CHARS_MAX))}["']?\\s*[=:]\\s*["']?`, "\\W|$"];
  return texts
    .flatMap((text) => text.match(PIECE) ?? [])
    .filter((text) => text.length >= CHARS_MIN && !STOCK.test(text) && !REFERENCE.test(text))
    .map((text) => {
      const escaped = RegExp.escape(text);
      const source = DISTINCTIVE.test(text) ? `()${escaped}` : `(${before})${escaped}(?=${after})`;
      return { name, text, pattern: new RegExp(source, "g") };
    });
}
