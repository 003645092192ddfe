import { BUILT_IN, GENERAL } from "../../config/built-in-types.ts";
import { modelPinnedInOpenCode } from "../../config/type-sources.ts";
import type { EngineDefinition, EngineRequest } from "../../core/agents/engines.ts";

/** The program that the root lends to its children, if this one is to run on it. */
function lentProgram({ read, above, type }: EngineRequest) {
  const root = above.at(-1);
  const wantsAnother = type.acp && !(type.name === "opencode" && type.source === BUILT_IN);
  return root && !wantsAnother ? read.traitsOf(root).programForChildren?.(read, root) : undefined;
}

export const ACP: EngineDefinition = {
  name: "acp",
  traits: {
    supervised: true,
    converses: true,
    keepsHistory: false,
    sandboxed: false,
    queuesChildren: false,
    foreignModel: true,
  },
  accepts: (request) => request.type.acp !== undefined || lentProgram(request) !== undefined,
  assign(request) {
    const {
      read,
      above: [parent],
      type,
      model,
      lookup,
    } = request;
    const asked = model === "inherit" ? undefined : model;
    const lent = lentProgram(request);
    if (lent) {
      const pinned = asked ? undefined : (type.model ?? modelPinnedInOpenCode(lookup, type.name));
      // The conversation's own agent stands in for a type, where none was chosen.
      const system = type.name === GENERAL.name ? lent.program.system : undefined;
      const fallbackModel = pinned && lent.model;
      return { program: { ...lent.program, system, fallbackModel }, model: asked ?? pinned ?? lent.model };
    }
    const isAlike = parent && Bun.deepEquals(read.profiles.get(parent.profile).acp, type.acp);
    return { program: type.acp, model: asked ?? type.model ?? (isAlike ? parent.model : "") };
  },
};
