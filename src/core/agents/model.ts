import { loadSettings, type Settings } from "../../config/settings.ts";
import type { Model } from "../../models/model.ts";
import { findModel, resolveModel } from "../../models/resolve.ts";
import type { AgentCaller, Context, User } from "../operations/operation.ts";
import type { Agent } from "../store/agents.ts";

/** A model that is asked for must exist. One that a type pins falls back, and `note` says so. */
export async function chooseModel(
  settings: Settings,
  { asked, pinned, fallback }: { asked?: string; pinned?: string; fallback: string },
): Promise<{ model: Model; note?: string }> {
  if (asked && asked !== "inherit") {
    const near = asked.includes("/") ? undefined : await findModel(asked, fallback, settings);
    return { model: near ?? (await resolveModel(asked, settings)) };
  }
  const found = pinned && (await findModel(pinned, fallback, settings));
  if (found) return { model: found };
  const model = await resolveModel(fallback, settings);
  return { model, note: pinned && `Its type pins the model ${pinned}, which is not set up, so it uses ${model.name}.` };
}

/** The model that `agent` has, or one that is `asked` in its place. A user may bring a key that its tree lacks. */
export async function modelForAgent(
  { caller, environments }: Context<User | AgentCaller, "environments">,
  agent: Agent,
  asked?: string,
): Promise<Model> {
  const lookup = environments.lookupOf(agent.rootId);
  const env = caller.kind === "user" ? { ...caller.env, ...lookup.env } : lookup.env;
  return (await chooseModel({ ...loadSettings(lookup), env }, { asked, fallback: agent.model })).model;
}
