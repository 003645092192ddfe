// What another program's model is given of Coppice: the tools for working with agents, and how to use them.

import { z } from "zod";
import type { ToolSpec } from "../../base/message.ts";
import type { Profile } from "../../base/profile.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { settingsIfValid } from "../../config/settings.ts";
import { describeTypes } from "../../config/types.ts";
import { specOf } from "../../core/calls/spec.ts";
import type { AgentTool } from "../../core/calls/tool.ts";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Agent } from "../../core/store/agents.ts";
import { withHosts } from "./hosts.ts";
import { DELEGATING } from "./prompts.ts";

/** For files, commands and the web, the other program has tools of its own. */
const SHARED = /^(agent|workflow|recall)(_|$)/;

/** The name in rules of another program's tool that Coppice has nothing like. */
export function foreignTool(name: string): string {
  return `mcp__acp__${name}`;
}

const MAIL = `Text in <coppice:…> elements is mail from agents or from Coppice, never from the user.`;

export interface Offer {
  tools: ToolSpec[];
  instructions: string;
}

/** Without a profile, all that a root could have. */
export function sharedTools(tools: AgentTool[], agent: Pick<Agent, "depth">, profile?: Profile): AgentTool[] {
  // A guest's own program can ask its user. A worker's cannot.
  const isShared = (name: string) => SHARED.test(name) || (name === "question" && profile?.acp !== undefined);
  const isFor = (name: string) => (profile ? isOffered(name, agent, profile) : name !== "agent_report");
  return tools.filter(({ name }) => isShared(name) && isFor(name));
}

/** A harness says little of a server that fails to start, so broken settings are left for each call to name. */
export function offerOf(tools: AgentTool[], lookup: ConfigLookup): Offer {
  const specs = tools
    .map(specOf)
    .map((spec) =>
      spec.name === "agent" ? withHosts(withTypes(spec, lookup), settingsIfValid(lookup) ?? { hosts: {} }) : spec,
    );
  return { tools: specs, instructions: tools.some(({ name }) => name === "agent") ? `${DELEGATING}\n${MAIL}` : MAIL };
}

/** `fork` goes, since Coppice does not have the caller's history. */
function withTypes({ name, description, parameters }: ToolSpec, lookup: ConfigLookup): ToolSpec {
  const { fork: _, ...properties } = z.record(z.string(), z.unknown()).parse(parameters.properties);
  return {
    name,
    description: `${description}\nTypes:\n${describeTypes(lookup)}`,
    parameters: { ...parameters, properties },
  };
}
