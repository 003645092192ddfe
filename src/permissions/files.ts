// Who may read and edit which file.
import { relative } from "node:path";
import { isInside } from "../base/files.ts";
import type { Rule } from "../base/profile.ts";
import { isInSkillFolder } from "../config/skills.ts";
import type { Scope } from "./access.ts";
import type { PathFacts, Target } from "./facts.ts";
import { guardOf } from "./guards.ts";
import type { FileTool } from "./path-rules.ts";
import { isInWorkspace, worktreeAround } from "./paths.ts";
import { isBlanket, type Objection, type Wording } from "./rules.ts";
import { isEnvFile } from "./sensitive-files.ts";

/** One read or edit, with what every step of its judgement needs. */
interface FileUse {
  tool: FileTool;
  target: Target;
  /** It is in the agent's workspace or temporary folder. */
  isOwn: boolean;
  readsSkill: boolean;
  applies(rule: Rule): boolean;
  wording: Wording;
}

/** Everything that speaks against reading or editing a file. */
export function fileObjections(tool: FileTool, target: Target, facts: PathFacts): Objection[] {
  const { scope, pathRules } = facts;
  const { real } = target;
  const isOfWorkspace = isInWorkspace(real, scope);
  const isOwn = isOfWorkspace || isInside(real, scope.temp);
  const shown = isOfWorkspace ? real.slice(scope.root.length).replace(/^\//, "") || "." : real;
  const use: FileUse = {
    tool,
    target,
    isOwn,
    readsSkill: tool === "read" && !isOwn && isOfSkill(target, scope),
    applies: pathRules.matcherOf(real),
    wording: { what: `${tool} ${shown}`, grant: { tool, pattern: shown } },
  };
  return [byRules, byLinkName, byLinkedRules, byGuard, byLocation, byEditablePaths].flatMap((step) => step(use, facts));
}

function byRules({ tool, target, applies, wording }: FileUse, { rules, credentials }: PathFacts): Objection[] {
  const fallback = mayHoldSecrets(target, credentials) ? "ask" : "allow";
  return rules.objections({ tool, fallback, applies }, { ...wording, why: "it may hold secrets" });
}

function mayHoldSecrets({ real, given }: Target, credentials: PathFacts["credentials"]): boolean {
  if (isEnvFile(real) || credentials.real.some((one) => isInside(real, one))) return true;
  return given !== real && (isEnvFile(given) || credentials.named.some((one) => isInside(given, one)));
}

/** A link's own name can count against it, never for it. */
function byLinkName({ tool, target, wording }: FileUse, { rules, pathRules }: PathFacts): Objection[] {
  if (target.given === target.real) return [];
  return rules.objections({ tool, fallback: "allow", applies: pathRules.matcherOf(target.given) }, wording);
}

function byLinkedRules({ tool, target, isOwn, wording }: FileUse, { rules, linkedRules }: PathFacts): Objection[] {
  if (!linkedRules) return [];
  const applies = linkedRules.matcherOf(target.real);
  const objections = rules.objections({ tool, fallback: "allow", applies }, wording);
  if (isOwn) return objections;
  const outside = rules.objections({ tool: "external_directory", fallback: "allow", applies }, wording);
  return [...objections, ...outside.filter(({ rule }) => rule && !isBlanket(rule))];
}

function byGuard({ tool, target, readsSkill, applies, wording }: FileUse, facts: PathFacts): Objection[] {
  if (readsSkill && isInside(target.real, `${facts.scope.home}/skills`)) return [];
  const guard = guardOf(tool, target, facts);
  if (!guard) return [];
  const { action, why, name, personOnly } = guard;
  const spellsItOut = (rule: Rule) => facts.pathRules.patternsOf(rule).some((pattern) => pattern.includes(name));
  const overrides = (rule: Rule) => applies(rule) && (rule.action === "deny" || spellsItOut(rule));
  return facts.rules.objections({ tool, fallback: action, applies: overrides }, { ...wording, why, personOnly });
}

function byLocation({ tool, target, isOwn, readsSkill, applies, wording }: FileUse, facts: PathFacts): Objection[] {
  if (isOwn || readsSkill) return [];
  if (tool === "read" && isOpenForReading(target, facts)) return [];
  const outside = { tool: "external_directory", fallback: "ask", applies } as const;
  const objections = facts.rules.objections(outside, { ...wording, why: "it is outside the workspace" });
  const open = facts.scope.folders?.filter(
    ({ path, mayEdit }) => isInside(target.real, path) && (mayEdit || tool === "read"),
  );
  // The spawn answered for the folder as a whole, and not for a rule about some part of it.
  const isAnswered = ({ action, rule }: Objection) =>
    action === "ask" && open?.some(({ path }) => !rule || facts.pathRules.matcherOf(path)(rule));
  return objections.filter((objection) => !isAnswered(objection));
}

function byEditablePaths({ tool, target: { real }, wording }: FileUse, { scope }: PathFacts): Objection[] {
  const isBounded = tool === "edit" && isInside(real, scope.root) && !isInside(real, scope.temp);
  if (!isBounded || !scope.paths || scope.paths.some((allowed) => isInside(real, allowed))) return [];
  const allowed = scope.paths.map((one) => relative(scope.root, one)).join(", ");
  const reason = `${wording.what}: you may edit only these paths: ${allowed}`;
  return [{ action: "deny", tool, reason, grant: wording.grant }];
}

/** Relatives' workspaces, downloaded dependencies, and what the project lends to a worktree. */
function isOpenForReading({ real }: Target, { scope, toolchainCache }: PathFacts): boolean {
  const worktree = worktreeAround(real, scope);
  if (scope.lent?.some((path) => isInside(real, path))) return true;
  if (isInside(real, toolchainCache)) return true;
  return scope.relatives().some((top) => isInside(real, top) && worktreeAround(top, scope) === worktree);
}

/** A skill's instructions point to the files beside them. In the user's own folders, a skill may be a link. */
function isOfSkill({ real, skill }: Target, scope: Scope): boolean {
  const isInCheckout = isInside(real, scope.checkout) && !worktreeAround(real, scope);
  if (isInCheckout && isInSkillFolder(real.slice(scope.checkout.length))) return true;
  return skill !== undefined && isInside(real, skill);
}
