import { join } from "node:path";
import type { Authority, Rule } from "../base/profile.ts";
import { foldName, oneLine } from "../base/text.ts";
import type { Access, Standing } from "./access.ts";
import { commandObjections } from "./commands.ts";
import { fileObjections } from "./files.ts";
import { resolveLinks } from "./paths.ts";
import { matches, type Objection, object } from "./rules.ts";

export { deniesAll } from "./rules.ts";

const REASON_CHARS_MAX = 500;
/** Their subjects are names, which are looked up without regard to case or separators. */
const NAMING_TOOLS = ["agent", "skill", "workflow"];

type Judgement =
  | { action: "allow" }
  | { action: "deny"; reason: string }
  | {
      action: "ask";
      /** One line for a person. */
      reason: string;
      /** What "always" stores. Paths in the workspace are relative, so they serve in every worktree. */
      grants: Authority["granted"];
      /** `--auto` may not approve it. */
      personOnly: boolean;
    };

/** Judges all that one call wants to do. The strictest answer stands for the whole. */
export async function judge(accesses: Access[], { authority, scope, env }: Standing): Promise<Judgement> {
  const standing = { authority, scope, env };
  const objections = accesses
    .flatMap((access) => objectionsTo(access, standing))
    .filter((objection) => stands(objection, standing));
  const denial = objections.find(({ action }) => action === "deny");
  if (denial) {
    const reason = `Not allowed to ${oneLine(denial.reason, REASON_CHARS_MAX)}.`;
    return { action: "deny", reason: `${reason} Do not work around this. Go on without it, or say what you need.` };
  }
  if (objections.length === 0) return { action: "allow" };
  // The gravest come first, since the line may be cut.
  objections.sort((a, b) => Number(b.personOnly ?? false) - Number(a.personOnly ?? false));
  return {
    action: "ask",
    reason: oneLine([...new Set(objections.map(({ reason }) => reason))].join("; "), REASON_CHARS_MAX),
    grants: [...new Map(objections.map(({ grant }) => [`${grant.tool} ${grant.pattern}`, grant])).values()],
    personOnly: objections.some(({ personOnly }) => personOnly),
  };
}

/**
 * Tells which files a search that was allowed in `folder` may show. They are named relative to it, and were listed
 * without following links, so only the folder's own path needs resolving.
 */
export function readableIn(folder: string, { authority, scope, env }: Standing): (name: string) => boolean {
  const relatives = scope.relatives();
  const standing = { authority, scope: { ...scope, relatives: () => relatives }, env };
  const [given, real] = [join(folder, "/"), join(resolveLinks(folder), "/")];
  return (name) =>
    !fileObjections("read", given + name, standing, real + name).some(
      (objection) => stands(objection, standing) && (objection.tool === "read" || objection.action === "deny"),
    );
}

function objectionsTo(access: Access, standing: Standing): Objection[] {
  if (access.kind === "command") return commandObjections(access, standing);
  if (access.kind !== "use") return fileObjections(access.kind, access.path, standing);
  const { tool, subject } = access;
  const fallback = tool === "webfetch" || tool.startsWith("mcp__") ? "ask" : "allow";
  const applies = ({ pattern }: Rule) =>
    matches(pattern, subject) || (NAMING_TOOLS.includes(tool) && foldName(pattern) === foldName(subject));
  return object(
    standing.authority,
    { tool, fallback, applies },
    { what: subject === "*" ? `use ${tool}` : `use ${tool} with ${subject}`, grant: { tool, pattern: subject } },
  );
}

/** Grants are compared as text: a `*` in an approved command is no wildcard. */
function stands({ action, grant }: Objection, { authority }: Standing): boolean {
  return (
    action === "deny" ||
    !authority.granted.some(({ tool, pattern }) => tool === grant.tool && pattern === grant.pattern)
  );
}
