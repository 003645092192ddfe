// Showing settings that may hold secrets. A part is shown only if it has a form that is known to be safe.
import { isSecretName, isSecretValue } from "./secrets.ts";

export const MASK = "***";

/**
 * `outline` shows programs, options, scripts and packages. `review` is for a person who must judge a command, and adds
 * plain words, paths, messages, patterns and small numbers, unless what stands before them announces a secret.
 */
export type Detail = "outline" | "review";

const SEPARATOR = /^[;|&(`\n]$/;
const SHELL_WORD = /(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;|&<>()`])+|[;|&(`\n]/gs;
const VARIABLE = /^(\$[A-Z_]*|\$\{(env:)?\w+\})$/;
const ASSIGNMENT = /^([A-Z_][A-Z\d_]*|-{0,2}[a-z][a-z_.-]*)=([^=].*)$/s;
const OPTION = /^(--[a-z][a-z-]*|-[a-zA-Z]{1,3}|--?)$/;
/** Short options that take a password, a login or a key in common programs. */
const SECRET_OPTION = /^-[pPuak]$/;
const CODE_OPTION = /^(-[a-z]?[ce]|--eval|eval)$/;
const WRAPPER = /^(env|sudo|exec|time|then|else|do|if|npx|bunx|uvx)$/;
/** Lower-case words, joined as in a path or a package's name, with at most a version at the end. */
const PLAIN = /^[.~/@*]*[a-z]+(?:[._/@*-]+[a-z]+)*[/*]*$|^[.~/*]+$/;
/** A variable that a shell fills in, anywhere in a word. */
const EXPANSION = /\$(\{[A-Za-z_]+\}|[A-Z_]+|[a-z_]+|\d)(?![A-Za-z])/g;
/** A word as people write one: no digits, and capitals only at its start or throughout. */
const WRITTEN = /^([A-Z]?[a-z]{0,20}|[A-Z]{1,12})$/;
/** What parts the words of a message, a path or a pattern. A colon or `=` may join a name to its secret. */
const PUNCTUATION = /[\s._/@*~,|^$?(){}[\]\\-]+|:\s/;
/** A quoted command, as for `ssh`, with an option that may take a password. */
const HOLDS_SECRET_OPTION = /\s-[pPuak]/;
/** A name and its one value, as in a header. */
const FIELD = /^[\w-]+:\s+\S+$/;
const VERSION = /@[\d.]+$/;
const PROGRAM = /^([\w.~@+/-]*\/)?[a-z][a-z_.+-]*(\d(\.\d+)?)?$/;
const SCRIPT = /^[\w.~@/-]+\.(sh|[cm]?[jt]s|py|rb|jar|json|toml|ya?ml|txt)$/;
const PACKAGE = /^@[a-z\d-]+\/|(^|[/_-])mcp([/_-]|$)/;
const SUBCOMMAND = /^(install|ci|i|add|sync|run|exec|dlx|build|test|start|serve|stdio|acp|pip|config|set|\.)$/;
const URL_SEGMENT = /^(|\*|v\d(alpha|beta)?\d?|api|mcp|sse|openai|anthropic|chat|messages|[a-z-]+\.(sh|js|py))$/;

/** Keeps the scheme, the host and the usual parts of a path. Keys travel in all the rest. */
export function maskUrl(text: string): string {
  const url = URL.parse(text);
  // With a slash or the like in a password, what is taken for the host is the login.
  if (!url?.host || /@/.test(url.search + url.hash) || (url.port && url.pathname.includes("@"))) return MASK;
  const login = url.username || url.password ? `${MASK}@` : "";
  const segments = url.pathname.split("/").map((segment) => (URL_SEGMENT.test(segment) ? segment : MASK));
  const path = url.pathname === "/" ? "" : segments.join("/");
  return `${url.protocol}//${login}${url.host}${path}${url.search || url.hash ? `?${MASK}` : ""}`;
}

/** For a setting that names a variable, where people paste the key itself by mistake. */
export function maskVariableName(name: string): string {
  return /^([A-Z_][A-Z\d_]*|[a-z_]+)$/.test(name) ? name : MASK;
}

/** For a line that a shell reads. */
export function maskShell(line: string, detail: Detail): string {
  const mask = wordMasker(detail);
  return line.replace(SHELL_WORD, (word) => {
    const bare = word.replace(/"((?:[^"\\]|\\.)*)"|'([^']*)'/gs, "$1$2");
    const shown = mask(bare);
    return shown === bare ? word : quoted(shown);
  });
}

