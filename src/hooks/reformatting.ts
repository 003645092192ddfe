// A formatter hook rewrites what the model has just written, so its next edit would quote text that is no longer there.
import { parsePatch } from "../base/patch.ts";
import { Refusal } from "../base/refusal.ts";
import type { CallContext, Output } from "../core/calls/tool.ts";
import { judge } from "../permissions/judge.ts";
import { hideSecrets } from "../permissions/secret-values.ts";
import { locate } from "../tools/paths.ts";
import { read } from "../tools/read.ts";

/** For one call, however many files it changed. */
const LINES_SHOWN_MAX = 60;

/** Call it before the hooks of a call. Afterwards, its result says what they did to each file that the call wrote. */
export async function watchReformatting({ diff = "" }: Output, context: CallContext) {
  const watched: { path: string; offset: number; before: string[] }[] = [];
  for (const { path, lines } of parsePatch(diff)) {
    const offset = lines.find(({ after }) => after !== undefined)?.after;
    const before = offset && (await numberedLines({ path, offset }, context));
    if (before) watched.push({ path, offset, before });
  }
  return async (): Promise<string[]> => {
    const notes: string[] = [];
    let linesLeft = LINES_SHOWN_MAX;
    for (const { path, offset, before } of watched) {
      const after = await numberedLines({ path, offset }, context);
      if (!after || Bun.deepEquals(before, after)) continue;
      const changed = changedLines(before, after);
      const fits = changed.length <= linesLeft;
      if (fits) linesLeft -= changed.length;
      const detail = fits ? `These lines now read:\n${changed.join("\n")}` : "Read it before you edit it again.";
      notes.push(`A hook of the user's then changed ${path}. ${detail}`);
    }
    return notes;
  };
}

/** As the `read` tool gives them. Undefined if the agent may not read the file without asking, or it has gone. */
async function numberedLines(input: { path: string; offset: number }, context: CallContext) {
  try {
    const accesses = await read.access(input, context);
    if ((await judge(accesses, context)).action !== "allow") return undefined;
    const { text } = await context.host.read(
      { ...(await locate(input.path, context)), range: { offset: input.offset, column: 1 } },
      context.signal,
    );
    return (await hideSecrets(text, accesses, context)).split("\n");
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function changedLines(before: string[], after: string[]): string[] {
  const unnumbered = (line = "") => line.replace(/^\d+\t/, "");
  const first = after.findIndex((line, at) => line !== before[at]);
  const last = after.findLastIndex(
    (line, at) => unnumbered(line) !== unnumbered(before[at + before.length - after.length]),
  );
  // Where lines were only removed, the one that took their place is shown.
  return first < 0 ? after.slice(-1) : after.slice(first, Math.max(first, last) + 1);
}
