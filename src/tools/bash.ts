import { join } from "node:path";
import { z } from "zod";
import { oneLine } from "../base/text.ts";
import { type Output, type ToolContext, tool } from "../core/calls/tool.ts";
import type { Exit } from "../host/commands.ts";
import { isPlainlyReadOnly } from "../permissions/read-only.ts";
import { commandProblem, runCommand } from "./command.ts";
import { TIMEOUT_SECONDS_MAX } from "./habits/bash-shape.ts";

const TIMEOUT_SECONDS = 120;
const JOB_TIMEOUT_SECONDS = 3600;
const MAIL_TAIL_CHARS = 4000;

const input = z.strictObject({
  command: z
    .string()
    .min(1)
    .superRefine((command, check) => {
      const problem = commandProblem(command);
      if (problem) check.addIssue(problem);
    }),
  timeout: z
    .number()
    .positive()
    .max(TIMEOUT_SECONDS_MAX)
    .optional()
    .describe(`Seconds. Default ${TIMEOUT_SECONDS}; for a job ${JOB_TIMEOUT_SECONDS}`),
  background: z
    .enum(["job", "service"])
    .optional()
    .describe("job: its result comes as mail, so do not poll. service: a server, ended when you finish"),
  network: z.boolean().optional().describe("For installs, and for both ends of a localhost connection between calls"),
  unsandboxed: z.boolean().optional().describe("Last resort"),
});
type Input = z.infer<typeof input>;

export const bash = tool({
  name: "bash",
  description:
    "Runs a command in a fresh bash in your folder, with no stdin. Whatever it leaves running is ended, so use " +
    "`background`, not `&`. Prefer read, edit and grep for files. A sandbox keeps it offline and lets it write only " +
    "your workspace and $TMPDIR; `network` and `unsandboxed` ask the user.",
  input,
  repeatable: false,
  writes: ({ command }) => commandProblem(command) !== undefined || !isPlainlyReadOnly(command),
  access: ({ command, network, unsandboxed }) => [{ kind: "command", command, network, unsandboxed }],
  preview: ({ command }) => command,
  run: (call, context) => (call.background ? start(call.background, call, context) : finish(call, context)),
});

async function finish({ timeout = TIMEOUT_SECONDS, ...call }: Input, context: ToolContext): Promise<Output> {
  const { output, ...exit } = await runCommand({ ...call, context, timeoutMs: timeout * 1000, expectsMore: true });
  if (exit.exitCode === 0) return { text: output.trimEnd() || "(no output)", exitCode: 0 };
  const hint = output.includes("apply_patch: command not found") ? " Send apply_patch as a command of its own." : "";
  const text = `${output.trimEnd()}\n[The command ${endingOf(exit, timeout)}.${hint}]`.replace(/^\n/, "");
  return { text, exitCode: exit.exitCode, isError: true };
}

async function start(kind: "job" | "service", call: Input, context: ToolContext): Promise<Output> {
  const { command, timeout = kind === "job" ? JOB_TIMEOUT_SECONDS : undefined } = call;
  const path = join(context.scope.temp, `${kind}-${crypto.randomUUID().slice(0, 8)}.log`);
  const id = await context.background({
    kind,
    command,
    async run(signal) {
      const timeoutMs = timeout && timeout * 1000;
      const { output, ...exit } = await runCommand({
        ...call,
        context: { ...context, signal },
        timeoutMs,
        logPath: path,
      });
      const tail = output.trimEnd().slice(-MAIL_TAIL_CHARS).toWellFormed();
      const ending = `The ${kind} \`${oneLine(command)}\` ${endingOf(exit, timeout)}.`;
      const text = tail ? `${ending} Its output is in ${path}, and ends:\n${tail}` : `${ending} It printed nothing.`;
      return { text, exitCode: exit.exitCode };
    },
  });
  const next = kind === "job" ? "Its result will come as mail" : "It runs until you finish";
  return { text: `Started ${kind} ${id}. ${next}; agent_stop ends it sooner. Output goes to ${path}.` };
}

function endingOf({ exitCode, timedOut }: Exit, timeoutSeconds?: number): string {
  if (timedOut) return `timed out after ${timeoutSeconds} s. If it needs longer, raise \`timeout\``;
  return exitCode === null ? "was stopped or killed" : `exited with code ${exitCode}`;
}
