// Putting arguments into a command's body, as its own tool would.

import { Refusal } from "../base/refusal.ts";
import { shellQuoted, shellWord } from "../base/text.ts";
import { namesIn, splitWords } from "./frontmatter.ts";
import { fillVariables } from "./plugin-parts.ts";
import type { Dialect, PromptFile } from "./prompt-file.ts";

const LIMITS = {
  "named arguments": 100,
  placeholders: 1000,
  "shell commands": 100,
  "characters in one shell command": 120_000,
  "characters once its arguments are in": 2_000_000,
};

/** A stretch of the prompt, or a shell command whose output belongs in its place. */
export interface Piece {
  kind: "text" | "shell";
  text: string;
}

/** What a placeholder stands for. A shell gets the words, and prose the text. */
interface Value {
  text: string;
  words: string[];
}

interface Syntax {
  /** Global. Matches placeholders and their escapes. */
  placeholder: RegExp;
  /** A text is a match that stands for no argument. */
  valueOf(match: string): Value | string;
  /** Its first or second group is the command. */
  shell?: RegExp;
  /** Goes before arguments for which the body has no place. */
  label: string;
}

const joined = (words: string[]): Value => ({ text: words.join(" "), words });

const SYNTAXES: Record<Dialect, (command: PromptFile, all: Value) => Syntax> = {
  claude({ fields }, all) {
    const names = namesIn(fields.arguments).filter((name) => /^[a-z_][\w-]*$/i.test(name));
    const named = names.toSorted((a, b) => b.length - a.length).map((name) => `|${name}\\b`);
    return {
      placeholder: new RegExp(`((?<!\\\\)\\\\)?\\$(ARGUMENTS(\\[\\d+\\])?|\\d+\\b${named.join("")})`, "g"),
      valueOf(match) {
        if (match.startsWith("\\")) return match.slice(1);
        if (match === "$ARGUMENTS") return all;
        const isNamed = names.includes(match.slice(1));
        const index = isNamed ? names.indexOf(match.slice(1)) : Number(match.replace(/\D/g, ""));
        return isNamed || index < all.words.length ? joined(all.words.slice(index, index + 1)) : match;
      },
      shell: /^[ \t]*```![ \t]*\n([\s\S]*?)\n[ \t]*```|(?<=^|\s)!`([^`]+)`/gm,
      label: "ARGUMENTS: ",
    };
  },
  opencode({ body }, all) {
    const highest = (body.match(/(?<=\$)\d+/g) ?? []).reduce((most, each) => Math.max(most, Number(each)), 0);
    return {
      placeholder: /\$(ARGUMENTS|[1-9]\d*)/g,
      valueOf(match) {
        const position = Number(match.slice(1));
        return position ? joined(all.words.slice(position - 1, position === highest ? undefined : position)) : all;
      },
      shell: /!`([^`]+)`/g,
      label: "",
    };
  },
  codex({ name }, all) {
    const byKey = new Map(all.words.map((word) => [word.slice(0, word.indexOf("=") + 1), word]));
    return {
      placeholder: /\$(\$|[1-9]|[A-Z][A-Z\d_]*)/g,
      valueOf(match) {
        const key = match.slice(1);
        if (key === "$") return match;
        if (key === "ARGUMENTS") return joined(all.words);
        if (Number(key)) return joined(all.words.slice(Number(key) - 1, Number(key)));
        const given = byKey.get(`${key}=`);
        if (!given) throw new Refusal("usage", `/${name} needs ${key}. Add ${key}="its value".`);
        return joined([given.slice(key.length + 1)]);
      },
      label: "",
    };
  },
};

/** The body is split before arguments go in, and they go in once, so nothing in them is taken for syntax. */
export function fillTemplate(command: PromptFile, typed: string, project: string): Piece[] {
  const limit = (what: keyof typeof LIMITS, count: number) => {
    if (count <= LIMITS[what]) return;
    const cause = `/${command.name} has more than ${LIMITS[what].toLocaleString("en-US")} ${what}`;
    throw new Refusal("bad_input", `${cause}. Shorten ${command.source}, or what you pass to it.`);
  };
  limit("named arguments", namesIn(command.fields.arguments).length);
  const syntax = SYNTAXES[command.dialect](command, { text: typed, words: splitWords(typed) });
  const variables = { ...command.variables, CLAUDE_PROJECT_DIR: project };
  const unfilled = splitAtShell(command.body, syntax.shell);
  limit("shell commands", unfilled.filter(({ kind }) => kind === "shell").length);
  let placed = 0;
  let chars = 0;
  const pieces = unfilled.map(({ kind, text }): Piece => {
    const template = fillVariables(text, variables);
    if (kind === "shell") limit("characters in one shell command", template.length);
    const filled = template.replace(syntax.placeholder, (match, ...rest) => {
      const value = syntax.valueOf(match);
      if (typeof value === "string") return value;
      chars += value.text.length;
      limit("placeholders", ++placed);
      limit("characters once its arguments are in", chars);
      return kind === "shell" ? forShell(value, template.slice(0, rest.at(-2))) : value.text;
    });
    return { kind, text: filled };
  });
  return placed > 0 || !typed ? pieces : [...pieces, { kind: "text", text: `\n\n${syntax.label}${typed}` }];
}

function splitAtShell(body: string, shell?: RegExp): Piece[] {
  const pieces: Piece[] = [];
  let from = 0;
  for (const match of shell ? body.matchAll(shell) : []) {
    pieces.push(
      { kind: "text", text: body.slice(from, match.index) },
      { kind: "shell", text: match[1] ?? match[2] ?? "" },
    );
    from = match.index + match[0].length;
  }
  return [...pieces, { kind: "text", text: body.slice(from) }];
}

/** Escapes a value for the quotes that `before` leaves open, so that a shell takes it as text. */
function forShell({ text, words }: Value, before: string): string {
  const [openQuote] = /["']/.exec(before.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(["'])[\s\S]*/gs, "$1")) ?? [];
  if (openQuote === '"') return text.replace(/["$`\\]/g, "\\$&");
  if (openQuote === "'") return shellQuoted(text).slice(1, -1);
  return words.map(shellWord).join(" ");
}
