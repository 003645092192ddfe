// Reads unified diffs for display. They may be cut short or carry notes, so nothing is refused and no line is dropped
// but the headers that a file's name stands for.

export interface PatchLine {
  kind: "added" | "removed" | "kept" | "note";
  text: string;
  /** Its line number before and after the change. */
  before?: number;
  after?: number;
}

export interface FilePatch {
  path: string;
  lines: PatchLine[];
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const ESCAPES: Record<string, string> = { t: "\t", n: "\n" };

/** Git quotes a name that has unusual characters, and writes their bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octets, letter?: string) => {
    if (letter) return ESCAPES[letter] ?? letter;
    return new TextDecoder().decode(Uint8Array.from(octets.split("\\").slice(1), (octal) => Number.parseInt(octal, 8)));
  });
}

function linesOf(text: string): PatchLine[] {
  let [before, after, beforeEnd, afterEnd] = [0, 0, 0, 0];
  return text.split("\n").flatMap((line): PatchLine | [] => {
    const rest = line.slice(1).replace(/\r$/, "");
    if (line[0] === "+" && after < afterEnd) return { kind: "added", text: rest, after: after++ };
    if (line[0] === "-" && before < beforeEnd) return { kind: "removed", text: rest, before: before++ };
    if (line[0] === " " && after < afterEnd) return { kind: "kept", text: rest, before: before++, after: after++ };
    const hunk = HUNK.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[3])];
      [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
    }
    return /^(diff --git |index |--- |\+\+\+ |$)/.test(line) ? [] : { kind: "note", text: line };
  });
}

function pathOf(text: string): string {
  const [headers = ""] = text.split(/^@@ /m, 1);
  const renamed = /^rename to (.+)/m.exec(headers)?.[1];
  if (renamed) return unquoted(renamed);
  // Otherwise git names the file twice, and the name may hold spaces.
  const both = /^diff --git (.+)/.exec(headers)?.[1];
  if (both) return unquoted(both.slice(Math.ceil(both.length / 2))).slice("b/".length);
  return unquoted(/^\+\+\+ ([^\t\n]+)/m.exec(headers)?.[1] ?? "");
}

export function parsePatch(patch: string): FilePatch[] {
  // The file tools write no `diff --git` line, and name the file twice.
  const start = patch.startsWith("--- ") ? /(?<=\n)(?=--- (?<name>.+)\n\+\+\+ \k<name>\n)/g : /(?<=\n)(?=diff --git )/g;
  const starts = [0, ...patch.matchAll(start).map(({ index }) => index)];
  const files = starts.map((from, index) => patch.slice(from, starts[index + 1])).filter(Boolean);
  return files.map((text) => ({ path: pathOf(text), lines: linesOf(text) }));
}
