import { isAbsolute, join } from "node:path";
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { unlisted } from "../../core/calls/spec.ts";
import { type ToolContext, tool } from "../../core/calls/tool.ts";
import type { Change } from "../../host/files.ts";
import type { Access } from "../../permissions/access.ts";
import { applyChange, checkChange, fileText, previewChange } from "../change.ts";
import { argument, locate } from "../paths.ts";
import { parsePatch } from "./parse.ts";

const input = z.strictObject({ input: fileText, workdir: unlisted(argument) });

export const applyPatch = tool({
  name: "apply_patch",
  description:
    "Edit files. Between `*** Begin Patch` and `*** End Patch`: `*** Add File: PATH` with + lines, " +
    "`*** Delete File: PATH`, or `*** Update File: PATH` (then optionally `*** Move to: PATH`) with @@ hunks.",
  input,
  repeatable: false,
  writes: () => true,
  async access(call, context) {
    const accesses: Access[] = [];
    for (const { path: named, change } of await changesOf(call, context)) {
      const { path } = await locate(parseInput("apply_patch", argument, named), context);
      accesses.push({ kind: "edit", path });
      // The answer tells what was in the file, and a move would put it where other rules hold.
      if (change.kind !== "write") accesses.push({ kind: "read", path });
    }
    return accesses;
  },
  async preview(call, context) {
    const changes = await changesOf(call, context);
    const previews = changes.map(async ({ path, change }) => {
      const shown = await previewChange(path, change, context);
      // A refusal needs a diff's headers too, or it would be read as part of the file beside it.
      return shown.startsWith("--- ") ? shown : `--- ${oneLine(path)}\n+++ ${oneLine(path)}\n${shown}\n`;
    });
    return (await Promise.all(previews)).join("");
  },
  async run(call, context) {
    const changes = await changesOf(call, context);
    const done = { text: "", diff: "" };
    try {
      for (const { path, change } of changes) await checkChange(path, change, context);
      for (const { path, change } of changes) {
        const { text, diff } = await applyChange(path, change, context);
        done.text += `${text}\n`;
        done.diff += diff;
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const rest = done.text ? "The rest of the patch was not applied." : "No file was changed.";
      throw new Refusal(error.code, `${done.text}${error.message}\n${rest}`);
    }
    return { ...done, text: done.text.trimEnd() };
  },
});

async function changesOf({ input: patch, workdir = "" }: z.infer<typeof input>, context: ToolContext) {
  const inFolder = (path: string) => (isAbsolute(path) ? path : join(workdir, path));
  const changes: { path: string; change: Change }[] = [];
  for (const file of parsePatch(patch)) {
    const path = inFolder(file.path);
    if (file.kind === "add") changes.push({ path, change: { kind: "write", content: file.content } });
    else if (file.kind === "delete") changes.push({ path, change: { kind: "delete" } });
    else if (!file.moveTo || file.moveTo === file.path) {
      changes.push({ path, change: { kind: "patch", hunks: file.hunks } });
    } else {
      const from = (await locate(path, context)).path;
      changes.push({ path: inFolder(file.moveTo), change: { kind: "patch", hunks: file.hunks, from } });
      changes.push({ path, change: { kind: "delete" } });
    }
  }
  return changes;
}
