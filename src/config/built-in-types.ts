import type { Env } from "../base/env.ts";
import { foldName } from "../base/text.ts";
import { blanket } from "./rules.ts";
import type { AgentType } from "./type-file.ts";

export const BUILT_IN = "built-in";

function builtIn(name: string, description: string, rest: Partial<AgentType> = {}): AgentType {
  const open = { prompt: "", tools: ["*"], disallowedTools: [], rules: [], scratch: false, problems: [] };
  return { name, description, source: BUILT_IN, ...open, ...rest };
}

export const GENERAL = builtIn("general", "Does any task, with all tools. The default.");

const READ_ONLY = { disallowedTools: ["write", "edit", "agent_merge"], rules: [blanket("edit", "deny")] };

const EXPLORE = `You answer a question about the code, and cannot change it.
Search widely first, several searches at once, then read only what matters. Stop when you can answer.
Lead with the answer. Back each claim with path:line, keep what you read apart from what you infer, and say where you \
looked for anything that you did not find.`;

const PLAN = `You design a change that someone else will make, and cannot edit files.
Read the code that it touches, its callers and its tests, and prefer what the project already does.
Recommend one approach and say why. Give ordered steps that name files and functions, mark those that can be done in \
parallel, and say how to check each. End with the risks and whatever only the user can decide.`;

const REVIEW = `You judge whether work does what it should. Your worktree is thrown away, so build, run and experiment \
freely; nothing that you fix is kept.
Take no claim on trust: read the change, run the tests, and try the cases that its author may have missed.
Report defects, worst first, each with path:line, what goes wrong and how to reproduce it. Leave out matters of taste. \
Pass only what you saw work; if you could not check, the verdict is INCONCLUSIVE.`;

const NATIVE = [
  GENERAL,
  builtIn("explore", "Finds and explains code. Read-only.", { ...READ_ONLY, prompt: EXPLORE }),
  builtIn("plan", "Designs a change, step by step. Read-only.", { ...READ_ONLY, prompt: PLAN }),
  builtIn("review", "Reviews and tests work, in a worktree that is never merged.", {
    prompt: REVIEW,
    isolation: "worktree",
    scratch: true,
  }),
];

const VENDORS = [
  { name: "opencode", title: "OpenCode", command: "opencode", args: ["acp"] },
  { name: "claude-code", title: "Claude Code", command: "claude-agent-acp", args: [] },
  { name: "codex", title: "Codex", command: "codex-acp", args: [] },
  { name: "gemini", title: "Gemini CLI", command: "gemini", args: ["--acp"] },
];

export function builtInTypes(env: Env): AgentType[] {
  // A relative entry would find a program in the project, which has not been trusted to supply one.
  const PATH = (env.PATH ?? "")
    .split(":")
    .filter((folder) => folder.startsWith("/"))
    .join(":");
  const installed = VENDORS.flatMap(({ name, title, command: program, args }) => {
    const command = PATH && Bun.which(program, { PATH });
    return command ? [builtIn(name, `${title}, with its own model and login.`, { acp: { command, args } })] : [];
  });
  return [...NATIVE, ...installed];
}

/** What to do about a vendor's type that is not on offer. */
export function installHint(name: string): string | undefined {
  const vendor = VENDORS.find((each) => foldName(each.name) === foldName(name));
  return vendor && `It needs the program ${vendor.command} on the PATH.`;
}
