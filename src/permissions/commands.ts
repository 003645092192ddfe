// Who may run which command.
import { basename } from "node:path";
import type { Rule } from "../base/profile.ts";
import { oneLine } from "../base/text.ts";
import type { Access, Standing } from "./access.ts";
import { fileObjections, ruling } from "./files.ts";
import { namedFiles } from "./named-files.ts";
import { isReadOnlyScript } from "./read-only.ts";
import { isBlanket, type Lookup, listsFor, matches, type Objection, object } from "./rules.ts";
import { hasSandbox } from "./sandbox.ts";
import { OPEN_SUBSTITUTIONS_MAX, type Part, parseShell, type Script } from "./shell.ts";
import { afterOptions, textOf } from "./wrappers.ts";

const COMMAND_CHARS_SHOWN = 120;

interface Case {
  command: string;
  script: Script;
  standing: Standing;
}

export function commandObjections(access: Extract<Access, { kind: "command" }>, standing: Standing): Objection[] {
  const { command, network, unsandboxed } = access;
  const script = parseShell(command);
  if (script.isTooDeep) {
    const why = `it has more than ${OPEN_SUBSTITUTIONS_MAX} substitutions open at once. Close them, or put such text in a file with the write tool`;
    return [
      { action: "deny", tool: "bash", reason: `${whatOf(command)}: ${why}`, grant: { tool: "bash", pattern: command } },
    ];
  }
  const isConfined = hasSandbox(standing.scope) && !unsandboxed;
  const objections = [
    ...runObjections({ command, script, standing }, isConfined),
    ...namedFileObjections(script, standing, isConfined),
  ];
  if (network || unsandboxed) {
    const against = consult({ command, script, standing }, "network", "ask", "it wants the network");
    // Leaving the sandbox brings the network along: one question covers both, but a deny of either holds.
    objections.push(...against.filter(({ action }) => network || action === "deny"));
  }
  if (unsandboxed) {
    const against = consult({ command, script, standing }, "unsandboxed", "ask", "it wants to leave the sandbox");
    const standingAgainst = against.filter(({ action }) => action === "deny" || hasSandbox(standing.scope));
    objections.push(...standingAgainst.map((objection) => ({ ...objection, personOnly: true })));
  }
  return objections;
}

function runObjections(at: Case, isConfined: boolean): Objection[] {
  const { script, standing } = at;
  const editing = ruling("edit", `${standing.scope.root}/`, standing);
  if ((isConfined && editing !== "ask") || isReadOnlyScript(script)) return consult(at, "bash", "allow");
  if (editing === "deny") {
    const why =
      "you may not edit, so without a sandbox you can run only plain queries, such as cat, ls, rg and git diff";
    return [{ action: "deny", tool: "bash", reason: `${whatOf(at.command)}: ${why}`, grant: grantOf("bash", at) }];
  }
  // Leaving a sandbox has a question of its own.
  if (!isConfined && hasSandbox(standing.scope)) return consult(at, "bash", "allow");
  return consult(at, "bash", "ask", isConfined ? "it may edit files, and edits ask" : "it would run with no sandbox");
}

/** Puts every part of the command to the rules of `tool`. */
function consult(at: Case, tool: string, fallback: Lookup["fallback"], why?: string): Objection[] {
  const { command, script, standing } = at;
  const lists = listsFor(standing.authority, tool);
  if (fallback === "allow" && lists.every((list) => list.length === 0)) return [];
  const about = { what: whatOf(command), why, grant: grantOf(tool, at) };
  // Only a rule that spells out `unsandboxed` opens the sandbox, and none vouches for text that did not parse.
  const mayAllow = (rule: Rule) => !script.isMalformed && (tool !== "unsandboxed" || rule.tool === tool);
  const ask = (applies: Lookup["applies"], action = fallback) =>
    object(
      standing.authority,
      { tool, fallback: action, applies: (rule) => (rule.action !== "allow" || mayAllow(rule)) && applies(rule) },
      about,
    );
  const restricts = (rule: Rule) => rule.action !== "allow" && !isBlanket(rule);

  const isPlain = tool === "bash" && isReadOnlyScript({ ...script, parts: [] });

  const objections = script.parts.flatMap((part) => {
    const written = [...part.assignments, textOf(part.argv)].join(" ");
    const plain = plainForm(part);
    // A query beside an allowed command, as in `cd app && npm test | tail`, needs no rule of its own.
    const isQuery = () => isPlain && isReadOnlyScript({ ...script, parts: [part], redirections: [] });
    const against = ask((rule) => matches(rule.pattern, written), fallback === "ask" && isQuery() ? "allow" : fallback);
    if (plain === written) return against;
    // Another spelling can count against a command, never for it.
    const respelled = ask((rule) => matches(rule.pattern, plain), "allow");
    return [...against, ...respelled.filter(({ rule }) => rule && restricts(rule))];
  });
  if (script.parts.length === 0 || script.isMalformed)
    objections.push(...ask((rule) => matches(rule.pattern, command)));
  else {
    // A pattern such as `curl * | sh` is about the whole.
    const whole = ask((rule) => /[|;&<>]/.test(rule.pattern) && matches(rule.pattern, command), "allow");
    objections.push(...whole);
  }
  if ((script.isOpaque || script.isMalformed) && lists.flat().some(restricts)) {
    const reason = `${about.what}: the rules restrict some commands, and what this one runs cannot be told from its text`;
    objections.push({ action: "ask", tool, reason, grant: about.grant });
  }
  return [...new Map(objections.map((objection) => [objection.reason, objection])).values()];
}

/** `A=1 /usr/bin/git -C app push` is `git push`. */
function plainForm({ argv: [name, ...args] }: Part): string {
  const program = basename(name?.value ?? "");
  const rest = program === "git" ? afterOptions(args, /^(-[Cc]|--git-dir|--work-tree|--namespace)$/) : args;
  return `${program} ${textOf(rest)}`.trimEnd();
}

function namedFileObjections(script: Script, standing: Standing, isConfined: boolean): Objection[] {
  return namedFiles(script, standing)
    .flatMap(({ tool, path }) => fileObjections(tool, path, standing))
    .filter(({ action, tool, rule }) => {
      if (action === "deny") return true;
      // A rule to ask about every read is about that tool. Commands have rules of their own.
      if (tool === "read" && rule && isBlanket(rule)) return false;
      return !(tool === "external_directory" && isConfined);
    });
}

function whatOf(command: string): string {
  return `run \`${oneLine(command, COMMAND_CHARS_SHOWN)}\``;
}

function grantOf(tool: string, { command }: Case): Objection["grant"] {
  return { tool, pattern: command };
}
