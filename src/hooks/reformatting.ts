// A formatter hook rewrites what the model has just written, so its next edit would quote text that is no longer there.
import type { Call } from "../base/message.ts";
import { isRecord } from "../base/record.ts";
import { Refusal } from "../base/refusal.ts";
import type { CallContext, Output } from "../core/calls/tool.ts";
import { judge } from "../permissions/judge.ts";
import { hideSecrets } from "../permissions/secret-values.ts";
import { locate } from "../tools/paths.ts";
import { read } from "../tools/read.ts";

const LINES_SHOWN_MAX = 60;
const FIRST_CHANGED_LINE = /^@@ -\S+ \+(\d+)/m;

/** Call it before the hooks of an `edit` or a `write`. Afterwards, its result says what they did to the file, if anything. */
export async function watchReformatting(call: Call, { diff = "" }: Output, context: CallContext) {
  const path = isRecord(call.input) ? call.input.path : undefined;
  const offset = Number(FIRST_CHANGED_LINE.exec(diff)?.[1]);
  if (typeof path !== "string" || !offset) return undefined;
  const before = await numberedLines({ path, offset }, context);
  return async () => {
    const after = before && (await numberedLines({ path, offset }, context));
    return before && after && describeChange(before, after);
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

function describeChange(before: string[], after: string[]): string | undefined {
  if (Bun.deepEquals(before, after)) return undefined;
  const unnumbered = (line = "") => line.replace(/^\d+\t/, "");
  const first = after.findIndex((line, at) => line !== before[at]);
  const last = after.findLastIndex(
    (line, at) => unnumbered(line) !== unnumbered(before[at + before.length - after.length]),
  );
  // Where lines were only removed, the one that took their place is shown.
  const changed = first < 0 ? after.slice(-1) : after.slice(first, Math.max(first, last) + 1);
  const lead = "A hook of the user's then changed the file.";
  if (changed.length > LINES_SHOWN_MAX) return `${lead} Read it before you edit it again.`;
  return `${lead} These lines now read:\n${changed.join("\n")}`;
}
