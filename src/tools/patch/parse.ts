// The patch format that OpenAI's models were trained on.
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Hunk } from "../../host/files.ts";

const FILES_MAX = 500;
const HEADER = /^\*\*\* (Add|Delete|Update) File: (.+)$/;
const MOVE = "*** Move to: ";
/** The line numbers of a unified diff, which models add by mistake. */
const RANGES = /^-\d+(,\d+)? \+\d+(,\d+)?( @@.*)?$/;

export type FilePatch =
  | { kind: "add"; path: string; content: string }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: Hunk[] };

export function parsePatch(patch: string): FilePatch[] {
  const [first, ...lines] = patch.trim().split(/\r?\n/);
  if (first?.trim() !== "*** Begin Patch") throw malformed("Its first line must be `*** Begin Patch`");
  if (lines.pop()?.trim() !== "*** End Patch") throw malformed("Its last line must be `*** End Patch`");
  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines) {
    const [, verb, path] = HEADER.exec(line.trimEnd()) ?? [];
    const open = sections.at(-1);
    if (verb && path) sections.push({ verb, path: path.trim(), body: [] });
    else if (open) open.body.push(line);
    else if (line.trim() !== "") throw stray(line, "`*** Add File: `, `*** Update File: ` or `*** Delete File: `");
  }
  if (sections.length === 0 || sections.length > FILES_MAX) throw malformed(`It must name 1 to ${FILES_MAX} files`);
  const files = sections.map(({ verb, path, body }) =>
    filePatchOf(verb, path, body.slice(0, body.findLastIndex(Boolean) + 1)),
  );
  // To delete a file and add it again is to rewrite it, which keeps its mode and line ends.
  const isRewritten = ({ kind, path }: FilePatch, next?: FilePatch) =>
    kind === "delete" && next?.kind === "add" && next.path === path;
  return files.filter((file, index) => !isRewritten(file, files[index + 1]));
}

function filePatchOf(verb: string, path: string, body: string[]): FilePatch {
  if (verb === "Delete") {
    if (body.length > 0) throw malformed(`No lines may follow \`*** Delete File: ${path}\``);
    return { kind: "delete", path };
  }
  if (verb === "Add") {
    const unmarked = body.find((line) => line !== "" && !line.startsWith("+"));
    if (unmarked) throw stray(unmarked, "`+`");
    return { kind: "add", path, content: body.map((line) => `${line.slice(1)}\n`).join("") };
  }
  const moveTo = body[0]?.startsWith(MOVE) ? body[0].slice(MOVE.length).trim() : undefined;
  const hunks = hunksOf(moveTo === undefined ? body : body.slice(1));
  if (hunks.length === 0 && !moveTo) throw malformed(`It has no change for ${path}`);
  return { kind: "update", path, moveTo, hunks };
}

function hunksOf(body: string[]): Hunk[] {
  let hunk: Hunk = { anchors: [], lines: [], atEnd: false };
  const hunks = [hunk];
  for (const line of body) {
    const mark = line[0] ?? " ";
    if (line.startsWith("@@")) {
      if (hunk.lines.length > 0) {
        hunk = { anchors: [], lines: [], atEnd: false };
        hunks.push(hunk);
      }
      const anchor = line.slice(2).trim();
      if (anchor && !RANGES.test(anchor)) hunk.anchors.push(anchor);
    } else if (line.trimEnd() === "*** End of File") hunk.atEnd = true;
    else if (mark === " " || mark === "-" || mark === "+") hunk.lines.push({ mark, text: line.slice(1) });
    else throw stray(line, "a space, `-`, `+` or `@@`");
  }
  return hunks.filter(({ lines }) => lines.some(({ mark, text }) => mark !== " " || text !== ""));
}

function stray(line: string, expected: string): Refusal {
  return malformed(`The line ${JSON.stringify(oneLine(line))} must begin with ${expected}`);
}

function malformed(cause: string): Refusal {
  return new Refusal("bad_input", `The patch was not applied. ${cause}. Correct it and try again.`);
}
