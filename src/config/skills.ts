import { basename, dirname, join } from "node:path";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { foldName, oneLine } from "../base/text.ts";
import { byName, catalogue } from "./catalogue.ts";
import { cachedByStat, findFiles, readText } from "./files.ts";
import { isOn, parseFrontmatter, textOf } from "./frontmatter.ts";
import { type ConfigLookup, projectFolders, userPaths } from "./lookup.ts";

interface Skill {
  name: string;
  description: string;
  /** Its SKILL.md. */
  path: string;
}

const CATALOGUE_CHARS_MAX = 2000;
const VENDORS = ["claude", "agents", "opencode", "codex"] as const;
const PROJECT_FOLDERS = ["coppice", ...VENDORS].map((tool) => `.${tool}/skills`);
const KEYS = "name description license compatibility metadata allowedtools disablemodelinvocation".split(" ");

/** A header is required, which also keeps a link from passing off some other file as a skill. */
const loadSkillFile = cachedByStat((path, stats) => parseFrontmatter(readText(path, stats).text, KEYS));

export function userSkillFolders(home: string, env: Env): string[] {
  return [join(home, "skills"), ...VENDORS.flatMap((vendor) => userPaths(env, vendor, "skills"))];
}

/** Whether a path in a project leads through one of its folders of skills. */
export function isInSkillFolder(path: string): boolean {
  return PROJECT_FOLDERS.some((folder) => path.includes(`/${folder}/`));
}

/** The skills that a model may use, by name. Of two with one name, the nearer wins. */
export function loadSkills(lookup: ConfigLookup): Skill[] {
  const folders = [
    ...projectFolders(lookup).flatMap((folder) => PROJECT_FOLDERS.map((name) => join(folder, name))),
    ...userSkillFolders(lookup.home, lookup.env),
  ];
  const skills = new Map<string, Skill | undefined>();
  for (const path of folders.flatMap((folder) => findFiles(folder, /\/skill\.md$/i, 2))) {
    const fields = loadSkillFile(path)?.fields;
    if (!fields) continue;
    const name = oneLine(textOf(fields.name) || basename(dirname(path)));
    const skill = isOn(fields.disablemodelinvocation)
      ? undefined
      : { name, description: textOf(fields.description), path };
    if (!skills.has(foldName(name))) skills.set(foldName(name), skill);
  }
  return [...skills.values()].filter((skill) => skill !== undefined).sort(byName);
}

export function describeSkills(skills: Skill[]): string {
  return catalogue(skills, CATALOGUE_CHARS_MAX, (count) => `${count} more exist.`);
}

/** The skill's instructions, and where to find the files that they mention. */
export function readSkill(skill: Skill): string {
  const file = loadSkillFile(skill.path);
  if (!file) throw new Refusal("unknown_skill", `${skill.path} is gone or has lost its header. Go on without it.`);
  return `Paths in this skill are relative to ${dirname(skill.path)}\n\n${file.body}`;
}
