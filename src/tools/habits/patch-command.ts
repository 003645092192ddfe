// In Codex, `apply_patch` is a command too. No such program exists here, so the call goes to the tool.
import type { Fields } from "./shapes.ts";

const WORD = String.raw`'[^']*'|"[^"$\\\x60]*"|[\w./~@%+,:=-]+`;
const COMMAND = new RegExp(String.raw`^(?:cd (${WORD}) *&& *)?(?:\{\n)?apply_?patch\s*(.*?)(?:\n\})?$`, "s");
const HEREDOC = /^<<-? *(['"]?)(\w+)\1 *\r?\n(.*)\n[^\S\n]*\2$/s;
const SINGLE_QUOTED = /^'((?:[^']|'\\'')*)'$/;

/** The input for the tool, if the command does nothing but apply a patch, perhaps in another folder. */
export function patchIn(command: string): Fields | undefined {
  const [, folder, given] = COMMAND.exec(command.trim()) ?? [];
  if (given === undefined) return undefined;
  const word = SINGLE_QUOTED.exec(given.trim())?.[1]?.replaceAll("'\\''", "'");
  const text = (word ?? given).trim();
  const input = HEREDOC.exec(text)?.[3] ?? word;
  if (input === undefined) return undefined;
  return { input, ...(folder && { workdir: folder.replace(/^(['"])(.*)\1$/s, "$2") }) };
}
