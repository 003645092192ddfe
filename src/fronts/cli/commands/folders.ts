import { printable } from "../../../base/text.ts";
import { command, json } from "../command.ts";
import { note, printAnswer, printJson } from "../output.ts";

export const path = command({
  name: "path",
  usage: "AGENT",
  summary: "Print an agent's folder, for an editor",
  details:
    'For instance `code "$(coppice path fixer)"`. A freed worktree is brought back, and stays until you close its agent or ' +
    "prune it. Your edits there count as the agent's work.",
  options: { json },
  async run({ args: [target = ""], options, client }) {
    const answer = await client.call("path", { target });
    if (options.json) return void printJson(answer);
    if (answer.note) note(answer.note);
    printAnswer(answer.path);
  },
});

export const shell = command({
  name: "shell",
  usage: "AGENT",
  summary: "Open a shell in an agent's files",
  details:
    "It runs $SHELL with your environment and no sandbox. Where the agent sees its worktree at the project's path, so does " +
    "the shell, and $COPPICE_SHELL holds the agent's id. Your edits count as the agent's work. It exits as the shell does.",
  options: {},
  async run({ args: [target = ""], client }) {
    const { describeShell, runShell } = await import("../../../client/shell.ts");
    return runShell(client, target, (place) => note(printable(describeShell(place))));
  },
});
