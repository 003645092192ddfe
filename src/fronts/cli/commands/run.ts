import { parseCommandLine } from "../../../base/command-line.ts";
import { EFFORTS, type Effort } from "../../../base/message.ts";
import { printable } from "../../../base/text.ts";
import type { AgentView, Calls, InputOf } from "../../../client/api.ts";
import { expand } from "../../view/commands.ts";
import { retryOnDaemonLoss, retryOnOutage } from "../../view/live.ts";
import { command, json, usageError } from "../command.ts";
import { displayFor, exitCodeOf, followTree, printResult } from "../follow.ts";
import { note, report } from "../output.ts";
import {
  budgetOption,
  parseBudget,
  parseEffort,
  promptOptions,
  readImages,
  readPrompt,
  readSchema,
} from "../prompt.ts";

export const run = command({
  name: "run",
  usage: "[PROMPT...]",
  summary: "Run a task to its end, and print the answer",
  details:
    "A prompt that begins with /name calls one of your commands or skills. Piped input is added to the prompt. " +
    "The answer goes to stdout and progress to stderr. It ends when every agent is " +
    "quiet and nothing is owed. If this command dies, the tree goes on; Ctrl-C stops it. With no terminal, what --auto " +
    "does not approve is denied. Exit codes: 0 completed, 1 failed or over a limit, 2 bad usage or settings, 130 Ctrl-C.",
  options: {
    ...promptOptions,
    continue: { short: "c", help: "Take this folder's latest tree; with no prompt, see it through" },
    detach: { short: "d", help: "Print the root's id and return at once" },
    model: { short: "m", value: "MODEL", help: "provider/model" },
    effort: { value: "LEVEL", help: EFFORTS.join(", ") },
    type: { short: "t", value: "TYPE", help: "The root's type (see `coppice types`)" },
    host: {
      value: "HOST",
      help: "Work in a worktree on this host from the settings; `coppice merge` brings the result",
    },
    plan: { help: "Plan mode: nothing can be edited. To carry a plan out, --continue without it" },
    budget: budgetOption,
    schema: {
      value: "FILE",
      help: "A JSON Schema, in a file or inline. The answer is JSON that matches it, or the run fails",
    },
    json: { help: "Stream events, one JSON object a line; the last has the type `result`" },
  },
  async run({ args, options, client }) {
    const { model, type, host, auto, plan: planning = false } = options;
    const effort = parseEffort(options.effort);
    const budget = parseBudget(options.budget);
    if (options.continue && type) throw usageError("An agent keeps its type. Leave out --type or --continue.");
    if (options.continue && host) throw usageError("An agent keeps its host. Leave out --host or --continue.");
    const typed = await readPrompt(args, { optional: options.continue });
    if (!typed && !options.continue)
      throw usageError('Give a task: `coppice run "fix the failing tests"`, or pipe one in.');
    const images = await readImages(options.image);
    const schema = await readSchema(options.schema);
    const show = displayFor(options);
    const shared = { images, schema, budget, auto, unattended: !options.detach && show !== "terminal" };
    const target = options.continue && parseCommandLine(typed) ? await latestRoot(client) : undefined;
    const {
      text: prompt,
      start: asked,
      notices,
    } = await retryOnDaemonLoss(() => expand(client, { text: typed, target, type }));
    for (const notice of notices) note(printable(notice));
    const since = Date.now();
    const root = options.continue
      ? await continueLatest(client, { ...shared, prompt: prompt || undefined }, { model, effort, planning })
      : await start(client, {
          ...shared,
          prompt,
          title: asked.title,
          model: model ?? asked.model,
          effort,
          type: type ?? asked.type,
          host,
          planning,
          key: crypto.randomUUID(),
        });
    if (options.detach) return report(options.json, root, ({ id }) => id);
    const ended = await followTree(client, root.id, { show, since });
    printResult(ended, options);
    return ended.code;
  },
});

async function start(calls: Calls, input: InputOf<"start">): Promise<AgentView> {
  const { agent, notices } = await retryOnDaemonLoss(() => calls.call("start", input));
  for (const notice of notices) note(printable(notice));
  return agent;
}

async function continueLatest(
  calls: Calls,
  input: InputOf<"continue">,
  change: { model?: string; effort?: Effort; planning: boolean },
): Promise<AgentView> {
  const [latest] = await calls.call("trees", { limit: 1 });
  // Seeing a tree through is no leave to edit.
  const planning = change.planning || (input.prompt === undefined && latest?.root.planning);
  if (latest && (change.model || change.effort || planning !== latest.root.planning)) {
    await calls.call("configure", { target: latest.root.id, ...change, planning });
  }
  return calls.call("continue", input);
}

export const wait = command({
  name: "wait",
  usage: "[AGENT]",
  summary: "Wait until an agent and all below it are quiet, and print its answer",
  details:
    "By default, the root of this folder's latest tree. Ctrl-C ends only the wait. Exits with 0 if it completed, else 1.",
  options: { json },
  async run({ args, options, client }) {
    const target = args[0] ?? (await latestRoot(client));
    const ended = await retryOnOutage(() => client.call("wait", { target }), { onDiskFull: note });
    printResult(ended, options);
    return exitCodeOf(ended);
  },
});

export async function latestRoot(calls: Calls): Promise<string> {
  const [latest] = await calls.call("trees", { limit: 1 });
  if (!latest)
    throw usageError('Nothing has run in this folder yet. Name an agent, or start one with `coppice run "task"`.');
  return latest.root.id;
}
