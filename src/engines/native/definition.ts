import type { EngineDefinition, EngineRequest } from "../../core/agents/engines.ts";
import { chooseModel } from "../../core/agents/model.ts";
import type { Agent } from "../../core/store/agents.ts";
import { preload } from "../../models/models.ts";
import { defaultModel } from "../../models/resolve.ts";

export const NATIVE: EngineDefinition = {
  name: "native",
  traits: {
    supervised: true,
    converses: true,
    keepsHistory: true,
    sandboxed: true,
    queuesChildren: false,
    foreignModel: false,
  },
  accepts: () => true,
  async assign(request) {
    const { above, type, model: asked, settings } = request;
    const fallback = await inheritedModel(request);
    const { model, note } = await chooseModel(settings, { asked, pinned: type.model, fallback });
    // Its wire format loads while the root is being stored.
    if (above.length === 0) preload(model);
    return { model: model.name, priced: model.priced, note };
  },
};

/** The model of the nearest agent above whose model is Coppice's. Between, another program's name may be handed down. */
async function inheritedModel({ read, above, model, settings }: EngineRequest): Promise<string> {
  const isOurs = (agent: Agent) => {
    const { keepsHistory, foreignModel } = read.traitsOf(agent);
    return keepsHistory || (agent.parentId === null && !foreignModel);
  };
  return above.find(isOurs)?.model || settings.model || model || defaultModel(settings);
}
