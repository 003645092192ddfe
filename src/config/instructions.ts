// AGENTS.md, CLAUDE.md and their like: which files apply to an agent from its start, and which once it touches a file.

import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { ifReachable, isInside, targetAt } from "../base/files.ts";
import { MANAGED_FOLDER } from "./claude-settings.ts";
import { findFiles } from "./files.ts";
import { textOf } from "./frontmatter.ts";
import { InstructionFiles, type Owner, ownerOf, type Section, USER } from "./instruction-files.ts";
import { loadJson } from "./json.ts";
import {
  type ConfigLookup,
  expandHome,
  foldersUp,
  openCodeFilesIn,
  projectOf,
  userOpenCodeFiles,
  userPaths,
} from "./lookup.ts";
import { maskUrl } from "./mask.ts";
import { loadMarkdown } from "./prompt-file.ts";
import { type SetupItem, unused, used } from "./setup-item.ts";

const CHARS_MAX = 200_000;
/** Each may be a glob that searches the whole project. */
const LISTED_MAX = 100;

interface WorkFolders {
  root: string;
  directory: string;
}

/** A file in `.claude/rules` whose header limits it to some paths. */
interface PathRule {
  owner: Owner;
  source: string;
  /** Where its globs begin. */
  base: string;
  globs: string[];
}

/** The instructions for one workspace. */
export class Instructions {
  private readonly files: InstructionFiles;
  private readonly project: Owner;
  private readonly visited = new Set<string>();
  private readonly pathRules: PathRule[] = [];
  /** Those that apply from the start, farthest first, each with as much of it as fits. */
  private readonly initial: (Section & { kept: string })[];

  constructor(
    private readonly lookup: ConfigLookup,
    private readonly place: WorkFolders,
  ) {
    this.files = new InstructionFiles(lookup);
    this.project = ownerOf(place.root, lookup);
    this.addUser();
    this.addAboveProject();
    for (const folder of foldersUp(place.directory, place.root).reverse()) {
      this.addFolder(this.project, folder);
      for (const settings of openCodeFilesIn(folder)) this.addListed(settings, this.project, folder);
    }
    this.initial = fit(this.files.sections);
  }

  /** For the system prompt. No absolute path is in it. */
  text(): string {
    const cut = "\n[Cut short. Read the file for the rest.]";
    return this.initial
      .map(({ name, text, kept }) => renderSection({ name, text: kept === text ? text : kept + cut }))
      .join("\n\n");
  }

  /** What applies to a file of the workspace, and has not been given before. */
  touch(path: string): Section[] {
    const { root } = this.place;
    if (!isInside(path, root) || path === root) return [];
    const known = this.files.sections.length;
    for (const folder of foldersUp(dirname(path), root).reverse()) {
      // A dependency's instructions are for its own authors.
      if (/(^|\/)(node_modules|\.coppice)(\/|$)/.test(relative(root, folder))) break;
      this.addFolder(this.project, folder);
    }
    for (const { owner, source, base, globs } of this.pathRules) {
      const applies = isInside(path, base) && globs.some((glob) => new Bun.Glob(glob).match(relative(base, path)));
      if (applies) this.files.add(owner, source, { isRule: true });
    }
    return this.files.sections.slice(known);
  }

  /** The files that are left out or cut. */
  losses(): SetupItem[] {
    const limit = `instructions may have ${CHARS_MAX} characters in all`;
    const cut = this.initial.filter(({ text, kept }) => kept !== text);
    return [
      ...this.files.leftOut,
      ...cut.map((each) => unused(each, `it is cut after ${each.kept.length} characters, since ${limit}`)),
    ];
  }

  items(): SetupItem[] {
    return [
      ...this.initial.filter(({ text, kept }) => kept === text).map((section) => used(section)),
      ...this.pathRules.map(({ owner, source }) => used({ name: owner.label(source), source })),
      ...this.losses(),
    ];
  }

  private addUser(): void {
    const { env, home } = this.lookup;
    const paths = [
      join(MANAGED_FOLDER, "CLAUDE.md"),
      join(home, "AGENTS.md"),
      ...userPaths(env, "claude", "CLAUDE.md"),
      ...userPaths(env, "opencode", "AGENTS.md"),
      ...userPaths(env, "codex", "").map(agentsFileIn),
    ];
    for (const path of paths) this.files.add(USER, path);
    for (const folder of userPaths(env, "claude", "rules")) this.addRules(USER, folder, this.place.root);
    for (const settings of userOpenCodeFiles(env)) this.addListed(settings, USER, this.place.root);
  }

