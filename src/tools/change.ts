// What `write`, `edit` and `apply_patch` share: show a change to one file, or make it.
import { basename } from "node:path";
import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import type { Output, ToolContext } from "../core/calls/tool.ts";
import { type Change, type Changed, shownPath } from "../host/files.ts";
import { refusePlaceholders } from "../permissions/secret-values.ts";
import { locate } from "./paths.ts";

const UNREAD =
  "It existed, and no step in your context had read it. If you meant to make a new file, restore this one or say what was lost.";

/** Half of a surrogate pair cannot be stored, and could match half of a character. */
export const fileText = z.string().refine((text) => text.isWellFormed(), "must be well-formed Unicode");

export async function applyChange(path: string, change: Change, context: ToolContext): Promise<Output> {
  const { summary, diff, hadContent } = await send(path, { change, dryRun: false }, context);
  const wasUnread = change.kind === "write" && hadContent && context.wasNamed?.(basename(path)) === false;
  return { text: wasUnread ? `${summary} ${UNREAD}` : summary, diff };
}

/** Refuses as making the change would. */
export async function checkChange(path: string, change: Change, context: ToolContext): Promise<void> {
  await send(path, { change, dryRun: true }, context);
}

/** A refusal is shown to the person and not thrown: it may quote a file that the model is not yet allowed to see. */
export async function previewChange(path: string, change: Change, context: ToolContext): Promise<string> {
  try {
    return (await send(path, { change, dryRun: true }, context)).diff;
  } catch (error) {
    if (error instanceof Refusal) return `As the file is now, this fails: ${error.message}`;
    throw error;
  }
}

async function send(path: string, what: { change: Change; dryRun: boolean }, context: ToolContext): Promise<Changed> {
  const file = await locate(path, context);
  if (path.endsWith("/")) throw new Refusal("not_a_file", `${shownPath(file)}/ names a folder. Name a regular file.`);
  refusePlaceholders(JSON.stringify(what.change), context);
  return context.host.change({ ...file, ...what, writer: context.agentId }, context.signal);
}
