// What a new agent is told, offered and allowed.

import { agentHooks, isOnTool } from "../../base/hook.ts";
import type { Profile } from "../../base/profile.ts";
import type { Settings } from "../../config/settings.ts";
import type { AgentType } from "../../config/types.ts";
import { isOffered } from "../calls/toolbox.ts";

type Inherited = Pick<Profile, "authority" | "settingsBounds" | "limits" | "sandbox" | "planning" | "hooks">;

export function inheritedFrom({ rules, bounds, limits, sandbox, hooks }: Settings): Inherited {
  const authority = { rules, bounds: [], granted: [] };
  return { authority, settingsBounds: bounds, limits, sandbox, planning: false, hooks: agentHooks(hooks) };
}

/** A type says what an agent is told and offered. To its authority it can only add a bound. */
export function profileOf(
  type: AgentType,
  { authority, settingsBounds, limits, sandbox, planning, hooks }: Inherited,
): Profile {
  const { prompt, tools, disallowedTools, steps, scratch, acp } = type;
  const bounds = type.rules.length > 0 ? [...authority.bounds, type.rules] : authority.bounds;
  return {
    prompt,
    tools,
    disallowedTools,
    steps,
    scratch,
    acp,
    authority: { ...authority, bounds },
    settingsBounds,
    limits,
    sandbox,
    planning,
    hooks: agentHooks({ ...hooks, ofTypes: [...(hooks?.ofTypes.filter(isOnTool) ?? []), ...(type.hooks ?? [])] }),
  };
}

const DENIABLE_TOOLS = ["read", "write", "edit", "bash", "webfetch", "agent"];

/** Tells a parent which tools of a child's type its own rules take away. */
export function deniedToolsNote(profile: Profile, depth: number, type: AgentType): string | undefined {
  const unbound = { ...profile, settingsBounds: [], authority: { rules: [], bounds: [type.rules], granted: [] } };
  const lost = DENIABLE_TOOLS.filter(
    (name) => isOffered(name, { depth }, unbound) && !isOffered(name, { depth }, profile),
  );
  return lost.length > 0 ? `It has no ${lost.join(", ")}: the rules that deny you bind it too.` : undefined;
}
