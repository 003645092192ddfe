import { z } from "zod";
import { type Output, type ToolContext, tool } from "../core/calls/tool.ts";
import { isPlainlyReadOnly } from "../permissions/read-only.ts";
import { JOB_TIMEOUT_SECONDS, startInBackground } from "./background.ts";
import { commandProblem, endingOf, runCommand } from "./command.ts";
import { TIMEOUT_SECONDS_MAX } from "./habits/bash-shape.ts";

const TIMEOUT_SECONDS = 120;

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
    .describe("job: its result comes as mail, so do not poll. service: a server, which outlasts your turn"),
  network: z.boolean().optional().describe("For installs. Your own localhost needs none"),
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
  run: (call, context) => (call.background ? startInBackground(call.background, call, context) : finish(call, context)),
});

async function finish({ timeout = TIMEOUT_SECONDS, ...call }: Input, context: ToolContext): Promise<Output> {
  const { output, ...exit } = await runCommand({ ...call, context, timeoutMs: timeout * 1000, expectsMore: true });
  if (exit.exitCode === 0) return { text: output.trimEnd() || "(no output)", exitCode: 0 };
  const hint = output.includes("apply_patch: command not found") ? " Send apply_patch as a command of its own." : "";
  const text = `${output.trimEnd()}\n[The command ${endingOf(exit, timeout)}.${hint}]`.replace(/^\n/, "");
  return { text, exitCode: exit.exitCode, isError: true };
}
