// Programs may use the tree's secrets and its .env files. The model and the store get a placeholder for each value.

import { resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside, twinOf } from "../base/files.ts";
import type { Output } from "../base/message.ts";
import { mapStrings } from "../base/record.ts";
import { Refusal } from "../base/refusal.ts";
import { ENV_FILE_BYTES_MAX, type SecretValue, secretValuesIn, secretValuesOf } from "../config/secret-values.ts";
import { committedLinesWith } from "../host/local/git/committed.ts";
import type { Access, PermissionContext } from "./access.ts";
import { judge } from "./judge.ts";
import { namedFiles } from "./named-files.ts";
import { envFilesIn, isEnvFile } from "./sensitive-files.ts";
import { parseShell } from "./shell.ts";

const NOTE =
  "[Each [secret NAME] above stands for a value that you are not shown. Files and programs have the real one.]";

type Context = PermissionContext & { envWithKeys?: Env };

const ofEnvironments = new WeakMap<Env, SecretValue[]>();

/**
 * `data` with a placeholder for each secret in any of its strings. `accesses` are those of the call that gave it: a .env
 * file that the call may read is no secret from it.
 */
export async function hideSecretsIn<Data>(data: Data, accesses: Access[], context: Context): Promise<Data> {
  const files = envFilesOf(context).map((path) => ({ path, values: secretValuesIn(path) }));
  const variables = variablesOf(context);
  if (variables.length === 0 && files.length === 0) return data;
  const output = stringsIn(data).join("\0");
  const joined = output.replaceAll("\n", "");
  const isPrinted = ({ clues, pattern }: SecretValue) =>
    clues.some((clue) => joined.includes(clue)) && output.search(pattern()) >= 0;

  const printed = variables.filter(isPrinted);
  const allowed = new Set<string>();
  for (const { path, values } of files) {
    if (values === "too large") return mapStrings(data, (text) => text && withheldFor(path));
    const found = values.filter(isPrinted);
    for (const value of found) printed.push(value);
    if (found.length > 0 && (await mayRead(path, accesses, context))) for (const { text } of found) allowed.add(text);
  }
  const forbidden = printed.filter(({ text }) => !allowed.has(text));
  // One secret may be part of another.
  const hidden = (await withoutSamples(forbidden, context)).sort((a, b) => b.text.length - a.text.length);
  const hide = (text: string, { name, pattern }: SecretValue) =>
    text.replace(pattern(), (_, before = "") => before + placeholderOf(name));
  return hidden.length === 0 ? data : mapStrings(data, (text) => hidden.reduce(hide, text));
}

/** The same for a text that a model will read, which then ends by saying what a placeholder is. */
export async function hideSecrets(text: string, accesses: Access[], context: Context): Promise<string> {
  return explained(text, await hideSecretsIn(text, accesses, context));
}

/** The same for what a tool has given. `answer` is its news as data. */
export async function hideSecretsInOutput<Given extends Output & { answer?: unknown }>(
  output: Given,
  accesses: Access[],
  context: Context,
): Promise<Given> {
  const { text, diff, answer } = output;
  const parts = { text, ...(diff && { diff }), ...(answer !== undefined && { answer }) };
  // To approve a change to a file is not to ask for its content.
  const hidden = await hideSecretsIn(parts, diff ? [] : accesses, context);
  return hidden === parts ? output : { ...output, ...hidden, text: explained(text, hidden.text) };
}

/** The same for a diff that a person is to approve. What it adds is shown as it is, or an agent could hide code in it. */
export async function hideSecretsInPreview(diff: string, context: Context): Promise<string> {
  const lines = diff.split("\n");
  const hidden = await hideSecretsIn(lines, [], context);
  return lines.map((line, at) => (line.startsWith("+") ? line : hidden[at])).join("\n");
}

/** A model that copies what it was shown into a file would put a placeholder where the real value was. */
export function refusePlaceholders(text: string, context: Context): void {
  if (!text.includes("[secret ")) return;
  const ofFiles = envFilesOf(context).map(secretValuesIn);
  const known = [...variablesOf(context), ...ofFiles.filter((values) => values !== "too large").flat()];
  const used = known.find(({ name }) => text.includes(placeholderOf(name)));
  if (!used) return;
  const advice = "Edit around it, or have the program read that variable.";
  throw new Refusal("bad_input", `${placeholderOf(used.name)} stands for a secret, and is in no file. ${advice}`);
}

/** A default that the project's source or fixtures have too is no secret, and hiding it would garble them. */
async function withoutSamples(values: SecretValue[], { scope, env }: Context): Promise<SecretValue[]> {
  const texts = values.flatMap(({ text, mayBeSample }) => (mayBeSample ? text : []));
  if (texts.length === 0) return values;
  const source = (await committedLinesWith(texts, scope.checkout, env)).filter(({ path }) => !isEnvFile(path));
  const isCommitted = ({ pattern }: SecretValue) => source.some(({ line }) => line.search(pattern()) >= 0);
  return values.filter((value) => !(value.mayBeSample && isCommitted(value)));
}

function explained(original: string, shown: string): string {
  return shown !== original && shown.includes("[secret ") ? `${shown.trimEnd()}\n${NOTE}` : shown;
}

function withheldFor(envFile: string): string {
  const cause = `${envFile} is larger than ${ENV_FILE_BYTES_MAX >> 20} MiB, so its secrets cannot be hidden`;
  return `[This is not shown: ${cause}. Ask the user to shorten or move it.]`;
}

function stringsIn(data: unknown): string[] {
  if (typeof data === "string") return [data];
  return typeof data === "object" && data !== null ? Object.values(data).flatMap(stringsIn) : [];
}

function placeholderOf(name: string): string {
  return `[secret ${name}]`;
}

function variablesOf({ env, envWithKeys = env }: Context): SecretValue[] {
  return ofEnvironments.getOrInsertComputed(envWithKeys, secretValuesOf);
}

/** A worktree's are copies of the user's. */
function envFilesOf({ scope: { checkout, folders = [] } }: Context): string[] {
  return [checkout, ...folders.map(({ path }) => path)].flatMap(envFilesIn);
}

async function mayRead(file: string, accesses: Access[], context: Context): Promise<boolean> {
  const { checkout, root } = context.scope;
  const path = isInside(file, checkout) ? twinOf(file, checkout, root) : file;
  if (accesses.flatMap((access) => filesReadBy(access, context)).includes(path)) return true;
  return (await judge([{ kind: "read", path }], context)).action === "allow";
}

function filesReadBy(access: Access, context: Context): string[] {
  if (access.kind !== "command") return access.kind === "read" ? [resolve(access.path)] : [];
  const named = namedFiles(parseShell(access.command), context);
  return named.filter(({ tool, isMentioned }) => tool === "read" && !isMentioned).map(({ path }) => resolve(path));
}
