// The commands that Coppice itself runs in a workspace: `setup` and `check`.
import { mkdirSync } from "node:fs";
import { Refusal } from "../base/refusal.ts";
import { maskShell, redactSecrets } from "../config/mask.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import type { Facts } from "../core/store/outcome.ts";
import { quoteCommand } from "../core/tree/envelope.ts";
import { againIfHostLost } from "../host/host.ts";
import { judge } from "../permissions/judge.ts";
import { runCommand } from "../tools/command.ts";

const COMMAND_MINUTES_MAX = 30;
const OUTPUT_TAIL_CHARS = 4000;

export type CommandContext = Omit<ToolContext, "background">;
export type Checked = NonNullable<Facts["check"]>;

async function attempt(command: string, context: CommandContext, network = false): Promise<Checked> {
  // A snapshot keeps no empty folder.
  mkdirSync(context.scope.directory, { recursive: true });
  const ran = await runCommand({
    command,
    context,
    network,
    hasOwnLoopback: true,
    timeoutMs: COMMAND_MINUTES_MAX * 60_000,
  });
  context.signal.throwIfAborted();
  if (ran.exitCode === 0) return { command, passed: true, output: "" };
  const ending = ran.timedOut
    ? `Timed out after ${COMMAND_MINUTES_MAX} minutes`
    : `Exit code ${ran.exitCode ?? "unknown"}`;
  const tail = ran.output.trimEnd().slice(-OUTPUT_TAIL_CHARS).toWellFormed();
  return { command, passed: false, output: `${tail}\n[${ending}.]`.trimStart() };
}

/** A person was asked about the command when the child was started. A deny that has come since still holds. */
export async function runCheck(command: string, context: CommandContext): Promise<Checked> {
  const judgement = await judge([{ kind: "command", command }], context);
  if (judgement.action === "deny") return { command, passed: false, output: judgement.reason };
  // A check that lost its host is made again, as one is after a crash.
  return againIfHostLost(() => attempt(command, context));
}

/** The user wrote or trusted the command, so it has the network and the whole worktree, whatever the agent has. */
export async function runSetup(command: string, context: CommandContext): Promise<void> {
  const scope = { ...context.scope, directory: context.scope.root, paths: undefined };
  const authority = { ...context.authority, bounds: [] };
  const { passed, output } = await attempt(command, { ...context, scope, authority }, true);
  if (passed) return;
  const advice = "Mend it, or `setup` in the settings, then try again.";
  const shown = quoteCommand(maskShell(command, "outline"));
  throw new Refusal(
    "setup_failed",
    `The worktree's setup command ${shown} failed. ${advice}\n${redactSecrets(output, command)}`,
  );
}
