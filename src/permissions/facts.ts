// All that a judgement needs to know of the host, asked for in one call. The deciding itself is synchronous.
import { resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside } from "../base/files.ts";
import type { Action } from "../base/profile.ts";
import { expandHome } from "../config/lookup.ts";
import { userSkillFolders } from "../config/skills.ts";
import type { ResolvedPath, ResolvedPaths } from "../host/files.ts";
import type { PermissionContext, Scope } from "./access.ts";
import { PathRules, patternStarts } from "./path-rules.ts";
import { credentialPaths, privateFiles, toolchainCache } from "./paths.ts";
import { Rules } from "./rules.ts";

const NOTHING: ResolvedPaths = { paths: [], landmarks: [], secrets: [] };

/** A file that a call names. */
export interface Target extends ResolvedPath {
  /** The name that it was given by, made normal. */
  given: string;
  /** If that name lies in one of the user's skills: where that skill's folder really is. */
  skill?: string;
}

export interface PathFacts {
  scope: Scope;
  env: Env;
  rules: Rules;
  /** They follow no link but the user's home. */
  pathRules: PathRules;
  /** Present if a deny or an ask names another link. An agent may have made that, so these only count against a call. */
  linkedRules?: PathRules;
  /** The user's logins: by their usual names, and where they really are. */
  credentials: { named: string[]; real: string[] };
  /** Where Coppice's private files and the toolchain cache really are. */
  privateFiles: string[];
  toolchainCache: string;
  /** Only for the paths that the facts were gathered for. */
  targetOf(path: string): Target;
}

export async function gatherFacts(
  paths: string[],
  context: PermissionContext,
  { isForCommand = false } = {},
): Promise<PathFacts> {
  const { host, authority, scope, env } = context;
  const rules = new Rules(authority);
  const starts = patternStarts(rules, context);
  const skillFolders = userSkillFolders(scope.home, env);
  const skills = paths.flatMap((path) => skillAround(resolve(path), skillFolders) ?? []);
  const asked = [...new Set([...paths, ...starts, ...skills])];
  const credentials = credentialPaths(env);
  const request = { paths: asked, landmarks: [toolchainCache(env), ...privateFiles(scope)], secrets: credentials };
  // Many commands name no file, and need no word with the host.
  const answer = asked.length > 0 ? await host.resolvePaths({ ...request, isForCommand }) : NOTHING;

  const found = new Map(asked.map((path, index) => [path, answer.paths[index]]));
  const resolved = (path: string) => {
    const known = found.get(path);
    if (!known) throw new Error(`The host has not said where ${path} leads.`);
    return known;
  };
  const [cache = toolchainCache(env), ...realPrivateFiles] = answer.landmarks;
  const links = starts.map((path) => ({ path, real: resolved(path).real })).filter(({ path, real }) => path !== real);
  const homeLinks = links.filter(({ path }) => path === expandHome("~", env));
  return {
    scope,
    env,
    rules,
    pathRules: new PathRules(rules, context, homeLinks),
    linkedRules: links.length > homeLinks.length ? new PathRules(rules, context, links) : undefined,
    credentials: { named: credentials, real: answer.secrets },
    privateFiles: realPrivateFiles,
    toolchainCache: cache,
    targetOf(path) {
      const given = resolve(path);
      const skill = skillAround(given, skillFolders);
      return { ...resolved(path), given, skill: skill && resolved(skill).real };
    },
  };
}

/** What the rules say of editing the workspace's files in general. */
export function editingAction({ scope, pathRules, linkedRules }: PathFacts): Action {
  const actions = [pathRules, linkedRules].map((each) => each?.actionFor("edit", `${scope.root}/`));
  if (actions.includes("deny")) return "deny";
  return actions.includes("ask") ? "ask" : "allow";
}

/** The folder of the skill that holds `path`, if it lies in one of these folders of skills. */
export function skillAround(path: string, skillFolders: string[]): string | undefined {
  const folder = skillFolders.find((each) => isInside(path, each));
  return folder && folder + path.slice(folder.length).split("/", 2).join("/");
}
