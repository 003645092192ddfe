// What connectors have of the user's machine: its programs, and a folder in COPPICE_HOME.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Env } from "../../../base/env.ts";
import { Refusal } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";

const COMPLAINT_CHARS_MAX = 2000;

export interface LocalSide {
  /** COPPICE_HOME. */
  home: string;
  /** For `kubectl`, `ssh` and `npm`. It has no provider key. */
  env: Env;
}

export function hostsFolder({ home }: LocalSide): string {
  const folder = join(home, "hosts");
  mkdirSync(folder, { recursive: true });
  return folder;
}

export function shortDigest(...parts: string[]): string {
  return Bun.SHA256.hash(JSON.stringify(parts), "hex").slice(0, 16);
}

/** Tells this COPPICE_HOME's pods and folders from those of everyone else who uses the same cluster or login. */
export function ownerId(local: LocalSide): string {
  const path = join(hostsFolder(local), "owner");
  if (!existsSync(path)) {
    writeFileSync(`${path}.new`, crypto.randomUUID(), { flush: true });
    renameSync(`${path}.new`, path);
  }
  return shortDigest(readFileSync(path, "utf8"), local.home);
}

export interface Exit {
  /** Null if a signal ended it. */
  code: number | null;
  /** The end of what it wrote to standard error, as one line. */
  complaint: string;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  exited: Promise<Exit>;
}

/** It runs outside any project, whose files could otherwise configure it, and has no terminal to prompt on. */
export function startProgram(local: LocalSide, [name = "", ...args]: string[], signal?: AbortSignal): Started {
  const path = Bun.which(name, { PATH: local.env.PATH });
  if (!path) throw new Refusal("host_unusable", `${name} is not on your PATH. Install it, or add its folder.`);
  const child = spawn(path, args, { env: local.env, cwd: hostsFolder(local), detached: true });
  const kill = () => child.kill();
  signal?.addEventListener("abort", kill);
  let said = "";
  const note = (words: string) => {
    said = (said + words).slice(-COMPLAINT_CHARS_MAX);
  };
  child.stderr.setEncoding("utf8").on("data", note);
  // A write fails only because the program has ended, which `exited` reports.
  child.stdin.on("error", () => undefined);
  const exited = Promise.all([once(child, "exit"), Promise.race([once(child.stderr, "close"), lingers(child)])])
    .catch((error: Error) => note(error.message))
    .then(() => {
      signal?.removeEventListener("abort", kill);
      return { code: child.exitCode, complaint: oneLine(withoutLogLines(said), COMPLAINT_CHARS_MAX) };
    });
  return { child, exited };
}

/** A program's helper, such as the master of ssh's shared connections, may hold its standard error open for ever. */
function lingers(child: ChildProcessWithoutNullStreams): Promise<unknown> {
  return once(child, "exit").then(() => Bun.sleep(200));
}

/** kubectl logs each of its retries before it says what failed. */
function withoutLogLines(said: string): string {
  const lines = said.split("\n").filter((line) => !/^[EWI]\d{4} [\d:.]+ |"Unhandled Error"/.test(line));
  return lines.join("\n").trim() || said;
}

export async function runProgram(
  local: LocalSide,
  argv: string[],
  { input = "", signal }: { input?: string; signal?: AbortSignal } = {},
): Promise<Exit & { output: string }> {
  signal?.throwIfAborted();
  const { child, exited } = startProgram(local, argv, signal);
  child.stdin.end(input);
  const [output, exit] = await Promise.all([text(child.stdout), exited]);
  signal?.throwIfAborted();
  return { ...exit, output };
}
