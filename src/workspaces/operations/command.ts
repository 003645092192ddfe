// A command that the user runs where an agent works.

import { z } from "zod";
import { within } from "../../base/clock.ts";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, stream, type User } from "../../core/operations/operation.ts";
import { resolveRecipient } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { deliver } from "../../core/tree/mail.ts";
import { authorityOf } from "../../core/tree/profiles.ts";
import { hideSecrets } from "../../permissions/secret-values.ts";
import { ownerOf, requireFolder } from "../files.ts";
import { freeIfDone, save, withFiles } from "../worktrees.ts";

/** At four bytes each, this stays below the 128 KiB that Linux takes in one argument. */
const COMMAND_CHARS_MAX = 30_000;
const TIMEOUT_MS = 3_600_000;
const TAIL_CHARS = 4000;
const TAIL_EVERY_MS = 100;
const NEEDS = ["workspaceManager", "environments", "clock"] as const;

/** While it runs, how its output ends so far. Last, all the output, and a code that is null if it was ended early. */
export type CommandEvent = { tail: string } | { exitCode: number | null; output: string };

export const runCommand = stream({
  summary:
    "Run a command of the user's in an agent's folder, with no sandbox and no input, for at most an hour. The agent " +
    "is not woken, and reads the command and its output at its next step. A caller that gives up ends the command.",
  input: z.strictObject({
    target: field.address,
    command: field.text.max(COMMAND_CHARS_MAX).refine((text) => !text.includes("\0"), "It holds a NUL character"),
  }),
  needs: NEEDS,
  acts: true,
  async *stream(context, input): AsyncGenerator<CommandEvent, void> {
    const decoder = new TextDecoder();
    let [tail, shown] = ["", ""];
    // It goes on to its end, and is recorded, even if nobody reads these events any longer.
    const done = runAndRecord(context, input, (chunk) => {
      tail = (tail + decoder.decode(chunk, { stream: true })).slice(-TAIL_CHARS);
    });
    while (!(await within(context.clock, TAIL_EVERY_MS, done))) {
      if (tail === shown) continue;
      shown = tail;
      yield { tail: tail.toWellFormed() };
    }
    yield await done;
  },
});

async function runAndRecord(
  { read, caller, signal, transact, workspaceManager, environments }: Context<User, (typeof NEEDS)[number]>,
  { target, command }: { target: string; command: string },
  onOutput: (chunk: Uint8Array) => void,
): Promise<CommandEvent> {
  const { deps } = workspaceManager;
  const agent = resolveRecipient(read, caller, target);
  if (!read.traitsOf(agent).converses)
    throw new Refusal("not_addressable", `${label(agent)} takes no messages. Choose an agent that does.`);
  environments.requireSecrets(agent.rootId, "The command");
  const { exitCode, output, text } = await withFiles(deps, agent.rootId, agent.workspace.root, async () => {
    requireFolder(deps, agent);
    const scope = workspaceManager.scopeOf(agent);
    const { directory, temp, home, root } = scope;
    const env = workspaceManager.envOf(agent, environments.programEnvOf(agent.rootId));
    const authority = authorityOf(read.profiles.get(agent.profile));
    const envWithKeys = environments.envWithKeysOf(agent.rootId);
    const context = { agentId: agent.id, scope, authority, env, envWithKeys, signal };
    const host = workspaceManager.hostOf(agent, context);
    const ran = await host
      .run({ command, directory, temp, home, env, timeoutMs: TIMEOUT_MS }, signal, onOutput)
      .finally(() => workspaceManager.releaseHost(agent, root));
    // The person sees the output as it is.
    return { ...ran, text: await hideSecrets(ran.output.trimEnd(), [], { ...context, host }) };
  });
  const mail = { kind: "command", command, exitCode, text } as const;
  await transact((tx) => deliver(tx, tx.agents.get(agent.id), mail, "quiet"));
  const owner = ownerOf(deps, agent.workspace.root);
  if (owner) {
    await save(deps, owner.id);
    await freeIfDone(deps, owner.id);
  }
  return { exitCode, output };
}
