// Who may run which command.
import { basename, resolve } from "node:path";
import { replaceFolder } from "../base/files.ts";
import type { Rule } from "../base/profile.ts";
import { oneLine } from "../base/text.ts";
import { editingAction, type PathFacts } from "./facts.ts";
import { fileObjections } from "./files.ts";
import type { NamedFile } from "./named-files.ts";
import { isInOriginal } from "./paths.ts";
import { isReadOnlyScript } from "./read-only.ts";
import { isBlanket, type Lookup, matches, type Objection, type Rules } from "./rules.ts";
import { pathsBindingCommands } from "./sandbox.ts";
import { isEnvFile } from "./sensitive-files.ts";
import { OPEN_SUBSTITUTIONS_MAX, type Part, type Script } from "./shell.ts";
import { gitArguments, textOf } from "./wrappers.ts";

const COMMAND_CHARS_SHOWN = 120;

interface CommandCall {
  command: string;
  script: Script;
  files: NamedFile[];
  network?: boolean;
  unsandboxed?: boolean;
  /** The agent has a sandbox, whether or not this command asks to leave it. */
  hasSandbox: boolean;
}

/** The rules of one tool, and the answer where none of them applies. `why` explains that answer. */
type Question = Pick<Lookup, "tool" | "fallback"> & { why?: string };

export function commandObjections(call: CommandCall, facts: PathFacts): Objection[] {
  if (call.script.isTooDeep) {
    const why = `it has more than ${OPEN_SUBSTITUTIONS_MAX} substitutions open at once. Close them, or put such text in a file with the write tool`;
    return [denial(call, why)];
  }
  return [toNamingOriginal, toRunning, toNamedFiles, toNetwork, toLeavingSandbox].flatMap((step) => step(call, facts));
}

/** Where a worktree is not mounted at the project's path, that path leads to the parent's files, and their tests pass. */
function toNamingOriginal(call: CommandCall, { scope }: PathFacts): Objection[] {
  if (!scope.isolated || (scope.isMounted && isConfined(call))) return [];
  const text = replaceFolder(call.command, scope.root, "");
  const isNamed = call.files.some(({ path }) => isInOriginal(resolve(path), scope));
  if (!isNamed && replaceFolder(text, scope.checkout, "") === text) return [];
  return [denial(call, `${scope.checkout} is not your copy here. Write ${scope.root} in its place`)];
}

function toRunning(call: CommandCall, facts: PathFacts): Objection[] {
  const { rules } = facts;
  const allowed = () => askRules(call, rules, { tool: "bash", fallback: "allow" });
  const asked = (why: string) => askRules(call, rules, { tool: "bash", fallback: "ask", why });
  if (isReadOnlyScript(call.script)) return allowed();
  const editing = editingAction(facts);
  if (isConfined(call)) return editing === "ask" ? asked("it may edit files, and edits ask") : allowed();
  if (editing === "deny") {
    const why =
      "you may not edit, so without a sandbox you can run only plain queries, such as cat, ls, rg and git diff";
    return [denial(call, why)];
  }
  // Leaving a sandbox has a question of its own.
  return call.hasSandbox ? allowed() : asked("it would run with no sandbox");
}

function toNamedFiles(call: CommandCall, facts: PathFacts): Objection[] {
  const forCommands = { ...facts, scope: { ...facts.scope, paths: pathsBindingCommands(facts.scope) } };
  const objections = call.files.flatMap(({ tool, path, isSurelyFile, isMentioned }) => {
    const target = facts.targetOf(path);
    const against = isSurelyFile || target.exists ? fileObjections(tool, target, forCommands) : [];
    // A .env file asks by default for what is in it, not for its name.
    const isHarmless = isMentioned && isEnvFile(path);
    return against.filter((one) => !(isHarmless && one.tool === "read" && one.action === "ask" && !one.rule));
  });
  return objections.filter(({ action, tool, rule }) => {
    if (action === "deny") return true;
    // A rule to ask about every read is about that tool. Commands have rules of their own.
    if (tool === "read" && rule && isBlanket(rule)) return false;
    return !(tool === "external_directory" && isConfined(call));
  });
}

