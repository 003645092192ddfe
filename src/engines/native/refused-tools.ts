// What providers have said that they will not take of the MCP tools. One such tool would fail every request.
import type { ToolSpec } from "../../base/message.ts";
import { oneLine } from "../../base/text.ts";
import { isMcpName } from "../../tools/mcp/names.ts";

/** As Anthropic, OpenAI and Gemini point at a tool. */
const POSITION = /(?:function_declarations\[|\btools\[(?!0\]\.function_decl)|\btools\.)(\d+)/;
const NAME = /schema for function '([\w-]+)'/i;
/** As OpenAI, Groq and Gemini state the most tools that they take. */
const LIMIT = /'tools'.*(?:maximum length|maximum number of items is) (\d+)|at most (\d+) function declarations/i;

export class RefusedTools {
  private readonly causes = new Map<string, string>();
  private readonly limits = new Map<string, number>();

  /** Returns whether the error blames any MCP tool among those `sent`, which `sift` then leaves out. */
  learn(model: string, sent: ToolSpec[], error: string): boolean {
    const limit = Number(LIMIT.exec(error)?.slice(1).find(Boolean));
    if (limit < sent.length && limit !== this.limits.get(model)) {
      this.limits.set(model, limit);
      return true;
    }
    const name = NAME.exec(error)?.[1];
    const blamed = name ? sent.find((tool) => tool.name === name) : sent[Number(POSITION.exec(error)?.[1])];
    if (!blamed || !isMcpName(blamed.name)) return false;
    this.causes.set(keyOf(model, blamed), oneLine(error, 300));
    return true;
  }

  /** The MCP tools that can be sent beside `ownCount` of our own, and a problem for those that cannot. */
  sift(model: string, tools: ToolSpec[], ownCount: number): { specs: ToolSpec[]; problems: string[] } {
    const problems: string[] = [];
    const specs = tools.filter((tool) => {
      const cause = this.causes.get(keyOf(model, tool));
      if (cause) problems.push(`The tool ${tool.name} is left out, because ${model} refused it: ${cause}`);
      return !cause;
    });
    const limit = this.limits.get(model) ?? Infinity;
    const excess = specs.splice(Math.max(0, limit - ownCount)).map(({ name }) => name);
    if (excess.length > 0) {
      const next = "Turn off a server, or choose tools in an agent type.";
      problems.push(`${model} takes at most ${limit} tools. ${next} These are left out: ${excess.join(", ")}.`);
    }
    return { specs, problems };
  }
}

/** With its schema, so that a tool that its server has mended is tried again. */
function keyOf(model: string, tool: ToolSpec): string {
  return JSON.stringify([model, tool]);
}
