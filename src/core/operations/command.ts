// A command that the user runs where an agent works.
import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import type { Tx } from "../store/tables.ts";
import { resolveRecipient } from "../tree/addresses.ts";
import { label } from "../tree/envelope.ts";
import { deliver } from "../tree/mail.ts";
import * as field from "./fields.ts";
import { operation, realFolder } from "./operation.ts";

/** At four bytes each, this stays below the 128 KiB that Linux takes in one argument. */
const COMMAND_CHARS_MAX = 30_000;
const TIMEOUT_MS = 3_600_000;

export const runCommand = operation({
  summary:
    "Run a command of the user's in an agent's folder, with no sandbox and no input, for at most an hour. The agent " +
    "is not woken, and reads the command and its output at its next step. A caller that gives up ends the command.",
  input: z.strictObject({
    target: field.address,
    command: field.text.max(COMMAND_CHARS_MAX).refine((text) => !text.includes("\0"), "It holds a NUL character"),
  }),
  needs: ["host", "workspaces", "environments"],
  async run({ read, caller, signal, host, workspaces, environments }, { target, command }) {
    const agent = resolveRecipient(read, caller, target);
    if (!read.traitsOf(agent).converses)
      throw new Refusal("not_addressable", `${label(agent)} takes no messages. Choose an agent that does.`);
    environments.requireSecrets(agent.rootId, "The command");
    const { directory, temp, home } = workspaces.scopeOf(agent);
    // It has no provider key, since its output is stored.
    const env = workspaces.envOf(agent, environments.programEnvOf(agent.rootId));
    const request = { command, directory: realFolder(directory), temp, home, env, timeoutMs: TIMEOUT_MS };
    const { output, exitCode } = await host.run(request, signal);
    return (tx: Tx) => {
      deliver(tx, tx.agents.get(agent.id), { kind: "command", command, exitCode, text: output.trimEnd() }, "quiet");
      // So that what the command changed is saved with the agent's work.
      if (agent.workspace.kind === "worktree") tx.agents.update(agent.id, { needsCleanup: true });
      return { exitCode, output };
    };
  },
});
