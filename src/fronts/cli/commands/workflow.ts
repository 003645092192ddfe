import { readFileSync, statSync } from "node:fs";
import { formatUsage } from "../../../base/format.ts";
import { messageOf } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import { oneLine, plural, printable } from "../../../base/text.ts";
import type { Calls } from "../../../client/api.ts";
import { costOf } from "../../view/labels.ts";
import { retryOnDaemonLoss, retryOnOutage } from "../../view/live.ts";
import { type WorkflowPanel, workflowPanel } from "../../view/workflow.ts";
import { command, type Invocation, json, takesCount, usageError } from "../command.ts";
import { displayFor, exitCodeOf, followTree, printResult } from "../follow.ts";
import { indent, note, type Paint, paintFor, print, report, STDERR, STDOUT, table } from "../output.ts";
import { budgetOption, parseBudget, parseCount, promptOptions } from "../prompt.ts";

const options = {
  args: { value: "JSON", help: "The script's `args`" },
  auto: promptOptions.auto,
  concurrency: { value: "N", help: "Steps at once, from 1 to 64; by default 8" },
  model: { short: "m", value: "MODEL", help: "For run: the model of the steps that name none" },
  budget: budgetOption,
  detach: { short: "d", help: "Print the workflow's id and return at once" },
  home: { help: "For save: keep it for every project" },
  force: { help: "For save: replace one of that name" },
  json,
} as const;

type WorkflowInvocation = Invocation<typeof options>;

interface Verb {
  usage: string;
  summary: string;
  run(given: WorkflowInvocation): Promise<number | undefined>;
}

function parseArgsOption(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw usageError(`--args is not JSON (${messageOf(error)}). Write it like --args '{"base": "main"}'.`);
  }
}

const isFile = (word: string) => /\/|\.m?js$/i.test(word) || statSync(word, { throwIfNoEntry: false })?.isFile();

/** What `run` and `resume` both send. */
function planOf(
  source: string | undefined,
  { args, concurrency, budget, auto, detach, json }: WorkflowInvocation["options"],
) {
  return {
    ...(source && (isFile(source) ? { file: source } : { name: source })),
    args: parseArgsOption(args),
    concurrency: parseCount("--concurrency", concurrency),
    budget: parseBudget(budget),
    auto,
    unattended: !detach && displayFor({ json }) !== "terminal",
  };
}

async function panelOf(calls: Calls, target: string | undefined): Promise<WorkflowPanel> {
  const progress = await calls.call("workflowProgress", { target });
  for await (const { agents } of calls.stream("watch", { target: progress.id })) return workflowPanel(progress, agents);
  return workflowPanel(progress, []);
}

/** Stays with a workflow and prints its value. For one that a model started, it only waits. */
async function followWorkflow(
  { client, options }: WorkflowInvocation,
  { id, root }: { id: string; root: string },
  since: number,
) {
  if (options.detach) return report(options.json, { id, root }, () => id);
  const show = displayFor(options);
  const ended =
    id === root
      ? await followTree(client, id, { show, since })
      : await retryOnOutage(() => client.call("wait", { target: id }), { onDiskFull: note });
  printResult(ended, options);
  if (!options.json) {
    const { summary, counts } = workflowPanel(await client.call("workflowProgress", { target: id }), []);
    if (counts.total > 0) note(paintFor(STDERR)("dim", `Steps: ${summary}`));
    if (counts.failed > 0) note(`\`coppice workflow resume ${id}\` runs only the steps that failed or have changed.`);
  }
  return "code" in ended ? Number(ended.code) : exitCodeOf(ended);
}

function describe(
  { id, name, description, standing, summary, usage, pricedUsd, phases }: WorkflowPanel,
  paint: Paint,
): string {
  const sections = phases.map((phase) => {
    const rows = phase.steps.map(({ standing, label, agent, detail }) => [
      paint(standing.tone, `${standing.symbol} ${standing.label}`),
      label,
      paint("dim", agent?.id ?? ""),
      paint("dim", agent ? costOf(agent) : ""),
      detail,
    ]);
    return [
      `\n${paint("bold", phase.title)}  ${paint("dim", phase.summary)}`,
      ...table(rows).map((row) => indent(row)),
    ];
  });
  const heading = `${paint("bold", name)} ${id}  ${paint(standing.tone, standing.label)}`;
  return [heading, description, `${summary} · ${formatUsage(usage, pricedUsd)}`, ...sections.flat()]
    .filter(Boolean)
    .join("\n");
}

