// AGENTS.md and CLAUDE.md, gathered into one text for the system prompt.

import { realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { targetAt } from "../base/files.ts";
import { loadText } from "./files.ts";
import { userSettingsPath } from "./layers.ts";
import { loginsPath } from "./logins.ts";
import { type ConfigLookup, expandHome, foldersUp, userPaths } from "./lookup.ts";

const CHARS_MAX = 64_000;
const FILE_CHARS_MAX = 32_000;
const FILES_MAX = 100;
const IMPORT_DEPTH_MAX = 5;

/** Files that hold secrets, whoever points at them. */
const SECRET = /(^|\/)(\.env[^/]*|[^/]*\.env|\.git)(\/|$)/i;

interface Section {
  label: string;
  text: string;
}

interface Gathering {
  env: ConfigLookup["env"];
  sections: Section[];
  seen: Set<string>;
}

/** How the files of one owner, the user or the project, are treated. */
interface Scope {
  admits(realPath: string): boolean;
  label(path: string): string;
}

/** The user's instructions, then the project's from `root` down to `directory`. No absolute path is in the result. */
export function loadInstructions(
  lookup: ConfigLookup,
  { root, directory }: { root: string; directory: string },
): string {
  const { env } = lookup;
  const gathering: Gathering = { env, sections: [], seen: new Set() };
  const user: Scope = {
    admits: (path) => !SECRET.test(basename(path)),
    label: (path) => `the user's ${basename(path)}`,
  };
  const userFiles = [
    join(lookup.home, "AGENTS.md"),
    ...userPaths(env, "claude", "CLAUDE.md"),
    ...userPaths(env, "opencode", "AGENTS.md"),
    ...userPaths(env, "codex", "AGENTS.md"),
  ];
  for (const path of userFiles) gather(gathering, user, path, 0);

  const holdsKeys = (realPath: string) =>
    [loginsPath(lookup.home), userSettingsPath(lookup.home)].some(
      (path) => targetAt(path) && realpathSync(path) === realPath,
    );
  const project: Scope = {
    admits(realPath) {
      const inside = relative(realpathSync(root), realPath);
      return !inside.startsWith("../") && !SECRET.test(inside) && !holdsKeys(realPath);
    },
    label: (path) => relative(root, path),
  };
  for (const folder of foldersUp(directory, root).reverse()) {
    const agents = targetAt(join(folder, "AGENTS.override.md")) ? "AGENTS.override.md" : "AGENTS.md";
    for (const name of [agents, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]) {
      gather(gathering, project, join(folder, name), 0);
    }
  }
  return render(gathering.sections);
}

function gather(gathering: Gathering, scope: Scope, path: string, depth: number): void {
  const { sections, seen, env } = gathering;
  if (seen.size >= FILES_MAX || !targetAt(path)?.isFile()) return;
  const realPath = realpathSync(path);
  if (seen.has(realPath) || !scope.admits(realPath)) return;
  seen.add(realPath);
  const file = loadText(realPath);
  if (!file) return;
  const label = scope.label(path);
  if (file.problem && (!file.text || file.text.includes("\0"))) {
    if (depth === 0) sections.push({ label, text: `[Left out: ${file.problem}.]` });
    return;
  }
  const text = file.text.trim();
  const onlyImports = text.split(/\s+/).every((word) => word === "" || word.startsWith("@"));
  if (!onlyImports && !sections.some((section) => section.text === text)) sections.push({ label, text });
  if (depth === IMPORT_DEPTH_MAX) return;
  for (const target of importsOf(text.slice(0, FILE_CHARS_MAX))) {
    gather(gathering, scope, resolve(dirname(path), expandHome(target, env)), depth + 1);
  }
}

/** Each `@path` outside code. */
function importsOf(text: string): string[] {
  const prose = text.replace(/^[ \t]*(```|~~~)[\s\S]*?(^[ \t]*\1|(?![\s\S]))|`[^`\n]*`/gm, "");
  const mentions = prose.match(/(?<=^|[\s(])@(\\ |\S){1,1024}/g) ?? [];
  return mentions.map((mention) =>
    mention
      .slice(1)
      .replaceAll("\\ ", " ")
      .replace(/[.,;:!?)]+$/, ""),
  );
}

/** The nearest instructions come last, and are the last to be cut. */
function render(sections: Section[]): string {
  let room = CHARS_MAX;
  const parts = sections.toReversed().map(({ label, text }) => {
    const kept = text.slice(0, Math.min(room, FILE_CHARS_MAX)).toWellFormed();
    room -= kept.length;
    const cut = kept.length < text.length ? "\n[Cut short. Read the file for the rest.]" : "";
    return `Instructions from ${label}:\n\n${kept}${cut}`;
  });
  return parts.reverse().join("\n\n");
}
