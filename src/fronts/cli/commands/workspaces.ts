import { isatty } from "node:tty";
import { parseFile, splitPatch } from "../../../base/patch.ts";
import { oneLine, plural, printable } from "../../../base/text.ts";
import type { AnswerOf } from "../../../client/api.ts";
import { describeCount, describeNothing, labelsOf, noticesOf } from "../../view/changes.ts";
import { type Command, command, json, usageError } from "../command.ts";
import { note, paintFor, printJson, report, STDOUT, write } from "../output.ts";

const PATCH_STYLES = { "+": "good", "-": "bad", "@": "busy", d: "bold" } as const;

/** Exact for `git apply`, and coloured and harmless for a terminal. */
function printPatch(patch: string): void {
  const paint = paintFor(STDOUT);
  const colour = (line: string) => paint(PATCH_STYLES[line[0] as keyof typeof PATCH_STYLES], line);
  const withLineEnds = (text: string) => (parseFile(text).lineEnds ? text.replaceAll("\r", "‹CR›") : text);
  const forTerminal = () => printable(splitPatch(patch).map(withLineEnds).join(""));
  write(STDOUT, isatty(STDOUT) ? forTerminal().replace(/^([-+@]|diff ).*/gm, colour) : patch);
}

function describeFile(file: AnswerOf<"diff">["files"][number]): string {
  const { path, added, removed, truncated } = file;
  const details = [...labelsOf(file), added + removed > 0 && `+${added} -${removed}`, truncated && "cut short"];
  return `  ${oneLine(path, 4096)} (${details.filter(Boolean).join(", ")})`;
}

const diff = command({
  name: "diff",
  usage: "AGENT",
  summary: "Show an agent's changes that are not merged",
  details:
    "It works while the agent runs, and after it has stopped or closed. For a root, it shows the last turn that changed your files. " +
    "The patch goes to standard output, and the list of files, conflicts and warnings to standard error.",
  options: { json },
  async run({ args: [target = ""], options, client }) {
    const answer = await client.call("diff", { target });
    if (options.json) return void printJson(answer);
    printPatch(answer.patch);
    const summary = answer.files.length > 0 ? describeCount(answer) : describeNothing(answer);
    note(printable([summary, ...answer.files.map(describeFile), ...noticesOf(answer)].join("\n")));
    if (!answer.truncated) return 0;
    note(`Large files are cut short. \`coppice merge ${answer.id} --branch NAME\` gives git all of it.`);
    return 1;
  },
});

const merge = command({
  name: "merge",
  usage: "AGENT...",
  summary: "Bring agents' changes into their parent's files",
  details:
    "The merge is three-way, and touches only working files: never the index, HEAD, a branch or the stash. Merging again " +
    "applies only what is new. Several agents are merged in the order given, and checked together. One that conflicts or " +
    "breaks a check is left out, and the exit code is then 1. `coppice undo` takes the merge back.",
  options: {
    "dry-run": { help: "Show the diff, and whether it would conflict" },
    "hand-back": { help: "On a conflict, have the agent resolve it in its worktree" },
    markers: { help: "On a conflict, write conflict markers for you to resolve" },
    branch: { value: "NAME", help: "Make a branch of its work instead" },
    json,
  },
  async run({ args: target, options, client }) {
    if (options["hand-back"] && options.markers) throw usageError("Give --hand-back or --markers, not both.");
    const otherwise = options.markers ? "markers" : "abort";
    const onConflict = options["hand-back"] ? "handBack" : otherwise;
    const merged = await client.call("merge", {
      target,
      dryRun: options["dry-run"],
      onConflict,
      branch: options.branch,
    });
    if (merged.patch && !options.json) printPatch(merged.patch);
    report(options.json, merged, ({ message }) => printable(message));
    return merged.conflicts.length > 0 || merged.status === "checkFailed" ? 1 : 0;
  },
});

const ONLY_ITS_TREE = "With AGENT, only the turns of its tree count.";

const undo = command({
  name: "undo",
  usage: "[AGENT]",
  summary: "Take back what the last turn changed in your files",
  details:
    "A turn is all that followed one message of yours, or one `coppice merge`. Your later edits are kept, commits are not " +
    `touched, and work that was merged can be merged again. Repeat it to go further back. ${ONLY_ITS_TREE}`,
  options: {
    keep: {
      help: "Leave this file or folder as it is. Name it as undo does, from the top of the project",
      value: "FILE",
      multiple: true,
    },
    json,
  },
  async run({ args: [target], options, client }) {
    const undone = await client.call("undo", { target, keep: options.keep });
    return report(options.json, undone, ({ message }) => printable(message));
  },
});

const redo = command({
  name: "redo",
  usage: "[AGENT]",
  summary: "Put back what was last undone",
  details: `Your edits since the undo are kept. ${ONLY_ITS_TREE}`,
  options: { json },
  async run({ args: [target], options, client }) {
    return report(options.json, await client.call("redo", { target }), ({ message }) => printable(message));
  },
});

function describePruned({ worktrees }: AnswerOf<"prune">, dryRun: boolean | undefined): string {
  const lines = worktrees.map(({ id, path, freed, reason, unmerged }) => {
    if (!freed) return `Kept ${path} because ${reason}.`;
    const saved = unmerged > 0 ? ` \`coppice merge ${id}\` still takes its ${plural(unmerged, "unmerged file")}.` : "";
    return `${dryRun ? "Would free" : "Freed"} ${id}.${saved}`;
  });
  return printable(lines.join("\n")) || "There are no worktrees here.";
}

const prune = command({
  name: "prune",
  usage: "",
  summary: "Free the worktrees that can be brought back",
  details:
    "Their work stays in snapshots: diff, merge and resume work as before. It says why it kept each other one. Old snapshots expire now too.",
  options: { "dry-run": { help: "Only say what it would do" }, json },
  async run({ options, client }) {
    const dryRun = options["dry-run"];
    return report(options.json, await client.call("prune", { dryRun }), (pruned) => describePruned(pruned, dryRun));
  },
});

export const workspaceCommands: Command[] = [diff, merge, undo, redo, prune];
