import { printable } from "../../../base/text.ts";
import type { AnswerOf, Sender } from "../../../client/api.ts";
import { expand } from "../../view/commands.ts";
import { nameOf } from "../../view/labels.ts";
import { command, json, usageError } from "../command.ts";
import { note, report } from "../output.ts";
import { budgetOption, parseBudget, promptOptions, readImages, readPrompt } from "../prompt.ts";
import { latestRoot } from "./run.ts";

function listOf(heading: string, agents: Sender[]): string[] {
  return agents.length > 0 ? [`${heading}:`, ...agents.map((agent) => `  ${agent.id}  ${nameOf(agent)}`)] : [];
}

function describeStop({ stopped, quiet, services }: AnswerOf<"stop">): string[] {
  const ended = services.map(({ id, command }) => ({ id, name: null, title: command }));
  return [...listOf("Stopped", stopped), ...listOf("Already quiet", quiet), ...listOf("Services ended", ended)];
}

export const send = command({
  name: "send",
  usage: "AGENT [TEXT...]",
  summary: "Send a message to any agent",
  details:
    "It is read at the agent's next step, and wakes one that is idle or stopped. `coppice wait AGENT` gives the answer. " +
    "A message that begins with /name calls one of your commands or skills.",
  options: {
    ...promptOptions,
    interrupt: { help: "Cut its current step short" },
    key: { value: "KEY", help: "Makes a retry safe: the same key sends once" },
    json,
  },
  async run({ args: [to = "", ...words], options: { auto, interrupt, key, ...options }, client }) {
    const typed = await readPrompt(words);
    if (!typed) throw usageError('Give the message: `coppice send AGENT "text"`, or pipe it in.');
    const { text, notices } = await expand(client, { text: typed, target: to });
    for (const notice of notices) note(printable(notice));
    const sent = await client.call("send", { to, text, auto, interrupt, key, images: await readImages(options.image) });
    return report(options.json, sent, ({ id }) => `Sent to ${id}.`);
  },
});

export const stop = command({
  name: "stop",
  usage: "[AGENT|SERVICE]",
  summary: "Stop an agent and all below it, or a service; nothing is deleted",
  details: "By default, this folder's latest tree. `coppice resume` continues all that the stop cut off.",
  options: { json },
  async run({ args, options, client }) {
    const stopped = await client.call("stop", { target: args[0] ?? (await latestRoot(client)) });
    // The agent of a service may go on working.
    const isService = stopped.services.some(({ id }) => id === args[0]);
    if (!isService) await client.call("wait", { target: stopped.id });
    return report(options.json, stopped, () => describeStop(stopped).join("\n") || "It is closed already.");
  },
});

export const close = command({
  name: "close",
  usage: "AGENT",
  summary: "Stop an agent and all below it, save their work, and free their worktrees",
  options: { json },
  async run({ args: [target = ""], options, client }) {
    const closed = await client.call("close", { target });
    const lines = [
      `Closed ${closed.id}.`,
      ...describeStop(closed),
      ...listOf("Still being freed after 30 s", closed.overran),
    ];
    return report(options.json, closed, () => lines.join("\n"));
  },
});

export const resume = command({
  name: "resume",
  usage: "AGENT [TEXT...]",
  summary: "Reopen a stopped, interrupted, failed or closed agent",
  options: { auto: promptOptions.auto, budget: budgetOption, json },
  async run({ args: [target = "", ...words], options, client }) {
    const text = words.join(" ") || undefined;
    const answer = await client.call("resume", {
      target,
      text,
      auto: options.auto,
      budget: parseBudget(options.budget),
    });
    return report(options.json, answer, ({ resumed }) => listOf("Resumed", resumed).join("\n"));
  },
});
