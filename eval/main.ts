// Gives a model the tasks, one at a time, and prints how it did. See docs/eval.md.
import { mkdirSync, mkdtempSync, realpathSync, renameSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { messageOf } from "../src/base/refusal.ts";
import { printable } from "../src/base/text.ts";
import { LocalHost } from "../src/host/local/host.ts";
import { coppice } from "./coppice.ts";
import type { Harness } from "./harness.ts";
import { opencode } from "./opencode.ts";
import { HEADER, type Score, scoreLine, totalLines } from "./table.ts";
import { passesTest, setUpTask, type Task, writeFiles } from "./task.ts";
import { TASKS } from "./tasks.ts";

const USAGE = `Usage: npm run eval -- PROVIDER/MODEL [--base-url URL] [--context TOKENS] [--output TOKENS]
                       [--minutes N] [--task NAME]... [--opencode PROGRAM]`;
const INTERRUPTED = 130;
/** They would lead a harness back to the user's own set-up. */
const OF_THE_USER = /^(XDG_|COPPICE_|OPENCODE_|GIT_|npm_|CLAUDE_CONFIG_DIR$|CODEX_HOME$)/;

const optionsSchema = z.object({
  model: z.tuple([z.string().regex(/^[^/]+\/./, "Write it as provider/model")], "Give one model"),
  "base-url": z.url({ protocol: /^https?$/ }).optional(),
  context: z.coerce.number().int().positive().default(32_768),
  output: z.coerce.number().int().positive().default(8000),
  minutes: z.coerce.number().positive().max(1440).default(5),
  task: z.array(z.enum(TASKS.map(({ name }) => name))).optional(),
  opencode: z
    .string()
    .transform((program) => Bun.which(program))
    .pipe(z.string("There is no such program"))
    .transform((path) => resolve(path))
    .optional(),
});
type Options = z.infer<typeof optionsSchema>;

function parseOptions(): Options {
  const text = { type: "string" } as const;
  const options = {
    "base-url": text,
    context: text,
    output: text,
    minutes: text,
    opencode: text,
    task: { ...text, multiple: true },
  };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const { data, error } = optionsSchema.safeParse({ ...values, model: positionals });
  if (!data) throw new Error(`${z.prettifyError(error)}\n${USAGE}`);
  return data;
}

async function runTask(task: Task, harness: Harness, folder: string, options: Options, interrupt: AbortSignal) {
  // Every task runs at one path, which a prompt may hold, so that a local server keeps that prefix in its cache.
  const project = join(dirname(folder), "project");
  const home = join(folder, "home");
  const inherited = Object.entries(process.env).filter(([name]) => !OF_THE_USER.test(name));
  const env = { ...Object.fromEntries(inherited), HOME: home };
  mkdirSync(folder, { mode: 0o700 });
  writeFiles(home, { ".gitconfig": "[user]\nname = Eval\nemail = eval@example.com\n" });
  await setUpTask(task, project, env);
  const baseUrl = options["base-url"];
  const server = baseUrl ? { baseUrl, contextTokens: options.context, outputTokens: options.output } : undefined;
  const limit = AbortSignal.timeout(options.minutes * 60_000);
  const signal = AbortSignal.any([limit, interrupt]);
  const startedAt = performance.now();
  const attempt = { prompt: task.prompt, model: options.model[0], server, project, folder, env, signal };
  const { transcript, ...tally } = await harness(attempt);
  const seconds = (performance.now() - startedAt) / 1000;
  writeFiles(folder, { "transcript.json": JSON.stringify(transcript, null, 2) });
  const judge = async (): Promise<Score["result"]> => {
    if (limit.aborted) return "timeout";
    if (tally.failure) return "error";
    if (!(await passesTest(task, project, folder))) return "fail";
    return tally.children < (task.children ?? 0) ? "alone" : "pass";
  };
  const result = await judge();
  renameSync(project, join(folder, "project"));
  return { ...tally, task: task.name, result, seconds };
}

async function main(): Promise<number> {
  const options = parseOptions();
  const sandbox = await new LocalHost().sandboxStatus();
  if (!sandbox.available) throw new Error(`The eval runs a model's code, so it needs the sandbox. ${sandbox.advice}`);
  const harnesses: Record<string, Harness> = { coppice };
  if (options.opencode) harnesses.opencode = opencode.bind(null, options.opencode);
  const tasks = TASKS.filter(({ name }) => options.task?.includes(name) ?? true);
  const top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-eval-")));
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupt.abort());
  const scores: Score[] = [];
  console.error(`Projects, transcripts and scores.json are kept in ${top}`);
  console.log(HEADER);
  // One harness after the other, so that a local server keeps the prefix of each in its cache.
  for (const [name, harness] of Object.entries(harnesses)) {
    for (const task of tasks) {
      if (interrupt.signal.aborted) break;
      const score = await runTask(task, harness, join(top, `${name}-${task.name}`), options, interrupt.signal);
      if (interrupt.signal.aborted) break;
      scores.push({ harness: name, ...score });
      writeFiles(top, { "scores.json": JSON.stringify(scores, null, 2) });
      console.log(scoreLine({ harness: name, ...score }));
      if (score.failure) console.error(printable(score.failure));
    }
  }
  for (const line of totalLines(scores)) console.log(line);
  return interrupt.signal.aborted ? INTERRUPTED : 0;
}

process.exitCode = await main().catch((error) => {
  console.error(printable(messageOf(error)));
  return 2;
});
