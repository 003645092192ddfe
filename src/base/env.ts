/** Environment variables. A tree runs in those of its client, so nothing below the fronts reads `process.env`. */
export type Env = Readonly<Record<string, string>>;

/**
 * The MCP servers that a client brings, as JSON by name. They may hold keys, and a tree's environment is how it gets
 * secrets that are never stored. The tree's programs do not get this variable.
 */
export const CLIENT_MCP_SERVERS = "COPPICE_MCP_SERVERS";
