// Following a tree until it is quiet, and printing how it ended.

import { formatDuration, formatUsage } from "../../base/format.ts";
import { NEEDS_NEW_BUDGET } from "../../base/profile.ts";
import { plural, printable } from "../../base/text.ts";
import type { AnswerOf, Calls } from "../../client/api.ts";
import { nameOf } from "../view/labels.ts";
import { retryOnDaemonLoss, retryOnOutage } from "../view/live.ts";
import { hasTerminal } from "./input.ts";
import { note, paintFor, printAnswer, printJson, STDERR } from "./output.ts";
import { jsonProgress, plainProgress, TerminalProgress } from "./progress.ts";
import { serviceLines } from "./service-lines.ts";

const INTERRUPTED = 130;

export interface FollowOptions {
  show: "json" | "terminal" | "plain";
  /** Agents that were already quiet at this time are not shown. */
  since: number;
}

export function displayFor({ json }: { json?: boolean }): FollowOptions["show"] {
  if (json) return "json";
  return hasTerminal() ? "terminal" : "plain";
}

type WaitResult = AnswerOf<"wait">;

/** Shows a tree's progress until nothing is owed, across restarts of the daemon. Ctrl-C stops the tree. */
export async function followTree(
  calls: Calls,
  rootId: string,
  { show, since }: FollowOptions,
): Promise<WaitResult & { code: number }> {
  const displays = {
    json: jsonProgress,
    terminal: () => new TerminalProgress(calls, since),
    plain: () => plainProgress(since),
  };
  const progress = displays[show]();
  let interrupted = false;
  process.on("SIGINT", () => {
    if (interrupted) process.exit(INTERRUPTED);
    interrupted = true;
    retryOnDaemonLoss(() => calls.call("stop", { target: rootId })).catch((error) => progress.say(error.message));
  });
  let logged: number | undefined;
  const warned = new Set<string>();
  const watch = async () => {
    for await (const event of calls.stream("watch", {
      target: rootId,
      untilQuiet: true,
      batchMs: progress.batchMs,
      entriesSince: since,
      onlyWarnings: show !== "json",
    })) {
      if (show !== "json" && event.agents.some(({ id, engine }) => id === rootId && engine === "workflow")) {
        const { lines, seq } = await calls.call("workflowLog", { target: rootId, after: logged, since });
        logged = seq;
        for (const line of lines) progress.say(printable(line));
      }
      for (const { body } of show === "json" ? [] : event.entries) {
        if (body.kind !== "log" || warned.has(body.text)) continue;
        warned.add(body.text);
        progress.say(printable(body.text));
      }
      progress.update(event);
    }
    return calls.call("wait", { target: rootId });
  };
  try {
    const onLost = () => progress.say("The daemon went away. Starting another, which goes on.");
    const ended = await retryOnOutage(watch, { onLost, onDiskFull: (message) => progress.say(message) });
    return { ...ended, code: interrupted ? INTERRUPTED : exitCodeOf(ended) };
  } finally {
    progress.end();
  }
}

export function exitCodeOf({ outcome }: WaitResult): number {
  return outcome?.status === "completed" ? 0 : 1;
}

/** The answer goes to stdout, and all else to stderr. */
export function printResult({ agent, outcome, unmerged, serving }: WaitResult, { json = false } = {}): void {
  for (const { agentId, call, reason } of outcome?.facts.denied ?? []) {
    note(
      `${paintFor(STDERR)("attention", "Denied")}${agentId === agent.id ? "" : ` to ${agentId}`}: ${call}\n  ${reason}`,
    );
  }
  if (json) {
    printJson({ type: "result", agent, outcome, unmerged, serving });
    return;
  }
  const paint = paintFor(STDERR);
  if (outcome?.status === "completed") {
    printAnswer([outcome.text, outcome.report?.summary].filter(Boolean).join("\n\n"));
  } else {
    const again = agent.parent === null ? "coppice run --continue" : `coppice resume ${agent.id}`;
    const budget = outcome?.cause?.endsWith(NEEDS_NEW_BUDGET) ? " --budget AMOUNT" : "";
    const heading = paint("bad", outcome?.status === "failed" ? "Failed." : "Not finished.");
    note(`${heading} ${printable(outcome?.cause ?? "")}\n\`${again}${budget}\` goes on from here.`);
  }
  for (const text of outcome?.facts.notes ?? []) note(printable(text));
  note(paint("dim", `${formatDuration(agent.busyMs)} · ${formatUsage(agent.total, agent.pricedUsd)}`));
  for (const line of serviceLines("Services left running:", serving, paint)) note(line);
  if (unmerged.length > 0) note(paint("attention", "Work that is not merged:"));
  for (const each of unmerged)
    note(
      `  coppice merge ${each.id}  ${paint("dim", `# ${nameOf(each)}, ${plural(each.workspace.unmerged, "file")}`)}`,
    );
}
