import type { Authority, Profile } from "../base/profile.ts";
import type { Tx } from "../store/tables.ts";

/** What the agent may do now. Plan mode is one more bound, which the user can lift. */
export function authorityOf({ authority, planning }: Profile): Authority {
  if (!planning) return authority;
  return { ...authority, bounds: [...authority.bounds, [{ tool: "edit", pattern: "*", action: "deny" }]] };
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
