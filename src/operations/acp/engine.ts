import type { Place } from "../../config/place.ts";
import type { Settings } from "../../config/settings.ts";
import type { AgentType } from "../../config/types.ts";
import type { Agent } from "../../store/agents.ts";
import type { Tables } from "../../store/tables.ts";

interface Wish {
  parent: Agent;
  type: AgentType;
  model: string | undefined;
  place: Place;
  settings: Settings;
}

interface Choice {
  type: AgentType;
  engine: "native" | "acp";
  model: { asked?: string; pinned?: string; fallback: string };
}

/** Which engine runs a new child, and the models that it could use. */
export function chooseEngine(_tables: Tables, { parent, type, model }: Wish): Choice {
  return {
    type,
    engine: type.acp ? "acp" : "native",
    model: { asked: model, pinned: type.model, fallback: parent.model },
  };
}
