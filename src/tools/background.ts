// Starting a job or a service.

import { join } from "node:path";
import { systemClock, within } from "../base/clock.ts";
import { oneLine } from "../base/text.ts";
import type { Background, Output, ToolContext } from "../core/calls/tool.ts";
import type { ServicePort } from "../host/commands.ts";
import { endingOf, type JudgedCommand, runCommand } from "./command.ts";

export const JOB_TIMEOUT_SECONDS = 3600;
const MAIL_TAIL_CHARS = 4000;
/** How long a call waits for a service that keeps a processor busy and has no port yet, as one that is compiling does. */
const START_UP_MS_MAX = 120_000;

type Call = Pick<JudgedCommand, "command" | "network" | "unsandboxed"> & { timeout?: number };

export async function startInBackground(kind: Background["kind"], call: Call, context: ToolContext): Promise<Output> {
  const { command, timeout = kind === "job" ? JOB_TIMEOUT_SECONDS : undefined } = call;
  const logPath = join(context.scope.temp, `${kind}-${crypto.randomUUID().slice(0, 8)}.log`);
  const started = Promise.withResolvers<ServicePort[] | "ended">();
  const id = await context.background({
    kind,
    command,
    unsandboxed: call.unsandboxed,
    async run(signal, { onOutput, ...watcher }) {
      const onPorts = (ports: ServicePort[]) => {
        watcher.onPorts(ports);
        started.resolve(ports);
      };
      const onError = (error: unknown) => {
        watcher.onError(error);
        started.resolve([]);
      };
      const { output, ...exit } = await runCommand({
        ...call,
        context: { ...context, signal },
        timeoutMs: timeout && timeout * 1000,
        logPath,
        isBackground: true,
        ...(kind === "service" && { onOutput, watcher: { ...watcher, onPorts, onError } }),
      }).finally(() => started.resolve("ended"));
      const tail = output.trimEnd().slice(-MAIL_TAIL_CHARS).toWellFormed();
      const ending = `The ${kind} \`${oneLine(command)}\` ${endingOf(exit, timeout)}.`;
      const text = tail ? `${ending} Its output is in ${logPath}, and ends:\n${tail}` : `${ending} It printed nothing.`;
      return { text, exitCode: exit.exitCode };
    },
  });
  const log = `Output goes to ${logPath}.`;
  if (kind === "job")
    return { text: `Started job ${id}. Its result will come as mail; agent_stop ends it sooner. ${log}` };

  const ports = (await within(systemClock, START_UP_MS_MAX, started.promise, context.signal)) ?? [];
  if (ports === "ended") return { text: `Started service ${id}, and it has ended already. ${log}`, isError: true };
  const where = ports.map(describePort).join(" ") || "It has no port open yet; agent_list will show its links.";
  return { text: `Started service ${id}. ${where} It outlasts your turn; agent_stop ends it. ${log}` };
}

function describePort({ port, url, isShadowed }: ServicePort): string {
  const others = isShadowed ? ", and so must commands with `network` or `unsandboxed`" : "";
  return `Your commands reach it at localhost:${port}. The user opens ${url}${others}.`;
}
