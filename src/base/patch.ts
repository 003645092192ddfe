// Reads unified diffs. They may be cut short or carry notes, so nothing is refused and no line is dropped but the headers
// that a file's summary stands for.

export interface PatchLine {
  kind: "added" | "removed" | "kept" | "note";
  text: string;
  /** Its line number before and after the change. */
  before?: number;
  after?: number;
  /** If it differs from another line only by what cannot be seen, its text with signs for that. */
  revealed?: string;
}

export interface FileSummary {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** Its path before a rename. */
  from?: string;
  /** In lines. */
  added: number;
  removed: number;
  binary?: true;
  /** In octal, before and after, if they differ. */
  modes?: [string, string];
  /** What some of its line ends have become. */
  lineEnds?: "LF" | "CRLF";
}

export interface FilePatch extends FileSummary {
  lines: PatchLine[];
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const HEADER = /^(diff --git |index |--- |\+\+\+ |(old|new|new file|deleted file) mode |similarity index |rename |$)/;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };
const INVISIBLE: Record<string, string> = { "\r": "‹CR›", "\t": "→", "\ufeff": "‹BOM›" };

/** Git quotes a name that has unusual characters, and writes their bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octets, letter?: string) => {
    if (letter) return ESCAPES[letter] ?? letter;
    return new TextDecoder().decode(Uint8Array.from(octets.split("\\").slice(1), (octal) => Number.parseInt(octal, 8)));
  });
}

/** Each keeps its carriage return. */
function linesOf(text: string): PatchLine[] {
  let [before, after, beforeEnd, afterEnd] = [0, 0, 0, 0];
  return text.split("\n").flatMap((line): PatchLine | [] => {
    const rest = line.slice(1);
    if (line[0] === "+" && after < afterEnd) return { kind: "added", text: rest, after: after++ };
    if (line[0] === "-" && before < beforeEnd) return { kind: "removed", text: rest, before: before++ };
    if (line[0] === " " && after < afterEnd) return { kind: "kept", text: rest, before: before++, after: after++ };
    const hunk = HUNK.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[3])];
      [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
    }
    return HEADER.test(line) ? [] : { kind: "note", text: line };
  });
}

function visiblePartOf(text: string): string {
  return text.replace(/^\ufeff/, "").trimEnd();
}

function reveal(text: string): string {
  const start = text.startsWith("\ufeff") ? "\ufeff" : "";
  const visible = visiblePartOf(text);
  const signs = (invisible: string) => Array.from(invisible, (character) => INVISIBLE[character] ?? "·").join("");
  return signs(start) + visible + signs(text.slice(start.length + visible.length));
}

/** Pairs of a removed and an added line that look the same and are not. */
function lookalikesIn(removed: PatchLine[], added: PatchLine[]): [PatchLine, PatchLine][] {
  const byLook = Map.groupBy(removed.toReversed(), ({ text }) => visiblePartOf(text));
  return added.flatMap((line): [PatchLine, PatchLine][] => {
    const twin = byLook.get(visiblePartOf(line.text))?.pop();
    return twin && twin.text !== line.text ? [[twin, line]] : [];
  });
}

function pathOf(headers: string): string {
  const renamed = /^rename to (.+)/m.exec(headers)?.[1];
  if (renamed) return unquoted(renamed);
  // Otherwise git names the file twice, and the name may hold spaces.
  const both = /^diff --git ([^\n]+)/.exec(headers)?.[1];
  if (both) return unquoted(both.slice(Math.ceil(both.length / 2))).slice("b/".length);
  return unquoted(/^\+\+\+ ([^\t\n]+)/m.exec(headers)?.[1] ?? "");
}

/** The part of one file's patch that comes before its first hunk. */
export function headersOf(text: string): string {
  const [headers = ""] = text.split(/^@@ /m, 1);
  return headers;
}

function statusOf(headers: string): FileSummary["status"] {
  if (/^rename from /m.test(headers)) return "renamed";
  if (/^new file mode /m.test(headers)) return "added";
  return /^deleted file mode /m.test(headers) ? "deleted" : "modified";
}

/** Reads one of the pieces that `splitPatch` gives. */
export function parseFile(text: string): FilePatch {
  const headers = headersOf(text);
  const lines = linesOf(text);
  const { added = [], removed = [] } = Object.groupBy(lines, ({ kind }) => kind);
  const lookalikes = lookalikesIn(removed, added);
  const hasCr = (line: PatchLine) => line.text.endsWith("\r");
  const [, ending] = lookalikes.find(([was, is]) => hasCr(was) !== hasCr(is)) ?? [];
  const lineEnds = ending && (hasCr(ending) ? "CRLF" : "LF");
  for (const line of lookalikes.flat()) line.revealed = reveal(line.text);
  for (const line of lines) if (hasCr(line)) line.text = line.text.slice(0, -1);
  const from = /^rename from (.+)/m.exec(headers)?.[1];
  const [, oldMode, newMode] = /^old mode (\d+)\nnew mode (\d+)/m.exec(headers) ?? [];
  return {
    path: pathOf(headers),
    status: statusOf(headers),
    from: from && unquoted(from),
    added: added.length,
    removed: removed.length,
    binary: /^Binary files /m.test(headers) || undefined,
    modes: oldMode && newMode ? [oldMode, newMode] : undefined,
    lineEnds,
    lines,
  };
}

/** The text of each file. Git gives two for a file that has become a link, or the reverse. */
export function splitPatch(patch: string): string[] {
  // The file tools write no `diff --git` line, and name the file twice.
  const start = patch.startsWith("--- ") ? /(?<=\n)(?=--- (?<name>.+)\n\+\+\+ \k<name>\n)/g : /(?<=\n)(?=diff --git )/g;
  const starts = [0, ...patch.matchAll(start).map(({ index }) => index)];
  return starts.map((from, index) => patch.slice(from, starts[index + 1])).filter(Boolean);
}

export function parsePatch(patch: string): FilePatch[] {
  return splitPatch(patch).map(parseFile);
}

/** The lines of each hunk, without notes. */
export function hunksOf({ lines }: FilePatch): PatchLine[][] {
  const hunks: PatchLine[][] = [];
  for (const line of lines) {
    if (line.kind !== "note") hunks.at(-1)?.push(line);
    else if (HUNK.test(line.text)) hunks.push([]);
  }
  return hunks;
}
