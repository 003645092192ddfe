/** The search for the shortest diff takes time by the square of this. */
const DIFF_EDITS_MAX = 600;
const CONTEXT_LINES = 3;
const DIFF_CHARS_MAX = 1_000_000;

/** A unified diff of one file. A long one is cut. */
export async function diffOf(name: string, before: string, after: string): Promise<string> {
  const diff = await wholeDiffOf(name, before, after);
  if (diff.length <= DIFF_CHARS_MAX) return diff;
  return `${diff.slice(0, DIFF_CHARS_MAX).toWellFormed()}\n[${diff.length - DIFF_CHARS_MAX} more characters are not shown.]\n`;
}

async function wholeDiffOf(name: string, before: string, after: string): Promise<string> {
  const { FILE_HEADERS_ONLY, formatPatch, structuredPatch } = await import("diff");
  const options = { context: CONTEXT_LINES, maxEditLength: DIFF_EDITS_MAX };
  // The library holds every line that it is given, which for a small edit of a large file is nearly all waste.
  const { start, tailChars, linesBefore } = changedRange(before, after);
  const part = (text: string) => text.slice(start, text.length - tailChars);
  const patch = structuredPatch(name, name, part(before), part(after), undefined, undefined, options);
  for (const hunk of patch?.hunks ?? []) {
    hunk.oldStart += linesBefore;
    hunk.newStart += linesBefore;
  }
  if (patch) return formatPatch(patch, FILE_HEADERS_ONLY);
  const [removed, added] = [wholeSide("-", before), wholeSide("+", after)];
  return `--- ${name}\n+++ ${name}\n@@ ${removed.range} ${added.range} @@\n${removed.body}${added.body}`;
}

/** The whole lines in which two texts differ, with their context. */
function changedRange(before: string, after: string): { start: number; tailChars: number; linesBefore: number } {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  let [start, end] = [head + 1, before.length - tail];
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    start = start < 2 ? 0 : before.lastIndexOf("\n", start - 2) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  let linesBefore = 0;
  for (let at = 0; at < start; at = before.indexOf("\n", at) + 1) linesBefore++;
  return { start, tailChars: before.length - end, linesBefore };
}

/** One side of a diff that replaces every line. */
function wholeSide(sign: string, text: string): { range: string; body: string } {
  if (text === "") return { range: `${sign}0,0`, body: "" };
  const lines = text.replace(/\n$/, "").split("\n");
  const ending = text.endsWith("\n") ? "" : "\\ No newline at end of file\n";
  return { range: `${sign}1,${lines.length}`, body: `${sign}${lines.join(`\n${sign}`)}\n${ending}` };
}
