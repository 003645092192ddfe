// Programs that run another command given in their arguments.
import { basename } from "node:path";

export interface Argument {
  /** Without its quotes. Expansions stay as they were written. */
  value: string;
  kind: "literal" | "glob" | "computed";
}

/** What a wrapper runs: a command, shell source, or something that cannot be seen. */
type Wrapped = { argv: Argument[] } | { source: Argument } | "unseen";

/** For each wrapper, its options that take the next argument, and how many operands precede the command. */
const WRAPPERS = new Map<string, { valued?: RegExp; operands?: number }>([
  ["builtin", {}],
  ["busybox", {}],
  ["chrt", { valued: /^-[TPD]$/, operands: 1 }],
  ["command", {}],
  ["doas", { valued: /^-[uC]$/ }],
  ["env", { valued: /^(-[iv]*[uCPa]|--unset|--chdir|--argv0)$/ }],
  ["exec", { valued: /^-[cl]*a$/ }],
  ["flock", { valued: /^(-[wE]|--timeout|--conflict-exit-code)$/, operands: 1 }],
  ["ionice", { valued: /^(-[cn]|--class|--classdata)$/ }],
  ["nice", { valued: /^(-n|--adjustment)$/ }],
  ["nohup", {}],
  ["setsid", {}],
  ["stdbuf", { valued: /^(-[ioe]|--input|--output|--error)$/ }],
  ["sudo", { valued: /^(-[EHnS]*[ugCDhpRrTtU]|--user|--group|--chdir|--host|--prompt)$/ }],
  ["taskset", { operands: 1 }],
  ["time", { valued: /^(-[fo]|--format|--output)$/ }],
  ["timeout", { valued: /^(-[ks]|--kill-after|--signal)$/, operands: 1 }],
  ["xargs", { valued: /^(-[0rtx]*[adEILnPs]|--(arg-file|delimiter|max-args|max-procs|max-chars))$/ }],
]);
const SHELLS = /^(ba|da|z|k|a)?sh$/;

export function unwrap([name, ...args]: Argument[]): Wrapped[] {
  const program = basename(name?.value ?? "");
  if (program === "eval") return [{ source: joined(afterOptions(args)) }];
  if (program === "trap")
    return afterOptions(args)
      .slice(0, 1)
      .map((source) => ({ source }));
  if (program === "watch") return [{ source: joined(afterOptions(args, /^(-n|--interval)$/)) }];
  if (program === "find") return findActions(args);
  if (SHELLS.test(program)) return shellInput(args);
  const wrapper = WRAPPERS.get(program);
  if (!wrapper || (program === "command" && /^-[vV]$/.test(args[0]?.value ?? ""))) return [];
  if (program === "env" && args.some(({ value }) => /^(-[iv]*S|--split)/.test(value))) return ["unseen"];
  const argv = afterOptions(args, wrapper.valued).slice(wrapper.operands ?? 0);
  if (argv[0]?.value === "-c") return shellInput(argv);
  const start = argv.findIndex(({ value }) => !/^[^/=]+=/.test(value));
  return start < 0 ? [] : [{ argv: argv.slice(start) }];
}

/** The arguments from the first that is neither an option nor the value of one. */
function afterOptions(args: Argument[], valued?: RegExp): Argument[] {
  for (let at = 0; at < args.length; at++) {
    const value = args[at]?.value ?? "";
    if (value === "--") return args.slice(at + 1);
    if (!value.startsWith("-")) return args.slice(at);
    if (valued?.test(value)) at++;
  }
  return [];
}

function shellInput(args: Argument[]): Wrapped[] {
  // A shell's options may also begin with a plus.
  const dashed = args.map((argument) => ({ ...argument, value: argument.value.replace(/^\+(?=\w+$)/, "-") }));
  const [operand] = afterOptions(dashed, /^(-[a-z]*[oO]|--rcfile|--init-file)$/);
  if (!operand) return ["unseen"];
  return args.some(({ value }) => /^-[abd-zA-Z]*c[a-zA-Z]*$/.test(value)) ? [{ source: operand }] : [];
}

function findActions(args: Argument[]): Wrapped[] {
  const actions: Argument[][] = [];
  let open: Argument[] | undefined;
  for (const argument of args) {
    if (open && /^[;+]$/.test(argument.value)) open = undefined;
    else if (open) open.push(argument);
    else if (/^-(exec|ok)(dir)?$/.test(argument.value)) {
      open = [];
      actions.push(open);
    }
  }
  return actions.map((argv) => ({ argv }));
}

function joined(args: Argument[]): Argument {
  return { value: textOf(args), kind: args.every(({ kind }) => kind === "literal") ? "literal" : "computed" };
}

export function textOf(args: Argument[]): string {
  return args.map(({ value }) => value).join(" ");
}

/** Git's arguments from its verb on. */
export function gitArguments(args: Argument[]): Argument[] {
  return afterOptions(args, /^(-[Cc]|--git-dir|--work-tree|--namespace)$/);
}
