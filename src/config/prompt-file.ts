// What commands and skills have in common: a Markdown file whose body becomes a prompt.

import { keyOf } from "./catalogue.ts";
import { cachedByStat, readText } from "./files.ts";
import { parseFrontmatter } from "./frontmatter.ts";
import type { Fields } from "./json.ts";
import { type SetupItem, unused } from "./setup-item.ts";

/** Whose placeholders a body uses. Skills, plugins and Coppice's own folders use Claude Code's. */
export type Dialect = "claude" | "opencode" | "codex";

export interface PromptFile {
  name: string;
  description: string;
  source: string;
  dialect: Dialect;
  /** Its header, with keys in the form of `foldKeys`. */
  fields: Fields;
  body: string;
  /** What `${CLAUDE_PLUGIN_ROOT}` and its like stand for in the body. */
  variables: Record<string, string>;
}

export interface PromptFiles {
  /** Nearest first. */
  usable: PromptFile[];
  unused: SetupItem[];
}

const KEYS = [
  ..."name description license compatibility metadata allowedtools disablemodelinvocation userinvocable".split(" "),
  ..."argumenthint arguments model agent subtask context hooks disallowedtools".split(" "),
];

/** `fields` is absent if it has no header. */
export const loadMarkdown = cachedByStat((path, stats): { fields?: Fields; body: string; problem?: string } => {
  const { text, problem } = readText(path, stats);
  return { ...(parseFrontmatter(text, KEYS) ?? { body: text.trim() }), problem };
});

/** Of two with one name, the earlier wins. */
export function firstOfEach(found: (PromptFile | SetupItem)[]): PromptFiles {
  const first = new Map<string, PromptFile>();
  const rest: SetupItem[] = [];
  for (const each of found) {
    const earlier = first.get(keyOf(each.name));
    if ("status" in each) rest.push(each);
    else if (!earlier) first.set(keyOf(each.name), each);
    else if (earlier.source !== each.source) rest.push(unused(each, `${earlier.source} has the same name`));
  }
  return { usable: [...first.values()], unused: rest };
}
