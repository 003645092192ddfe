// Prompts that every front can call by name. A command or a skill of the user's with the same name takes their place.
import { BUILT_IN } from "./built-in-types.ts";
import type { PromptFile } from "./prompt-file.ts";

const INIT = `Write the instructions that an agent new to this project needs, in AGENTS.md at its top. If the project has an \
AGENTS.md or a CLAUDE.md already, improve that file in place, and keep what is still true.

First read the README, the manifests, the CI settings, other tools' rule files and enough of the code to be sure. Then give:
- the exact commands to install, build, lint and test, and to run one test;
- how the main parts fit together, where that takes several files to see;
- the conventions that differ from the language's defaults, and the traps.

Write only what you have checked. Leave out general advice, lists of files and secrets. Aim for under 60 lines, and change no \
other file.`;

const REVIEW = `Review a change. Unless the arguments below name a commit, a branch, files or a concern, it is the uncommitted \
work, untracked files included; if there is none, it is this branch since it left the default branch.

Read the diff and the code around it, and run the tests that bear on it. Look for wrong results, lost data, security holes \
and broken callers. Report each defect that this change brings in, worst first, with path:line, what goes wrong and how to \
reproduce it. If you find none, say so, and say what you checked. Change nothing in the user's files.`;

function builtIn(name: string, description: string, body: string, fields: PromptFile["fields"]): PromptFile {
  return { name, description, source: BUILT_IN, dialect: "claude", fields, body, variables: {} };
}

export const BUILT_IN_COMMANDS = [
  builtIn("init", "Write or improve the project's AGENTS.md", INIT, { argumenthint: "[WISHES]" }),
  builtIn("review", "Have the uncommitted work, a branch or a commit reviewed", REVIEW, {
    argumenthint: "[WHAT]",
    agent: "review",
    subtask: true,
  }),
];
