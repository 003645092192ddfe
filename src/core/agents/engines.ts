// The engines that a daemon has, and which of them runs a new agent.

import type { AcpCommand } from "../../base/profile.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import type { Settings } from "../../config/settings.ts";
import type { AgentType } from "../../config/type-file.ts";
import type { Agent } from "../store/agents.ts";
import type { EngineTraits, Tables } from "../store/tables.ts";

/** What a new agent is to be, before an engine has taken it on. */
export interface EngineRequest {
  read: Tables;
  /** From its parent up to the root. Empty for a root. */
  above: Agent[];
  type: AgentType;
  /** The model that was asked for. */
  model: string | undefined;
  lookup: ConfigLookup;
  settings: Settings;
}

export interface Assignment {
  /** Empty leaves the choice to another program. */
  model: string;
  /** False if Coppice will call the model, and knows no price for it. */
  priced?: boolean;
  /** For whoever started the agent. */
  note?: string;
  /** The program that runs it. */
  program?: AcpCommand;
}

/** An engine as the core knows it. It is loaded at every start, so what drives a run is kept apart from it. */
export interface EngineDefinition {
  name: string;
  traits: EngineTraits;
  /** Whether it runs a new agent for which no engine was named. */
  accepts?(request: EngineRequest): boolean;
  assign(request: EngineRequest, engines: Engines): Promise<Assignment> | Assignment;
}

export class Engines {
  /** The first that accepts an agent runs it. */
  constructor(private readonly definitions: EngineDefinition[]) {}

  readonly traitsOf = (name: string): EngineTraits => this.named(name).traits;

  async assign(request: EngineRequest, name?: string): Promise<Assignment & { engine: string }> {
    const definition = name ? this.named(name) : this.definitions.find((each) => each.accepts?.(request));
    if (!definition) throw new Error(`No engine accepts the type ${request.type.name}.`);
    return { ...(await definition.assign(request, this)), engine: definition.name };
  }

  private named(name: string): EngineDefinition {
    const definition = this.definitions.find((each) => each.name === name);
    if (!definition) throw new Error(`There is no engine ${name}.`);
    return definition;
  }
}
