import { BUILT_IN } from "../../config/built-in-types.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import type { Settings } from "../../config/settings.ts";
import type { AgentType } from "../../config/types.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables } from "../../core/store/tables.ts";
import { defaultModel } from "../../models/resolve.ts";

interface Wish {
  parent: Agent;
  type: AgentType;
  model: string | undefined;
  lookup: ConfigLookup;
  settings: Settings;
}

interface Choice {
  type: AgentType;
  engine: "native" | "acp";
  model: { asked?: string; pinned?: string; fallback: string };
}

/** Which engine runs a new child, and the models that it could use. An empty model leaves the choice to a worker. */
export async function chooseEngine(tables: Tables, { parent, type, model, lookup, settings }: Wish): Promise<Choice> {
  const asked = model === "inherit" ? undefined : model;
  const lineage = tables.agents.lineage(parent);
  const host = lineage.at(-1)?.model === "" ? tables.guests.of(parent.rootId) : undefined;
  if (host?.hostCommand && (!type.acp || (type.name === "opencode" && type.source === BUILT_IN))) {
    // What a type pins is a name of Coppice's, which OpenCode may not know.
    const onHost = { ...type, acp: { command: host.hostCommand, args: ["acp"] } };
    return { type: onHost, engine: "acp", model: { asked, fallback: host.hostModel ?? "" } };
  }
  const pinned = type.model;
  if (type.acp) {
    const isAlike = Bun.deepEquals(tables.profiles.get(parent.profile).acp, type.acp);
    return { type, engine: "acp", model: { asked, pinned, fallback: isAlike ? parent.model : "" } };
  }
  // A worker's model has a name of its maker's, and so may a workflow that a worker started.
  const native = lineage.find(({ engine, parentId }) => engine === "native" || (engine !== "acp" && !parentId));
  const fallback = native?.model || settings.model || asked || (await defaultModel({ ...settings, env: lookup.env }));
  return { type, engine: "native", model: { asked: model, pinned, fallback } };
}
