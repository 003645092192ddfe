// The texts by which a secret is known when a program prints it.
import { closeSync, openSync, readSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Env } from "../base/env.ts";
import { ifReachable } from "../base/files.ts";
import { lazy } from "../base/lazy.ts";
import { anySpellingOf, encodingsOf, fixedPartOf } from "./encodings.ts";
import { cachedByStat, loadText, readText } from "./files.ts";
import { isSecret, isSecretName, isSecretValue, URL_PASSWORD } from "./secrets.ts";

const TEMPLATES = [".env.example", ".env.sample", ".env.template"];
const CHARS_MIN = 4;
const NAME_CHARS_MAX = 200;
export const ENV_FILE_BYTES_MAX = 16 << 20;
const HEAD_BYTES = 65_536;
const ASSIGNMENT = /^\ufeff?[ \t]*(export )?\w+[ \t]*=/m;
/** What samples and local databases use. */
const STOCK =
  /^(postgres|mysql|redis|root|admin|guest|user|pass(word)?|secret|test|dev|example|change_?me|none|null)$/i;
/** Too unlikely to stand in any text by chance. */
const DISTINCTIVE = /^(?=.*\d)(?=.*\D).{8}|^(?=.*[a-z])(?=.*[A-Z]).{12}|^.{20}/;
/** What people put in a value to show that it is not the real one. */
const SAMPLE_WORD =
  /dev|test|local|example|sample|dummy|fake|mock|demo|default|insecure|change|replace|placeholder|your|here|xxx|secret|pass|admin/i;
/** One part of a value that a person has made up, such as `minio123` or `user_cache_v2`. */
const WORD = /^[a-z]{0,15}\d{0,4}$/;
const LONG_RUN = /(?=[a-z]*\d)[a-z\d]{16}/i;
/** A pattern cannot be of any length, so a huge value is known by its pieces. The last is never too short to count. */
const PIECE = /.{1,2000}(.{1,100}$)?/gs;
const PEM_FRAME = /^-----.*-----$/;
/** Names with a secret's word that say how it is used: JWT_ALGORITHM, CACHE_KEY_PREFIX. */
const OF_A_SETTING =
  /_(ALG|ALGORITHMS?|PREFIX|SUFFIX|ISSUER|AUDIENCE|PROVIDERS?|BACKEND|DRIVER|STRATEGY|HEADER|SAME_?SITE|SCOPES?|REALM|REGION|EXPIRES(_IN)?|EXPIRY|LIFETIME|ROUNDS)$/i;
const ADDRESS = /^(\w+:\/\/|\.{0,2}\/|~\/)[\w.:/@-]*$/;
/** The part of an address that opens it to whoever knows it, as a webhook's does. */
const GENERATED_PART = /(?=[a-z]*\d)[a-z\d]{8}|[a-z]{20}/i;
/** As in `postgres://app:${DB_PASSWORD}@db`. The variable that it names is hidden by itself. */
const REFERENCE = /^\$(\{[^}]+\}|[A-Z_]+)$/;
const QUOTE = /(?:\\?["'])?/.source;
/** After a value in base64 or hex, there may be digits that it shares with a line's end. */
const END_OF_ENCODING = /(?![\w+/-]{4})/.source;
const COMMIT = /^[\da-f]{40}$/;

export interface SecretValue {
  /** Of its variable. */
  name: string;
  text: string;
  /** Whether it could be a default, which is no secret if the project's own source has it too. */
  mayBeSample: boolean;
  /** A text that `pattern` matches has one of these, once its lines are joined. */
  clues: string[];
  /** Where it counts. A plain word does so only beside its name, in its URL or as the end of an encoded text. */
  pattern(): RegExp;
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

/** Without the samples that a template beside the file has too. */
export function secretValuesIn(envFile: string): SecretValue[] | "too large" {
  return loadEnvFile(envFile) ?? [];
}

const loadEnvFile = cachedByStat((path, stats) => {
  // An archive or a data set may have such a name too.
  if (stats.isFile() && stats.size > ENV_FILE_BYTES_MAX) return beginsAsEnvFile(path) ? "too large" : [];
  // Loading it takes a millisecond, which the daemon's start need not wait for.
  const { parseEnv }: typeof import("node:util") = require("node:util");
  const samples = TEMPLATES.map((name) => loadText(join(dirname(path), name))?.text ?? "");
  const values = secretValuesOf(parseEnv(readText(path, stats, ENV_FILE_BYTES_MAX).text) as Env);
  return values.filter(({ text, mayBeSample }) => !(mayBeSample && samples.some((sample) => sample.includes(text))));
});

function beginsAsEnvFile(path: string): boolean {
  const file = ifReachable(() => openSync(path, "r"));
  if (file === undefined) return false;
  try {
    const head = Buffer.alloc(HEAD_BYTES);
    readSync(file, head);
    return !head.includes(0) && ASSIGNMENT.test(head.toString());
  } finally {
    closeSync(file);
  }
}

function looksMadeUp(text: string): boolean {
  // The keys in AWS's manuals, which emulators and tests use, end so.
  if (/EXAMPLE(KEY)?$/.test(text)) return true;
  return SAMPLE_WORD.test(text) ? !LONG_RUN.test(text) : text.split(/[-_./]/).every((part) => WORD.test(part));
}

function valuesOf(name: string, value: string): SecretValue[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  // A search prints single lines of a private key.
  const lines = value.split("\n").map((line) => line.trim());
  const texts = password ? [password] : lines.filter((line) => !PEM_FRAME.test(line));
  const [before, after] = password
    ? [":|%3[aA]", "@|%40"]
    : [`${RegExp.escape(name.slice(-NAME_CHARS_MAX))}${QUOTE}\\s*[=:]\\s*${QUOTE}`, "\\W|$"];
  return texts
    .flatMap((text) => text.match(PIECE) ?? [])
    .filter((text) => text.length >= CHARS_MIN && !STOCK.test(text) && !REFERENCE.test(text))
    .map((text) => {
      const isDistinctive = DISTINCTIVE.test(text);
      const encoded = encodingsOf(text);
      const pattern = lazy(() => {
        const plain = isDistinctive ? `()${anySpellingOf(text)}` : `(${before})${anySpellingOf(text)}(?=${after})`;
        const inEncoding = encoded.map((digits) => anySpellingOf(digits) + (isDistinctive ? "" : END_OF_ENCODING));
        return new RegExp([plain, ...inEncoding].join("|"), "g");
      });
      const mayBeSample = !isDistinctive || looksMadeUp(text);
      return { name, text, mayBeSample, clues: [text, ...encoded].map(fixedPartOf), pattern };
    });
}
