import { once } from "node:events";
import type { Env } from "../../../base/env.ts";
import { printable } from "../../../base/text.ts";
import { Client } from "../../../client/client.ts";
import type { Stage } from "../../demo/stage.ts";
import { command } from "../command.ts";
import { followTree, printResult } from "../follow.ts";
import { hasTerminal } from "../input.ts";
import { indent, paintFor, print, STDOUT, table } from "../output.ts";
import { stopDaemon } from "./daemon.ts";

const PACE_MS = 450;
const WEB_PACE_MS = 1500;

const INTRODUCTION =
  "The model in this demo is scripted: it needs no key and no network. All else is real: the daemon, the agents, " +
  "their worktrees, the commands and the merges.";

const NEXT = [
  ["coppice demo --web", "the same, in the browser"],
  ["coppice login", "add a provider's key; then, in a project of yours:"],
  ['coppice run "fix the failing tests"', "one task, with a real model"],
  ["coppice", "the terminal UI"],
];

export const demo = command({
  name: "demo",
  usage: "",
  summary: "Watch a tree of agents fix a scratch repository; needs no key",
  details: `${INTRODUCTION} It touches nothing of yours, and exits with 1 unless the merged tests pass.`,
  options: {
    web: { help: "Also open the hub on it, and stay until Ctrl-C" },
    keep: { help: "Keep the scratch repository and its history, to look around" },
  },
  async run({ options }) {
    const { Stage, TASK } = await import("../../demo/stage.ts");
    const stage = new Stage(hasTerminal() ? (options.web ? WEB_PACE_MS : PACE_MS) : 0);
    using client = new Client({ folder: stage.folder, env: stage.env });
    for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => process.emit("SIGINT"));
    try {
      return await perform(stage, client, TASK, options);
    } finally {
      if (await client.isRunning()) await stopDaemon(client);
      stage.close(options);
    }
  },
});

function say(text: string, margin = ""): void {
  const columns = Math.min(process.stdout.columns || 80, 100) - margin.length;
  print(indent(hasTerminal() ? Bun.wrapAnsi(text, columns) : text, margin));
}

async function perform(stage: Stage, client: Client, prompt: string, options: { web?: boolean; keep?: boolean }) {
  const paint = paintFor(STDOUT);
  say(`${INTRODUCTION}\n\nIn the scratch repository ${stage.folder}, ${paint("bad", stage.test().text)}\n`);
  print(`${paint("dim", "$")} ${paint("bold", `coppice run --auto "${prompt}"`)}`);
  const since = Date.now();
  const { agent } = await client.call("start", { prompt, auto: true, unattended: true });
  if (options.web) await openHub(client);
  const ended = await followTree(client, agent.id, { show: hasTerminal() ? "terminal" : "plain", since });
  if (ended.code !== 0) {
    // The usual advice on how to go on would act on the user's own folder.
    print(`The demo did not finish. ${printable(ended.outcome?.cause ?? "")} \`coppice demo\` starts it afresh.`);
    return ended.code;
  }
  printResult(ended);

  for (const { claim, facts } of stage.doubts) {
    print(
      `\n${paint("bold", "One worker claimed a pass. The facts beside its report caught it, and it was sent back:")}`,
    );
    say(`${paint("dim", "it said:")} ${printable(claim)}\n${paint("dim", "Coppice saw:")} ${printable(facts)}`, "  ");
  }
  print(`\n${paint("bold", "Each writer had its own worktree. What the merge queue answered:")}`);
  for (const { by, answer } of stage.merges) say(`${paint("dim", `to ${by}:`)} ${printable(answer)}`, "  ");
  const { passed, text } = stage.test();
  print(`\n${paint("bold", "node --test, run again outside Coppice:")} ${paint(passed ? "good" : "bad", text)}`);
  const kept = `cd ${stage.folder} && COPPICE_HOME=${client.home} coppice list --all`;
  if (options.keep) print(`\nThe repository and its history are kept:\n  ${kept}`);
  print(`\n${paint("bold", "Try next:")}\n${indent(table(NEXT.slice(options.web ? 1 : 0)).join("\n"))}`);
  if (options.web) {
    print("\nThe hub stays open until Ctrl-C.");
    await once(process.removeAllListeners("SIGINT"), "SIGINT");
  }
  return passed ? 0 : 1;
}

async function openHub(client: Client): Promise<void> {
  const { openBrowser } = await import("../browser.ts");
  const { url } = await client.call("web", {});
  print(`The hub is at ${url}`);
  await openBrowser(url, { ...(process.env as Env), COPPICE_HOME: client.home });
}
