import { join } from "node:path";
import type { Authority, Rule } from "../base/profile.ts";
import { foldName, oneLine } from "../base/text.ts";
import { LOCAL_HOST } from "../config/hosts.ts";
import { AGENT_TOOLS } from "../config/rules.ts";
import { userSkillFolders } from "../config/skills.ts";
import type { SandboxStatus } from "../host/commands.ts";
import type { Access, PermissionContext } from "./access.ts";
import { commandObjections } from "./commands.ts";
import { gatherFacts, type PathFacts, skillAround } from "./facts.ts";
import { fileObjections } from "./files.ts";
import { namedFiles } from "./named-files.ts";
import { governsAgentTool, matches, type Objection, type Rules } from "./rules.ts";
import { parseShell } from "./shell.ts";

export { deniesAgentTool, deniesAll } from "./rules.ts";

const REASON_CHARS_MAX = 500;
/** Their subjects are names, which are looked up without regard to case or separators. */
const NAMING_TOOLS = ["agent", "skill", "workflow", "host"];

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
      /** A rule asks, and not only a default. */
      isByRule: boolean;
    };

/** An access, before the host has been asked about the paths that its judgement turns on. */
interface Inquiry {
  paths: string[];
  objections(facts: PathFacts): Objection[];
}

/** Judges all that one call wants to do. The strictest answer stands for the whole. */
export async function judge(accesses: Access[], context: PermissionContext): Promise<Judgement> {
  const isCommand = ({ kind }: Access) => kind === "command";
  const sandbox = accesses.some(isCommand) && context.scope.sandbox ? await context.host.sandboxStatus() : undefined;
  const inquiries = accesses.map((access) => inquiryOf(access, context, sandbox));
  const paths = inquiries.flatMap((inquiry) => inquiry.paths);
  const facts = await gatherFacts(paths, context, { isForCommand: accesses.every(isCommand) });
  const objections = inquiries
    .flatMap((inquiry) => inquiry.objections(facts))
    .filter((objection) => !facts.rules.isGranted(objection));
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
    isByRule: objections.some(({ rule }) => rule),
  };
}

/**
 * Tells which files a search that was allowed in `folder` may show. They are named relative to it, and were listed
 * without following links, so only the folder's own path needs resolving.
 */
export async function readableIn(folder: string, context: PermissionContext): Promise<(name: string) => boolean> {
  const relatives = context.scope.relatives();
  const scope = { ...context.scope, relatives: () => relatives };
  const facts = await gatherFacts([folder], { ...context, scope });
  const top = facts.targetOf(folder);
  const [givenTop, realTop] = [join(top.given, "/"), join(top.real, "/")];
  const skillFolders = userSkillFolders(scope.home, context.env);
  const withholds = (objection: Objection) =>
    (objection.tool === "read" || objection.action === "deny") && !facts.rules.isGranted(objection);
  return (name) => {
    const [given, real] = [givenTop + name, realTop + name];
    const around = skillAround(given, skillFolders);
    const skill = around?.startsWith(givenTop) ? realTop + around.slice(givenTop.length) : top.skill;
    return !fileObjections("read", { given, real, exists: true, skill }, facts).some(withholds);
  };
}

function inquiryOf(access: Access, context: PermissionContext, sandbox: SandboxStatus | undefined): Inquiry {
  switch (access.kind) {
    case "read":
    case "edit":
      return {
        paths: [access.path],
        objections: (facts) => fileObjections(access.kind, facts.targetOf(access.path), facts),
      };
    case "command": {
      const hasSandbox = sandbox?.available ?? false;
      const network = access.network || sandbox?.hasNetwork;
      const script = parseShell(access.command);
      const scope = { ...context.scope, isMounted: context.scope.isMounted && hasSandbox && !access.unsandboxed };
      const files = script.isTooDeep ? [] : namedFiles(script, { ...context, scope });
      return {
        paths: files.map(({ path }) => path),
        objections: (facts) => commandObjections({ ...access, network, script, files, hasSandbox }, facts),
      };
    }
    case "use":
      return { paths: [], objections: ({ rules }) => toolObjections(access.tool, access.subject, rules) };
  }
}

function toolObjections(tool: string, subject: string, rules: Rules): Objection[] {
  // Only an agent on another host is judged for this one, where its child would see more than it does.
  const entersUsersMachine = tool === "host" && subject === LOCAL_HOST;
  const fallback = tool === "webfetch" || tool.startsWith("mcp__") || entersUsersMachine ? "ask" : "allow";
  const matchesSubject = ({ pattern }: Rule) =>
    matches(pattern, subject) || (NAMING_TOOLS.includes(tool) && foldName(pattern) === foldName(subject));
  const applies = AGENT_TOOLS.includes(tool) ? governsAgentTool : matchesSubject;
  return rules.objections(
    { tool, fallback, applies },
    { what: describeUse(tool, subject), grant: { tool, pattern: subject } },
  );
}

function describeUse(tool: string, subject: string): string {
  if (tool === "host")
    return `start a child on ${subject === LOCAL_HOST ? "the user's own machine" : `the host ${subject}`}`;
  return subject === "*" ? `use ${tool}` : `use ${tool} with ${subject}`;
}