/** For a program and its arguments, which no shell reads. */
export function maskArguments([program = "", ...args]: string[], detail: Detail): string[] {
  const mask = wordMasker(detail);
  mask(program);
  return [PROGRAM.test(program) ? program : maskShell(program, detail), ...args.map(mask)];
}

export function maskRulePattern(tool: string, pattern: string): string {
  if (tool === "bash") return maskShell(pattern, "review");
  return URL.parse(pattern)?.host ? maskUrl(pattern) : pattern;
}

export function quoted(word: string): string {
  return /\s/.test(word) ? `"${word}"` : word;
}

/** Returns a function that must be given a command's words in order. */
function wordMasker(detail: Detail): (word: string) => string {
  let previous = "";
  let expectsProgram = true;
  return (word) => {
    const before = previous;
    previous = word;
    if (SEPARATOR.test(word)) {
      expectsProgram = true;
      return word;
    }
    if (announcesSecret(before) && !word.startsWith("--")) return VARIABLE.test(word) ? word : MASK;
    if (OPTION.test(word)) return word;
    if (CODE_OPTION.test(before) && /[\s(;|]/.test(word) && !ASSIGNMENT.test(word)) return maskShell(word, detail);
    const [, name, value = ""] = ASSIGNMENT.exec(word) ?? [];
    if (name) return `${name}=${isSecretName(name) && !VARIABLE.test(value) ? MASK : maskOperand(value, detail)}`;
    const isProgram = expectsProgram && PROGRAM.test(word);
    expectsProgram = WRAPPER.test(word);
    return isProgram ? word : maskOperand(word, detail);
  };
}

function announcesSecret(word: string): boolean {
  return SECRET_OPTION.test(word) || (!/[=\s]/.test(word) && !VARIABLE.test(word) && isSecretName(word));
}

function maskOperand(word: string, detail: Detail): string {
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(word)) return maskUrl(word);
  if (VARIABLE.test(word) || SUBCOMMAND.test(word)) return word;
  if (isSecretValue(word)) return MASK;
  if (SCRIPT.test(word)) return word;
  const isPlain = word.split(" ").every((part) => PLAIN.test(part.replace(VERSION, "")) && !isSecretName(part));
  if (isPlain && PACKAGE.test(word)) return word;
  return detail === "review" && (isPlain || isWording(word) || /^\d{1,4}$/.test(word)) ? word : MASK;
}

/** Such as `"$CLAUDE_PROJECT_DIR"/hooks/lint.sh`, `/LICENSE$` or `Run the tests first`. */
function isWording(text: string): boolean {
  const written = text.replace(EXPANSION, "/");
  const words = written.split(PUNCTUATION);
  // Outside a path or a sentence, capitals suggest a passphrase.
  const hasStrayCapitals = /[A-Z]/.test(written) && !/[\s/]/.test(text);
  const hasSecretOption = HOLDS_SECRET_OPTION.test(text) || text.split(/\s+/).some(announcesSecret);
  const mayHoldValue = text.startsWith("-") || hasSecretOption || FIELD.test(text);
  if (words.length < 2 || hasStrayCapitals || mayHoldValue) return false;
  return words.every((word) => WRITTEN.test(word) && !isSecretName(word));
}

/** Takes the hidden parts of `values` out of a text from elsewhere, such as the error of a program that got them. */
export function redact(text: string, values: string[]): string {
  const parts = values.flatMap((value) => {
    const shown = maskOperand(value, "outline");
    const pieces = [value, ...value.split(/[\s/:@?&=#]+/)];
    return pieces.filter((piece) => piece.length >= 6 && !OPTION.test(piece) && !shown.includes(piece));
  });
  return parts.sort((a, b) => b.length - a.length).reduce((rest, part) => rest.replaceAll(part, MASK), text);
}

/** The same for the output of a shell's line, in which the line's plain words must stay legible. */
export function redactSecrets(output: string, line: string): string {
  const shown = maskShell(line, "review");
  const hidden = line.split(/[\s;|&<>()`"'=]+/).filter((word) => !shown.includes(word));
  return redact(output, hidden);
}
