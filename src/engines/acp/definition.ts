import { BUILT_IN } from "../../config/built-in-types.ts";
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
    } = request;
    const asked = model === "inherit" ? undefined : model;
    const lent = lentProgram(request);
    // What a type pins is a name of Coppice's, which that program may not know.
    if (lent) return { program: lent.program, model: asked ?? lent.model };
    const isAlike = parent && Bun.deepEquals(read.profiles.get(parent.profile).acp, type.acp);
    return { program: type.acp, model: asked ?? type.model ?? (isAlike ? parent.model : "") };
  },
};
