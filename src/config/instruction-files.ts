// Reading files of instructions, with their imports, each once.

import { realpathSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { isInside, targetAt } from "../base/files.ts";
import { loadText } from "./files.ts";
import { parseFrontmatter } from "./frontmatter.ts";
import { userSettingsPath } from "./layers.ts";
import { loginsPath } from "./logins.ts";
import { type ConfigLookup, expandHome } from "./lookup.ts";
import { type SetupItem, unused } from "./setup-item.ts";

const FILES_MAX = 500;
const IMPORT_DEPTH_MAX = 5;

/** Files that hold secrets, whoever points at them. */
const SECRET = /(^|\/)(\.env[^/]*|[^/]*\.env|\.git)(\/|$)/i;

export interface Section {
  /** What a model is told of where it comes from. Never an absolute path. */
  name: string;
  source: string;
  text: string;
}

/** How the files of one owner, such as the user or the project, are treated. */
export interface Owner {
  admits(realPath: string): boolean;
  label(path: string): string;
}

export const USER: Owner = {
  admits: (path) => !SECRET.test(basename(path)),
  label: (path) => `the user's ${basename(path)}`,
};

/** Whoever wrote the files below `top`, who can point at nothing outside it. Labels are relative to `from`. */
export function ownerOf(top: string, { home }: ConfigLookup, from = top): Owner {
  const holdsKeys = (realPath: string) =>
    [loginsPath(home), userSettingsPath(home)].some((path) => targetAt(path) && realpathSync(path) === realPath);
  return {
    admits(realPath) {
      const realTop = realpathSync(top);
      return isInside(realPath, realTop) && !SECRET.test(relative(realTop, realPath)) && !holdsKeys(realPath);
    },
    label: (path) => relative(from, path),
  };
}

export class InstructionFiles {
  readonly sections: Section[] = [];
  readonly leftOut: SetupItem[] = [];
  private readonly seen = new Set<string>();

  constructor(private readonly lookup: ConfigLookup) {}

  /** A rule's header says when it applies, and is no part of what it says. */
  add(owner: Owner, source: string, { isRule = false, depth = 0 } = {}): void {
    if (!targetAt(source)?.isFile()) return;
    const realPath = realpathSync(source);
    if (this.seen.has(realPath)) return;
    const name = owner.label(source);
    const file = this.read(owner, realPath);
    // A few characters that are not UTF-8 do not cost the whole file.
    if (file.problem && (!file.text || file.text.includes("\0"))) {
      this.leftOut.push(unused({ name, source }, file.problem));
      return;
    }
    const text = ((isRule && parseFrontmatter(file.text, ["paths"])?.body) || file.text).trim();
    const onlyImports = !/(^|\s)[^@\s]/.test(text);
    if (!onlyImports && !this.sections.some((each) => each.text === text)) this.sections.push({ name, source, text });
    if (depth === IMPORT_DEPTH_MAX) return;
    for (const target of importsOf(text)) {
      this.add(owner, resolve(dirname(source), expandHome(target, this.lookup.env)), { depth: depth + 1 });
    }
  }

  private read(owner: Owner, realPath: string): { text: string; problem?: string } {
    if (!owner.admits(realPath)) return { text: "", problem: "it lies outside the project, or may hold secrets" };
    if (this.seen.size >= FILES_MAX) return { text: "", problem: `there are more than ${FILES_MAX} such files` };
    this.seen.add(realPath);
    return loadText(realPath) ?? { text: "" };
  }
}

/** Each `@path` outside code. */
export function importsOf(text: string): string[] {
  const prose = text.replace(/^[ \t]*(```|~~~)[\s\S]*?(^[ \t]*\1|(?![\s\S]))|`[^`\n]*`/gm, "");
  const mentions = prose.match(/(?<=^|[\s(])@(\\ |\S){1,1024}/g) ?? [];
  return mentions
    .slice(0, FILES_MAX)
    .map((mention) =>
      mention
        .slice(1)
        .replaceAll("\\ ", " ")
        .replace(/[.,;:!?)]+$/, ""),
    )
    .filter(Boolean);
}
