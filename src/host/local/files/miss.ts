import { nearest } from "../../../base/near.ts";

const QUOTED_LINES_MAX = 30;
const QUOTED_LINE_CHARS_MAX = 400;
/** Shorter text may be in the file by chance. */
const TELLING_CHARS_MIN = 20;

const withoutSpace = (line: string) => line.replace(/\s+/g, "");

/** Ways in which a model's copy of a line strays from the file, each with a form that hides the difference. */
const SLIPS: [cause: string, blur: (line: string) => string][] = [
  ["It differs only in whitespace (tabs, spaces or indentation)", withoutSpace],
  ["It differs only in how accents are encoded", (line) => withoutSpace(line).normalize()],
  ["It differs only in the kind of quotes", (line) => withoutSpace(line).replace(/["“”‘’]/g, "'")],
];

/** Why `old` is not in `text`, with the lines that were probably meant. */
export function explainMiss(text: string, old: string, replacement: string): string {
  const lead = "`old` was not found, so nothing changed.";
  const lines = text.split("\n");
  const wanted = old.trim().split("\n");
  if (old.split("\n").every((line) => /^(\s*\d+\t|$)/.test(line)) && /\d\t/.test(old)) {
    return `${lead} Leave out the line numbers that read puts before each line.`;
  }
  for (const [cause, blur] of old.trim() === "" ? [] : SLIPS) {
    const blurred = lines.map(blur).join("\n");
    const at = blurred.indexOf(wanted.map(blur).join("\n"));
    if (at === -1) continue;
    const first = blurred.slice(0, at).split("\n").length - 1;
    return `${lead} ${cause} from this text. Copy it exactly:\n${quote(lines, first, wanted.length)}`;
  }
  const isDone = replacement.trim().length >= TELLING_CHARS_MIN && text.includes(replacement);
  const done = isDone ? " `new` is already there: the edit may have been made." : "";
  const anchor = wanted.reduce((longest, line) => (line.trim().length > longest.trim().length ? line : longest));
  const [near] = nearest(anchor, lines, 1);
  if (near === undefined) return `${lead}${done} Read the file again.`;
  const first = Math.max(0, near - wanted.indexOf(anchor));
  return `${lead}${done} The nearest text is:\n${quote(lines, first, wanted.length)}`;
}

function quote(lines: string[], first: number, count: number): string {
  const rows = lines.slice(first, first + Math.min(count, QUOTED_LINES_MAX)).map((line, index) => {
    const cut = line.length > QUOTED_LINE_CHARS_MAX ? "…" : "";
    return `${first + index + 1}\t${line.slice(0, QUOTED_LINE_CHARS_MAX).toWellFormed()}${cut}`;
  });
  if (count > QUOTED_LINES_MAX) rows.push(`[Read the rest with offset=${first + QUOTED_LINES_MAX + 1}.]`);
  return rows.join("\n");
}
