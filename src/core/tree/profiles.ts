import { type AgentHooks, agentHooks } from "../../base/hook.ts";
import type { Authority, Profile, Rule } from "../../base/profile.ts";
import type { Tx } from "../store/tables.ts";

const NO_EDITS: Rule[] = [{ tool: "edit", pattern: "*", action: "deny" }];

/** What the agent may do now. Plan mode is one more bound, which the user can lift. */
export function authorityOf({
  authority,
  settingsBounds,
  planning,
}: Pick<Profile, "authority" | "settingsBounds" | "planning">): Authority {
  return { ...authority, bounds: [...settingsBounds, ...authority.bounds, ...(planning ? [NO_EDITS] : [])] };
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
    if (profile !== agent.profile) tx.agents.update(agent.id, { profile });
  }
}
