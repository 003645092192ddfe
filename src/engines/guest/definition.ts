import type { EngineDefinition } from "../../core/agents/engines.ts";
import { guestsIn } from "./tables.ts";

export const GUEST: EngineDefinition = {
  name: "guest",
  traits: {
    supervised: false,
    converses: false,
    keepsHistory: false,
    sandboxed: false,
    queuesChildren: false,
    foreignModel: false,
    programForChildren(tables, root) {
      const guest = root.model === "" ? guestsIn(tables).of(root.id) : undefined;
      if (!guest?.hostCommand) return undefined;
      const system = tables.profiles.get(root.profile).prompt || undefined;
      return { program: { command: guest.hostCommand, args: ["acp"], system }, model: guest.hostModel ?? "" };
    },
  },
  // It calls no model through Coppice. This is the one that its children get.
  assign: ({ model = "" }) => ({ model }),
};
