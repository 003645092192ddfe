// What `write` and `edit` share: plan a change to one file, then show it or make it.
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { statIfAny } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import type { Output, ToolContext } from "../core/calls/tool.ts";
import { diffOf } from "./diff.ts";
import { absolute, explaining, shown } from "./paths.ts";
import { inTurn, replaceFile } from "./replace-file.ts";

export const LOADED_MB_MAX = 16;
const DIFF_CHARS_MAX = 1_000_000;

/** Half of a surrogate pair cannot be stored, and could match half of a character. */
export const fileText = z.string().refine((text) => text.isWellFormed(), "must be well-formed Unicode");

/** Decides a file's new content, and what to tell the model. */
export type Plan = (
  current: Buffer | "missing" | "too large",
  name: string,
) => Promise<{ content: string; summary: string }>;

export function applyChange(path: string, context: ToolContext, plan: Plan): Promise<Output> {
  return withChange(path, context, plan, async ({ summary, diff, commit }) => {
    context.signal.throwIfAborted();
    await commit();
    return { text: summary, diff };
  });
}

/** A refusal is shown to the person and not thrown: it may quote a file that the model is not yet allowed to see. */
export async function previewChange(path: string, context: ToolContext, plan: Plan): Promise<string> {
  try {
    return await withChange(path, context, plan, async ({ diff }) => diff);
  } catch (error) {
    if (error instanceof Refusal) return `As the file is now, this fails: ${error.message}`;
    throw error;
  }
}

function withChange<T>(
  given: string,
  context: ToolContext,
  plan: Plan,
  use: (change: { summary: string; diff: string; commit(): Promise<void> }) => Promise<T>,
): Promise<T> {
  const path = absolute(given, context);
  const name = shown(path, context);
  return explaining(path, context, () =>
    inTurn(path, async (target) => {
      const stats = await statIfAny(target);
      if (given.endsWith("/") || (stats && !stats.isFile())) {
        throw new Refusal("not_a_file", `${name} is a folder, pipe or device. Name a regular file.`);
      }
      const current = !stats ? "missing" : stats.size > LOADED_MB_MAX * 1e6 ? "too large" : await readFile(target);
      const { content, summary } = await plan(current, name);
      const isText = typeof current !== "string" && !current.includes(0);
      const diff = await diffOf(name, isText ? current.toString() : "", content);
      const note = stats && !isText ? `Replaces ${stats.size} bytes that are not shown.\n` : "";
      const commit = () => replaceFile(target, content, stats, context.agentId);
      return use({ summary, diff: note + bounded(diff), commit });
    }),
  );
}

function bounded(diff: string): string {
  if (diff.length <= DIFF_CHARS_MAX) return diff;
  return `${diff.slice(0, DIFF_CHARS_MAX).toWellFormed()}\n[${diff.length - DIFF_CHARS_MAX} more characters are not shown.]\n`;
}
