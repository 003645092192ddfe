import type { ToolSpec } from "../../base/message.ts";
import { Instructions } from "../../config/instructions.ts";
import { describeSkills } from "../../config/skills.ts";
import { describeTypes } from "../../config/types.ts";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Prefix } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import type { McpServers } from "../../tools/mcp/servers.ts";
import { BASE, CHILD, DELEGATING } from "../shared/prompts.ts";

/** OpenAI's models since GPT-4.1, under any provider's prefix. */
const TRAINED_ON_PATCHES = /(^|[/.])(gpt-(4\.1|[5-9]|oss)|o[34](-|$))|codex/i;

export function expectsPatches(model: string): boolean {
  return TRAINED_ON_PATCHES.test(model.slice(model.indexOf("/") + 1));
}

/** Reads instructions, types, skills and MCP tools as they are now. `problems` are the MCP servers that failed. */
export async function buildPrefix(
  run: Run,
  builtIn: ToolSpec[],
  mcp: McpServers,
): Promise<Prefix & { problems: string[] }> {
  const [agent, profile] = [run.agent(), run.profile()];
  const offered = ({ name }: { name: string }) => isOffered(name, agent, profile);
  const skills = offered({ name: "skill" }) ? describeSkills(run.lookup) : "";
  const instructions = new Instructions(run.lookup, agent.workspace).text();
  const wantsMcp = profile.tools.some((pattern) => pattern === "*" || pattern.startsWith("mcp"));
  const { specs, problems } = await mcp.list(wantsMcp ? run.settings.mcpServers : {}, run.callContext("prefix").env);
  const sections = [
    BASE,
    offered({ name: "agent" }) && `${DELEGATING}\nTypes:\n${describeTypes(run.lookup)}`,
    agent.parentId !== null && CHILD,
    profile.prompt && `# Your role\n${profile.prompt}`,
    skills && `# Skills\nLoad one with the skill tool when it fits the task.\n${skills}`,
    instructions && `# The user's instructions\n${instructions}`,
  ];
  // A model is told of the way to edit that it knows best, and may use either.
  const usesPatches = expectsPatches(agent.model) && offered({ name: "apply_patch" });
  const untold = [usesPatches ? "edit" : "apply_patch", skills.length === 0 && "skill"];
  const own = builtIn.filter((tool) => offered(tool) && !untold.includes(tool.name));
  return {
    system: sections.filter(Boolean).join("\n\n"),
    tools: [...own, ...specs.filter(offered)],
    problems,
  };
}
