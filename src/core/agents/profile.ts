// Resolving what a new agent is: its profile, engine and model.
import type { Profile } from "../../base/profile.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import type { Settings } from "../../config/settings.ts";
import type { AgentType } from "../../config/types.ts";
import { findModel, type Model, resolveModel } from "../../models/resolve.ts";

type Inherited = Pick<Profile, "authority" | "settingsBounds" | "limits" | "sandbox" | "planning">;

export function inheritedFrom({ rules, bounds, limits, sandbox }: Settings): Inherited {
  return { authority: { rules, bounds: [], granted: [] }, settingsBounds: bounds, limits, sandbox, planning: false };
}

/** A type says what an agent is told and offered. To its authority it can only add a bound. */
export function profileOf(
  type: AgentType,
  { authority, settingsBounds, limits, sandbox, planning }: Inherited,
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
  };
}

/** A model that is asked for must exist. One that a type pins falls back, and `note` says so. */
export async function chooseModel(
  lookup: ConfigLookup,
  settings: Settings,
  { asked, pinned, fallback }: { asked?: string; pinned?: string; fallback: string },
): Promise<{ model: Model; note?: string }> {
  const source = { ...settings, env: lookup.env };
  if (asked && asked !== "inherit") {
    const near = asked.includes("/") ? undefined : await findModel(asked, fallback, source);
    return { model: near ?? (await resolveModel(asked, source)) };
  }
  const found = pinned && (await findModel(pinned, fallback, source));
  if (found) return { model: found };
  const model = await resolveModel(fallback, source);
  return { model, note: pinned && `Its type pins the model ${pinned}, which is not set up, so it uses ${model.name}.` };
}
