import { type AgentHooks, agentHooks } from "../../base/hook.ts";
import { type Authority, PLAN_MODE_RULE, type Profile, type Rule } from "../../base/profile.ts";
import type { Job } from "../store/jobs.ts";
import type { Tx } from "../store/tables.ts";
import { quoteCommand } from "./envelope.ts";
import { finishJob } from "./jobs.ts";
import { endService, tellParentOfEnd } from "./services.ts";

/** What the agent may do now. Plan mode is one more bound, which the user can lift. */
export function authorityOf({
  authority,
  settingsBounds,
  planning,
}: Pick<Profile, "authority" | "settingsBounds" | "planning">): Authority {
  return { ...authority, bounds: [...settingsBounds, ...authority.bounds, ...(planning ? [[PLAN_MODE_RULE]] : [])] };
}

/** The part of the user's settings that is written to each agent. */
export interface Policy extends Pick<Profile, "limits" | "sandbox"> {
  rules: Rule[];
  bounds: Rule[][];
  hooks: Omit<AgentHooks, "ofTypes">;
}

export function withPolicy(profile: Profile, { rules, bounds, limits, sandbox, ...policy }: Policy): Profile {
  const hooks = agentHooks({ ...profile.hooks, ...policy.hooks });
  return { ...profile, authority: { ...profile.authority, rules }, settingsBounds: bounds, limits, sandbox, hooks };
}

/** Writes something that the user changed to every agent of a tree. */
export function revise(tx: Tx, rootId: string, change: (profile: Profile) => Profile): void {
  const revised = new Map<string, string>();
  for (const agent of tx.agents.inTree(rootId)) {
    const profile = revised.get(agent.profile) ?? tx.profiles.put(change(tx.profiles.get(agent.profile)));
    revised.set(agent.profile, profile);
    if (profile === agent.profile) continue;
    tx.agents.update(agent.id, { profile });
    const jobs = tx.jobs.of(agent.id);
    if (jobs.length > 0) endUnbound(tx, jobs, tx.profiles.get(agent.profile), tx.profiles.get(profile));
  }
}

/** A command keeps the sandbox that it started in, so a new limit on files can bind it only by ending it. */
function endUnbound(tx: Tx, jobs: Job[], before: Profile, after: Profile): void {
  const known = fileDeniesOf(before);
  const added = fileDeniesOf(after).filter((rule) => !known.some((other) => Bun.deepEquals(other, rule)));
  const isNewlyConfined = after.sandbox && !before.sandbox;
  // People go in and out of plan mode while they look at the running app.
  const bindsServices = isNewlyConfined || added.some((rule) => !Bun.deepEquals(rule, PLAN_MODE_RULE));
  if (!bindsServices && added.length === 0) return;
  const cause = "because the user has narrowed what you may read or edit. Start it again if it is still needed";
  for (const job of jobs) {
    if (job.kind === "job") finishJob(tx, job.id, { text: `The job ${quoteCommand(job.command)} was ended ${cause}.` });
    else if (bindsServices) {
      endService(tx, job, cause);
      tellParentOfEnd(tx, job, "was ended, because the user has narrowed what it may read or edit");
    }
  }
}

function fileDeniesOf(profile: Profile): Rule[] {
  const { rules, bounds } = authorityOf(profile);
  return [rules, ...bounds]
    .flat()
    .filter(({ tool, action }) => action === "deny" && ["read", "edit", "*"].includes(tool));
}
