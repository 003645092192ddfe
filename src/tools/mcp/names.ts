// Names that every provider accepts: at most 64 of A-Z, a-z, 0-9, _ and -. Rules and agent files use them too.
const NAME_CHARS_MAX = 64;
const SERVER_CHARS_MAX = 40;
const DIGEST_CHARS = 8;

/** Each server's name by its prefix, `mcp__server__`. No prefix begins another, so a tool's name tells its server. */
export function serversByPrefix(servers: string[]): Map<string, string> {
  const clean = (name: string) => validName(name).replace(/_+/g, "_").replace(/^_|_$/g, "");
  return uniqueNames(servers, SERVER_CHARS_MAX, clean, (name) => `mcp__${name}__`);
}

/** A server's own name for each of its tools, by the name that a model sees. */
export function toolsByName(prefix: string, tools: string[]): Map<string, string> {
  return uniqueNames(tools, NAME_CHARS_MAX - prefix.length, validName, (name) => prefix + name);
}

/** A schema's own name for each of its inputs, by the name that a model sees. Anthropic's rule is the strictest. */
export function keysByName(keys: string[]): Map<string, string> {
  return uniqueNames(keys, NAME_CHARS_MAX, (key) => key.replace(/[^\w.-]/g, "_"), String);
}

export function isMcpName(tool: string): boolean {
  return tool.startsWith("mcp__");
}

function validName(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** Where names are too long or clash once cleaned, a digest of the original sets them apart, whatever their order. */
function uniqueNames(
  originals: string[],
  charsMax: number,
  clean: (name: string) => string,
  whole: (name: string) => string,
): Map<string, string> {
  const names = new Map<string, string>();
  for (const [name, group] of Map.groupBy(new Set(originals), clean)) {
    for (const original of group) {
      const fits = name !== "" && name.length <= charsMax && (group.length === 1 || name === original);
      const digest = Bun.SHA256.hash(original, "hex").slice(0, DIGEST_CHARS);
      names.set(whole(fits ? name : `${name.slice(0, charsMax - DIGEST_CHARS - 1)}-${digest}`), original);
    }
  }
  return names;
}
