import type { ToolSpec } from "../../base/message.ts";
import { Instructions } from "../../config/instructions.ts";
import { describeSkills } from "../../config/skills.ts";
import { describeTypes } from "../../config/types.ts";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Prefix } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import type { Listing } from "../../tools/mcp/servers.ts";
import { withHosts } from "../shared/hosts.ts";
import { BASE, CHILD, DELEGATING } from "../shared/prompts.ts";

/** OpenAI's models since GPT-4.1, under any provider's prefix. */
const TRAINED_ON_PATCHES = /(^|[/.])(gpt-(4\.1|[5-9]|oss)|o[34](-|$))|codex/i;

export function expectsPatches(model: string): boolean {
  return TRAINED_ON_PATCHES.test(model.slice(model.indexOf("/") + 1));
}

/** Reads instructions, types and skills as they are now. `servers` have only the tools that the agent is to get. */
export function buildPrefix(run: Run, own: ToolSpec[], servers: Listing[]): Prefix {
  const [agent, profile] = [run.agent(), run.profile()];
  const offered = (name: string) => isOffered(name, agent, profile);
  const skills = offered("skill") ? describeSkills(run.lookup) : "";
  const instructions = new Instructions(run.lookup, agent.workspace).text();
  const sections = [
    BASE,
    offered("agent") && `${DELEGATING}\nTypes:\n${describeTypes(run.lookup)}`,
    agent.parentId !== null && CHILD,
    profile.prompt && `# Your role\n${profile.prompt}`,
    skills && `# Skills\nLoad one with the skill tool when it fits the task.\n${skills}`,
    ...servers.map(describeServer),
    instructions && `# The user's instructions\n${instructions}`,
  ];
  // A model is told of the way to edit that it knows best, and may use either.
  const usesPatches = expectsPatches(agent.model) && offered("apply_patch");
  const untold = [usesPatches ? "edit" : "apply_patch", !skills && "skill"];
  const told = own
    .filter(({ name }) => offered(name) && !untold.includes(name))
    .map((spec) => withHosts(spec, run.settings));
  return { system: sections.filter(Boolean).join("\n\n"), tools: [...told, ...servers.flatMap(({ specs }) => specs)] };
}

/** Quoted, so that a server's words cannot pass for a section of the user's. */
function describeServer({ prefix, specs, instructions }: Listing): string {
  if (!instructions || specs.length === 0) return "";
  return `# The tools ${prefix}*\nTheir server, not the user, says:\n${instructions.trim().replace(/^/gm, "> ")}`;
}
