// Checking a queue: once if all is well, and otherwise by halves, to find each child that breaks what came before it.
import { relative } from "node:path";
import { randomId } from "../../base/id.ts";
import { loadSettings } from "../../config/settings.ts";
import type { Agent } from "../../core/store/agents.ts";
import { needsCheckConsent } from "../check-consent.ts";
import { type Checked, runCheck, runSetup } from "../commands.ts";
import { applyChanges, type MergePlan } from "../snapshots/merge.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import { copyOf } from "../worktrees.ts";
import type { MergeContext } from "./hand-back.ts";
import type { Candidate } from "./merge-candidates.ts";
import type { QueuePlanner, Sequence, Step } from "./merge-plan.ts";

/** A child with a check. */
type Checker = Agent & { checkCommand: string };

interface Checking {
  context: MergeContext;
  into: WorkingTree;
  planner: QueuePlanner;
  /** Those in the queue that are merged already. Their checks hold, or a queue repeated after a crash would skip them. */
  merged: Agent[];
}

/** The checks that `steps` must pass, each once. */
export function checkersOf(steps: Step[], merged: Agent[]): Checker[] {
  if (steps.every(({ changed }) => changed.length === 0)) return [];
  const children = [...merged, ...steps.map(({ candidate }) => candidate.child)];
  const checkers = children.filter((child): child is Checker => child.checkCommand !== null);
  const keyOf = ({ checkCommand, workspace }: Checker) =>
    `${relative(workspace.root, workspace.directory)}\0${checkCommand}`;
  return [...new Map(checkers.map((child) => [keyOf(child), child])).values()];
}

/** Takes the children that break a check out of `first`. The steps that are left have passed together. */
export async function leaveOutBreakers(
  { context, into, planner, merged }: Checking,
  candidates: Candidate[],
  first: Sequence,
): Promise<Sequence & { breakers: Map<Candidate, Checked> }> {
  const breakers = new Map<Candidate, Checked>();
  let { steps, conflicts } = first;
  const failureOf = (count: number) => {
    const some = steps.slice(0, count);
    return runChecks(context, into, checkersOf(some, merged), planner.planOf(some));
  };
  /** So many steps are known to pass. */
  let passing = 0;
  let lastWasNext = false;
  while (passing < steps.length) {
    // Where one child after another fails, as when the parent's own files do, halving would cost more than it saves.
    let failing: number = lastWasNext ? passing + 1 : steps.length;
    let failure = await failureOf(failing);
    if (!failure) {
      [passing, lastWasNext] = [failing, false];
      continue;
    }
    const from = passing;
    while (failing - passing > 1) {
      const middle = Math.floor((passing + failing) / 2);
      const found = await failureOf(middle);
      if (found) [failing, failure] = [middle, found];
      else passing = middle;
    }
    lastWasNext = passing === from;
    const { candidate } = steps[passing] as Step;
    breakers.set(candidate, failure);
    // A later child may have conflicted only with the one that is now left out.
    const later = candidates.slice(candidates.indexOf(candidate) + 1);
    const rest = await planner.sequence(steps.slice(0, passing), later);
    steps = rest.steps;
    conflicts = new Map([...[...conflicts].filter(([each]) => !later.includes(each)), ...rest.conflicts]);
  }
  return { steps, conflicts, breakers };
}

/** Runs checks in a copy of the files as `plan` would leave them. Returns the first that fails. */
async function runChecks(context: MergeContext, into: WorkingTree, checkers: Checker[], plan: MergePlan) {
  const { deps } = context.workspaceManager;
  const unjudged = checkers.find((child) => needsCheckConsent(deps, child));
  if (unjudged) {
    const output = `Nobody has allowed this check on the host of ${unjudged.id}. Resume that agent to be asked.`;
    return { command: unjudged.checkCommand, passed: false, output };
  }
  // A copy is made for one host, and for one way of mounting it.
  for (const group of Map.groupBy(checkers, ({ workspace }) => workspace.host ?? workspace.mountedAt).values()) {
    const first = group[0] as Checker;
    const { setup } = loadSettings(context.environments.lookupOf(first.rootId));
    const scratch = deps.storage.worktree(deps.storage.topOf(`check-${randomId()}`, first.workspace.checkout));
    const contextOf = (child: Agent) => context.workspaceManager.checkContext(child, scratch.top, context);
    try {
      await copyOf(deps, into, { ...first.workspace, root: scratch.top });
      const files = await scratch.open(scratch, into.env);
      const applied = files && (await applyChanges(files, plan.changes));
      if (applied?.kind !== "applied")
        return { command: first.checkCommand, passed: false, output: "The files changed meanwhile. Merge again." };
      if (setup) await runSetup(setup, contextOf(first));
      for (const child of group) {
        const checked = await runCheck(child.checkCommand, contextOf(child));
        if (!checked.passed) return checked;
      }
    } finally {
      await context.workspaceManager.releaseHost(first, scratch.top);
      await deps.storage.delete(scratch);
    }
  }
  return undefined;
}
