import { z } from "zod";
import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import type { ToolSpec } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import { Refusal } from "../../base/refusal.ts";
import { byName } from "../../config/catalogue.ts";
import { redact } from "../../config/mask.ts";
import { networkVariablesOf } from "../../config/network.ts";
import type { McpServer } from "../../config/settings.ts";
import type { Tool } from "../../core/calls/tool.ts";
import type { McpTool } from "./connection.ts";
import { forModel, forServer } from "./keys.ts";
import { serversByPrefix, toolsByName } from "./names.ts";
import { loadSignIn } from "./oauth.ts";
import { outputOf } from "./output.ts";
import { portableSchema } from "./schema.ts";
import { SharedServer } from "./shared.ts";

const DESCRIPTION_CHARS_MAX = 4000;

/** What one server offers. */
export interface Listing {
  name: string;
  /** How the names of its tools begin. */
  prefix: string;
  isUp: boolean;
  specs: ToolSpec[];
  instructions?: string;
  /** Why it is not up, or which of its tools are left out. */
  problems: string[];
}

/** The user's MCP servers, for all agents of a daemon. */
export class McpServers {
  private readonly shared = new Map<string, SharedServer>();
  private closed = false;

  constructor(
    private readonly home: string,
    private readonly clock: Clock,
  ) {}

  /** Sorted. A server that fails is a problem, and does not keep the others out. */
  async list(servers: Record<string, McpServer>, env: Env, { afresh = false } = {}): Promise<Listing[]> {
    const listings = namedServers(servers).map(async (server): Promise<Listing> => {
      const { name, prefix, definition } = server;
      try {
        const { tools, instructions } = await this.share(definition, env).offering(afresh);
        return { name, prefix, isUp: true, instructions: instructions && cut(instructions), ...specsOf(server, tools) };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return { name, prefix, isUp: false, specs: [], problems: [aboutServer(server, error, this.home).message] };
      }
    });
    return (await Promise.all(listings)).sort(byName);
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
        const pick = (tools: McpTool[]) => {
          const tool = shownNames(server, tools).get(name);
          return tool && { tool, input: Object(forServer(input, portableSchema(tool.inputSchema))) };
        };
        try {
          return await outputOf(await this.share(server.definition, env).call(pick, signal));
        } catch (error) {
          throw error instanceof Refusal ? aboutServer(server, error, this.home) : error;
        }
      },
    };
    return tool;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.shared.values()].map((server) => server.close()));
  }

  private share(definition: McpServer, env: Env): SharedServer {
    if (this.closed) throw new Refusal("mcp_closed", "was not started, because Coppice is shutting down.");
    // A program inherits its tree's environment, so a tree with other credentials must not get the same process.
    const launch =
      definition.kind === "stdio"
        ? { ...definition, env: { ...env, ...definition.env } }
        : { ...definition, env: networkVariablesOf(env) };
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

function shownNames({ prefix }: NamedServer, tools: McpTool[]): Map<string, McpTool> {
  const byOwnName = new Map(tools.map((tool) => [tool.name, tool]));
  const shown = [...toolsByName(prefix, [...byOwnName.keys()])].flatMap(([name, ownName]) => {
    const tool = byOwnName.get(ownName);
    return tool ? [[name, tool] as const] : [];
  });
  return new Map(shown);
}

function specsOf(server: NamedServer, tools: McpTool[]): Pick<Listing, "specs" | "problems"> {
  const specs: ToolSpec[] = [];
  const problems: string[] = [];
  for (const [name, tool] of shownNames(server, tools)) {
    try {
      const schema = portableSchema(JSON.parse(canonical(tool.inputSchema ?? {})));
      const description = cut(tool.description || `${tool.name} of ${server.name}`);
      specs.push({ name, description, parameters: { ...forModel(schema) } });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.push(`The tool ${name} is left out, because ${error.message}. Tell the authors of its server.`);
    }
  }
  return { specs: specs.sort(byName), problems };
}

function cut(text: string): string {
  return text.slice(0, DESCRIPTION_CHARS_MAX).toWellFormed();
}

/** A shared server has no one name, so its refusals begin with a verb. They may quote what the server was given. */
function aboutServer({ name, definition }: NamedServer, refusal: Refusal, home: string): Refusal {
  const given =
    definition.kind === "stdio"
      ? [...definition.args, ...Object.values(definition.env)]
      : [
          definition.url,
          ...Object.values(definition.headers),
          loadSignIn(home, definition.url)?.tokens?.access_token ?? [],
        ].flat();
  const next = refusal.code === "mcp_signed_out" ? ` Run \`coppice login --mcp ${name}\`.` : "";
  return new Refusal(refusal.code, `The MCP server ${JSON.stringify(name)} ${redact(refusal.message, given)}${next}`);
}

/** JSON with sorted keys. Some servers give theirs in another order at every start. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}