  /** Not where anyone may write, as in /tmp. */
  private addAboveProject(): void {
    const project = projectOf(this.lookup.folder);
    for (const folder of foldersUp(project, "/").slice(1).reverse()) {
      const isShared = ((targetAt(folder)?.mode ?? 0) & 0o002) !== 0;
      if (!isShared) this.addFolder(ownerOf(folder, this.lookup, project), folder);
    }
  }

  private addFolder(owner: Owner, folder: string): void {
    if (this.visited.has(folder)) return;
    this.visited.add(folder);
    this.files.add(owner, agentsFileIn(folder));
    for (const name of ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]) this.files.add(owner, join(folder, name));
    const rules = join(folder, ".claude/rules");
    if (!userPaths(this.lookup.env, "claude", "rules").includes(rules)) this.addRules(owner, rules, folder);
  }

  private addRules(owner: Owner, folder: string, base: string): void {
    for (const source of findFiles(folder, /\.md$/i)) {
      const given = [loadMarkdown(source)?.fields?.paths].flat().map(textOf);
      // A comma separates globs, unless it is inside braces.
      const globs = given
        .flatMap((line) => line.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
        .map((glob) => glob.trim().replace(/^\.?\//, ""));
      if (globs.length === 0) this.files.add(owner, source, { isRule: true });
      else this.pathRules.push({ owner, source, base, globs: globs.flatMap(withAllBelow) });
    }
  }

  /** OpenCode's `instructions`. A relative entry names files of the project, whoever lists it. */
  private addListed(source: string, lister: Owner, base: string): void {
    const entries = [loadJson(source)?.fields.instructions].flat().map(textOf).filter(Boolean);
    if (entries.length > LISTED_MAX) {
      this.files.leftOut.push(
        unused({ name: "instructions", source }, `only its first ${LISTED_MAX} entries are read`),
      );
    }
    for (const entry of entries.slice(0, LISTED_MAX)) {
      if (/^https?:\/\//i.test(entry)) {
        this.files.leftOut.push(
          unused({ name: maskUrl(entry), source }, "instructions are never fetched; save them in a file"),
        );
        continue;
      }
      const pattern = expandHome(entry, this.lookup.env);
      const owner = isAbsolute(pattern) ? lister : this.project;
      for (const path of pathsMatching(resolve(base, pattern), owner === USER ? "/" : this.place.root))
        this.files.add(owner, path);
    }
  }
}

function agentsFileIn(folder: string): string {
  const override = join(folder, "AGENTS.override.md");
  return targetAt(override) ? override : join(folder, "AGENTS.md");
}

/** A glob that names a folder covers all below it. */
function withAllBelow(glob: string): string[] {
  const bare = glob.replace(/\/$/, "");
  return [bare, `${bare}/**`];
}

/** A glob is followed only below `top`, so that a project cannot have the whole disk searched. */
function pathsMatching(pattern: string, top: string): string[] {
  const start = top === "/" ? "" : top;
  const [, below, glob] = /^(.*?)\/([^/]*[*?{[].*)$/.exec(pattern.slice(start.length)) ?? [];
  if (!glob || !isInside(pattern, top)) return [pattern];
  const found = ifReachable(() => [...new Bun.Glob(glob).scanSync({ cwd: `${start}${below}/`, absolute: true })]) ?? [];
  return found.filter((path) => !path.slice(start.length).includes("/node_modules/")).sort();
}

/** The nearest instructions come last, and are the last to be cut. */
function fit(sections: Section[]): (Section & { kept: string })[] {
  let room = CHARS_MAX;
  const fitted = sections.toReversed().map((section) => {
    const kept = section.text.length <= room ? section.text : section.text.slice(0, room).toWellFormed();
    room -= kept.length;
    return { ...section, kept };
  });
  return fitted.reverse();
}

export function renderSection({ name, text }: Pick<Section, "name" | "text">): string {
  return `Instructions from ${name}:\n\n${text}`;
}
