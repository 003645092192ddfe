import { z } from "zod";
import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import type { ToolSpec } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { byName } from "../../config/catalogue.ts";
import { isFields } from "../../config/json.ts";
import { redact } from "../../config/mask.ts";
import type { McpServer } from "../../config/settings.ts";
import type { Tool } from "../../core/calls/tool.ts";
import { serversByPrefix, toolsByName } from "./names.ts";
import { outputOf } from "./output.ts";
import { SharedServer } from "./shared.ts";

const DESCRIPTION_CHARS_MAX = 4000;

/** The user's MCP servers, for all agents of a daemon. */
export class McpServers {
  private readonly shared = new Map<string, SharedServer>();
  private closed = false;

  constructor(
    private readonly home: string,
    private readonly clock: Clock,
  ) {}

  /** The tools of all servers, sorted. A server that fails is a problem, and does not keep the others out. */
  async list(servers: Record<string, McpServer>, env: Env): Promise<{ specs: ToolSpec[]; problems: string[] }> {
    const specs: ToolSpec[] = [];
    const problems: string[] = [];
    const listings = namedServers(servers).map(async (server) => {
      try {
        specs.push(...(await this.specsOf(server, env)));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        problems.push(aboutServer(server, error).message);
      }
    });
    await Promise.all(listings);
    return { specs: specs.sort(byName), problems: problems.sort() };
  }

  /** The tool for a name that `list` gave, now or before a restart. It connects only when it runs. */
  tool(name: string, servers: Record<string, McpServer>, env: Env): Tool | undefined {
    const server = namedServers(servers).find(({ prefix }) => name.startsWith(prefix));
    if (!server) return undefined;
    const tool: Tool<Record<string, unknown>> = {
      name,
      description: `A tool of the MCP server ${server.name}.`,
      // The server checks the input against its own schema.
      input: z.record(z.string(), z.unknown()),
      // A server's hints that a tool only reads are claims.
      repeatable: false,
      writes: () => true,
      access: () => [{ kind: "use", tool: name, subject: "*" }],
      preview: (input) => JSON.stringify(input, null, 2),
      run: async (input, { signal }) => {
        const pick = (tools: string[]) => toolsByName(server.prefix, tools).get(name);
        try {
          return await outputOf(await this.share(server.definition, env).call(pick, input, signal));
        } catch (error) {
          throw error instanceof Refusal ? aboutServer(server, error) : error;
        }
      },
    };
    return tool;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.shared.values()].map((server) => server.close()));
  }

  private async specsOf({ name, prefix, definition }: NamedServer, env: Env): Promise<ToolSpec[]> {
    const tools = new Map((await this.share(definition, env).tools()).map((tool) => [tool.name, tool]));
    return [...toolsByName(prefix, [...tools.keys()])].map(([shownName, ownName]) => {
      const { description, inputSchema } = tools.get(ownName) ?? {};
      return {
        name: shownName,
        description: (description || `${ownName} of ${name}`).slice(0, DESCRIPTION_CHARS_MAX).toWellFormed(),
        // Some providers refuse an object schema without `properties`.
        parameters: JSON.parse(canonical({ properties: {}, ...inputSchema, $schema: undefined })),
      };
    });
  }

  private share(definition: McpServer, env: Env): SharedServer {
    if (this.closed) throw new Refusal("mcp_closed", "was not started, because Coppice is shutting down.");
    // A program inherits its tree's environment, so a tree with other credentials must not get the same process.
    const launch = definition.kind === "stdio" ? { ...definition, env: { ...env, ...definition.env } } : definition;
    const key = canonical(launch);
    const known = this.shared.get(key);
    if (known && !known.isClosing) return known;
    const server: SharedServer = new SharedServer(launch, this.home, this.clock, () => {
      if (this.shared.get(key) === server) this.shared.delete(key);
    });
    this.shared.set(key, server);
    return server;
  }
}

interface NamedServer {
  name: string;
  prefix: string;
  definition: McpServer;
}

function namedServers(servers: Record<string, McpServer>): NamedServer[] {
  return [...serversByPrefix(Object.keys(servers))].flatMap(([prefix, name]) => {
    const definition = servers[name];
    return definition ? [{ name, prefix, definition }] : [];
  });
}

/** A shared server has no one name, so its refusals begin with a verb. They may quote what the server was given. */
function aboutServer({ name, definition }: NamedServer, refusal: Refusal): Refusal {
  const given =
    definition.kind === "stdio"
      ? [...definition.args, ...Object.values(definition.env)]
      : [definition.url, ...Object.values(definition.headers)];
  return new Refusal(refusal.code, `The MCP server ${JSON.stringify(name)} ${redact(refusal.message, given)}`);
}

/** JSON with sorted keys. Some servers give theirs in another order at every start. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    isFields(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}
