// Programs may use the tree's secrets and its .env files. The model and the store get a placeholder for each value.
import { resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside, twinOf } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { type SecretValue, secretValuesIn, secretValuesOf } from "../config/secret-values.ts";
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

/** For the output of a call that was allowed these accesses. A .env file that it may read is no secret from it. */
export async function hideSecrets(output: string, accesses: Access[], context: Context): Promise<string> {
  const isPrinted = ({ text, pattern }: SecretValue) => output.includes(text) && output.search(pattern) >= 0;
  const printed = variablesOf(context).filter(isPrinted);
  const allowed = new Set<string>();
  for (const file of envFilesOf(context)) {
    const values = secretValuesIn(file).filter(isPrinted);
    printed.push(...values);
    if (values.length > 0 && (await mayRead(file, accesses, context))) for (const { text } of values) allowed.add(text);
  }
  const forbidden = printed.filter(({ text }) => !allowed.has(text));
  // One secret may be part of another.
  const hidden = (await uncommitted(forbidden, context)).sort((a, b) => b.text.length - a.text.length);
  const shown = hidden.reduce(
    (rest, { name, pattern }) => rest.replace(pattern, (_, before) => before + placeholderOf(name)),
    output,
  );
  return shown === output ? output : `${shown.trimEnd()}\n${NOTE}`;
}

/** A model that copies what it was shown into a file would put a placeholder where the real value was. */
export function refusePlaceholders(text: string, context: Context): void {
  if (!text.includes("[secret ")) return;
  const known = [...variablesOf(context), ...envFilesOf(context).flatMap(secretValuesIn)];
  const used = known.find(({ name }) => text.includes(placeholderOf(name)));
  if (!used) return;
  const advice = "Edit around it, or have the program read that variable.";
  throw new Refusal("bad_input", `${placeholderOf(used.name)} stands for a secret, and is in no file. ${advice}`);
}

/** A value that the project's source or fixtures have too is a default or a sample, and hiding it would garble them. */
async function uncommitted(values: SecretValue[], { scope, env }: Context): Promise<SecretValue[]> {
  if (values.length === 0) return [];
  const texts = values.map(({ text }) => text);
  const source = (await committedLinesWith(texts, scope.checkout, env)).filter(({ path }) => !isEnvFile(path));
  return values.filter(({ pattern }) => !source.some(({ line }) => line.search(pattern) >= 0));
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
