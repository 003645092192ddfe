// A person looks at an agent's files, or edits them. What they change in a worktree is the agent's work.
import { once } from "node:events";
import { z } from "zod";
import { twinOf } from "../../base/files.ts";
import * as field from "../../core/operations/fields.ts";
import { operation, stream } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { launcherFor, mountingAt } from "../../host/local/overlay.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { ownerOf, requireFolder } from "../files.ts";
import { bringIn, freeIfDone, save, withFiles, worktreeOf } from "../worktrees.ts";

const input = z.strictObject({ target: field.address });

const STILL_OVERLAY =
  "While the agent works, this is a link to an overlay, in which git and some editors fail. It becomes an ordinary folder once the agent rests.";

export const path = operation({
  summary:
    "Give the folder that an agent works in, as one that an editor can open. A worktree is brought back if it was freed, " +
    "and stays until its agent is closed or it is pruned.",
  input,
  needs: ["workspaceManager", "upkeep", "clock"],
  async run({ read, caller, workspaceManager: { deps }, upkeep, clock }, { target }) {
    const agent = resolveAddress(read, caller, target);
    const { root, directory } = agent.workspace;
    const owner = ownerOf(deps, root);
    await withFiles(deps, agent.rootId, root, async () => {
      requireFolder(deps, agent);
      if (owner) worktreeOf(deps, owner).update({ openedAt: clock.now() });
    });
    if (owner) upkeep.watch(root);
    const isOverlay = owner && worktreeOf(deps, owner).record?.frozen !== undefined;
    const notes = [isOverlay && STILL_OVERLAY, noteOnHost(agent)].filter(Boolean);
    return { id: agent.id, path: directory, note: notes.join(" ") || undefined };
  },
});

/** How to start a program with an agent's view of its files. */
export interface ShellLaunch {
  id: string;
  /** Where to start it. */
  directory: string;
  /** What to put before the program. */
  launcher: string[];
  /** The name that `directory` has for the program. */
  seenAs: string;
  /** What to add to the caller's environment. */
  env: Record<string, string>;
  /** For the person. */
  note?: string;
}

export const shell = stream({
  summary:
    "Say how to start a program on this machine with an agent's view of its files, and keep those there until the caller " +
    "gives up. What has changed in a worktree by then is counted as the agent's work.",
  input,
  needs: ["workspaceManager"],
  acts: true,
  async *stream({ read, caller, signal, workspaceManager }, { target }): AsyncGenerator<ShellLaunch, void> {
    const { deps } = workspaceManager;
    const agent = resolveAddress(read, caller, target);
    const owner = ownerOf(deps, agent.workspace.root);
    await using _ = owner && (await hold(deps, owner));
    requireFolder(deps, agent);
    const moved = Object.entries(workspaceManager.envOf(agent, caller.env));
    const env = Object.fromEntries(moved.filter(([name, value]) => value !== caller.env[name]));
    yield { id: agent.id, env, note: noteOnHost(agent), ...viewOf(agent) };
    if (!signal.aborted) await once(signal, "abort");
  },
});

function noteOnHost({ workspace: { host } }: Agent): string | undefined {
  return (
    host && `These are its files on this machine. It works on ${host}, which gets your edits before its next call.`
  );
}

async function hold(deps: WorkspaceDeps, owner: Agent): Promise<AsyncDisposable> {
  const user = {};
  const release = () => worktreeOf(deps, owner).release(user);
  await bringIn(deps, owner, user).catch((error) => release().then(() => Promise.reject(error)));
  return {
    async [Symbol.asyncDispose]() {
      await save(deps, owner.id).finally(release);
      await freeIfDone(deps, owner.id);
    },
  };
}

/** A mounted copy's venvs, links and caches name the project's path, so it is mounted there. Nothing is confined. */
function viewOf({ workspace: { directory, root, mountedAt } }: Agent): Omit<ShellLaunch, "id" | "env"> {
  if (!mountedAt) return { directory, launcher: launcherFor(directory), seenAs: directory };
  const seenAs = twinOf(directory, root, mountedAt);
  return {
    directory,
    launcher: [...launcherFor(directory), ...mountingAt(root, mountedAt), "--chdir", seenAs, "--"],
    seenAs,
  };
}