function toNetwork(call: CommandCall, { rules }: PathFacts): Objection[] {
  if (!call.network && !call.unsandboxed) return [];
  const objections = askRules(call, rules, { tool: "network", fallback: "ask", why: "it wants the network" });
  // Leaving the sandbox brings the network along: one question covers both, but a deny of either holds.
  return objections.filter(({ action }) => call.network || action === "deny");
}

function toLeavingSandbox(call: CommandCall, { rules }: PathFacts): Objection[] {
  if (!call.unsandboxed) return [];
  return askRules(call, rules, { tool: "unsandboxed", fallback: "ask", why: "it wants to leave the sandbox" })
    .filter(({ action }) => action === "deny" || call.hasSandbox)
    .map((objection) => ({ ...objection, personOnly: true }));
}

/** Puts every part of the command, and the whole, to the rules of one tool. */
function askRules({ command, script }: CommandCall, rules: Rules, { tool, fallback, why }: Question): Objection[] {
  const candidates = rules.listsFor(tool).flat();
  if (fallback === "allow" && candidates.length === 0) return [];
  const wording = { what: whatOf(command), why, grant: { tool, pattern: command } };
  // Only a rule that spells out `unsandboxed` opens the sandbox, and none vouches for text that did not parse.
  const mayAllow = (rule: Rule) => !script.isMalformed && (tool !== "unsandboxed" || rule.tool === tool);
  const counts = (rule: Rule) => rule.action !== "allow" || mayAllow(rule);
  const ask = (applies: Lookup["applies"], action = fallback) =>
    rules.objections({ tool, fallback: action, applies: (rule) => counts(rule) && applies(rule) }, wording);

  const objections = script.parts.flatMap((part) => {
    const written = [...part.assignments, textOf(part.argv)].join(" ");
    const plain = plainForm(part);
    // A query beside an allowed command, as in `cd app && npm test | tail`, needs no rule of its own.
    const needsNoRule = tool === "bash" && fallback === "ask" && isQueryIn(script, part);
    const against = ask((rule) => matches(rule.pattern, written), needsNoRule ? "allow" : fallback);
    if (plain === written) return against;
    // Another spelling can count against a command, never for it.
    const respelled = ask((rule) => matches(rule.pattern, plain), "allow");
    return [...against, ...respelled.filter(({ rule }) => rule && restrictsSome(rule))];
  });
  if (script.parts.length === 0 || script.isMalformed) {
    objections.push(...ask((rule) => matches(rule.pattern, command)));
  } else {
    // A pattern such as `curl * | sh` is about the whole.
    objections.push(...ask((rule) => /[|;&<>]/.test(rule.pattern) && matches(rule.pattern, command), "allow"));
  }
  if ((script.isOpaque || script.isMalformed) && candidates.some(restrictsSome)) {
    const reason = `${wording.what}: the rules restrict some commands, and what this one runs cannot be told from its text`;
    objections.push({ action: "ask", tool, reason, grant: wording.grant });
  }
  return [...new Map(objections.map((objection) => [objection.reason, objection])).values()];
}

function isConfined({ hasSandbox, unsandboxed }: CommandCall): boolean {
  return hasSandbox && !unsandboxed;
}

function restrictsSome(rule: Rule): boolean {
  return rule.action !== "allow" && !isBlanket(rule);
}

/** Whether this part only reads, in a script that has no construct or redirection that could write. */
function isQueryIn(script: Script, part: Part): boolean {
  return isReadOnlyScript({ ...script, parts: [part] });
}

/** `A=1 /usr/bin/git -C app push` is `git push`. */
function plainForm({ argv: [name, ...args] }: Part): string {
  const program = basename(name?.value ?? "");
  const rest = program === "git" ? gitArguments(args) : args;
  return `${program} ${textOf(rest)}`.trimEnd();
}

function whatOf(command: string): string {
  return `run \`${oneLine(command, COMMAND_CHARS_SHOWN)}\``;
}

function denial({ command }: CommandCall, why: string): Objection {
  return {
    action: "deny",
    tool: "bash",
    reason: `${whatOf(command)}: ${why}`,
    grant: { tool: "bash", pattern: command },
  };
}