const VERBS: Record<string, Verb> = {
  run: {
    usage: "FILE|NAME",
    summary: "run a script, and print its value as JSON",
    async run(given) {
      const { client, args, options } = given;
      const since = Date.now();
      const input = { ...planOf(args[0], options), model: options.model, key: crypto.randomUUID() };
      const { agent, notices } = await retryOnDaemonLoss(() => client.call("startWorkflow", input));
      for (const notice of notices) note(printable(notice));
      return followWorkflow(given, agent, since);
    },
  },
  resume: {
    usage: "[ID] [FILE|NAME]",
    summary: "lift a pause, or run only the steps that failed or have changed",
    async run(given) {
      const [target, source] = given.args[0] && isFile(given.args[0]) ? [undefined, ...given.args] : given.args;
      const since = Date.now();
      const resumed = await given.client.call("resumeWorkflow", { target, ...planOf(source, given.options) });
      return followWorkflow(given, resumed, since);
    },
  },
  pause: {
    usage: "[ID]",
    summary: "let running steps finish, and start no more",
    run: async ({ client, args, options }) =>
      report(options.json, await client.call("pauseWorkflow", { target: args[0] }), (progress) => {
        const { running } = workflowPanel(progress, []).counts;
        return `Paused. ${plural(running, "running step")} will finish. \`coppice workflow resume ${progress.id}\` goes on.`;
      }),
  },
  show: {
    usage: "[ID]",
    summary: "show phases, steps and cost",
    run: async ({ client, args, options }) =>
      report(options.json, await panelOf(client, args[0]), (panel) => describe(panel, paintFor(STDOUT))),
  },
  list: {
    usage: "",
    summary: "list the saved workflows",
    run: async ({ client, options }) =>
      report(options.json, await client.call("savedWorkflows", {}), (saved) => {
        const rows = saved.map((each) => [oneLine(each.name), oneLine(each.problem ?? each.description, 300)]);
        return table(rows).join("\n") || "No workflow is saved. `coppice workflow save FILE` keeps one.";
      }),
  },
  save: {
    usage: "[FILE|ID] [NAME]",
    summary: "save a script in .coppice/workflows/, to run by name",
    async run({ client, args: [from, name], options: { home, force, json } }) {
      const source = from && isFile(from) ? { file: from } : { target: from };
      const saved = await client.call("saveWorkflow", { ...source, name, home, force });
      return report(json, saved, ({ path }) => `Saved ${printable(path)}.`);
    },
  },
  types: {
    usage: "",
    summary: "print the type declarations for editors",
    run: async () => void print(readFileSync(packageRoot("examples/workflows/globals.d.ts"), "utf8").trim()),
  },
};

export const workflow = command({
  name: "workflow",
  usage: "VERB [ARG...]",
  summary: "Run, pause, resume and save scripts that drive many agents",
  details: [
    ...table(Object.entries(VERBS).map(([verb, { usage, summary }]) => [`  ${verb} ${usage}`, summary])),
    "\nWithout an ID, this folder's latest workflow is meant. Exit codes are those of `coppice run`.",
  ].join("\n"),
  options,
  run({ args: [name = "", ...args], ...given }) {
    const verb = Object.hasOwn(VERBS, name) ? VERBS[name] : undefined;
    if (!verb) throw usageError(`There is no verb "${oneLine(name)}". Use ${Object.keys(VERBS).join(", ")}.`);
    if (!takesCount(verb.usage, args.length)) {
      throw usageError(`Usage: coppice workflow ${name} ${verb.usage}`.trim());
    }
    return verb.run({ ...given, args });
  },
});
