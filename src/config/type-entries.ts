// The agents that OpenCode's settings define: under `agent` in version 1, and `agents` in version 2.
import { realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { ifReachable, isInside } from "../base/files.ts";
import { loadText } from "./files.ts";
import { foldKeys, textOf } from "./frontmatter.ts";
import { isFields, loadJson } from "./json.ts";
import { expandHome } from "./lookup.ts";
import { noAccess } from "./type-access.ts";
import { type FoundType, readType } from "./type-file.ts";

/** An entry with one of these names adjusts an agent of OpenCode's own. */
const OPENCODE_AGENTS = ["build", "plan", "general", "explore", "compaction", "title", "summary"];

/** A prompt may include only text files below `top`, so that a project cannot have the user's secrets sent to a model. */
export function typesInSettings(source: string, top: string, env: Env): FoundType[] {
  const file = loadJson(source);
  const entries = [file?.fields.agents, file?.fields.agent].filter(isFields).flatMap(Object.entries);
  return entries.flatMap(([name, entry]) => {
    const fields = isFields(entry) ? foldKeys(entry) : {};
    const template = textOf(fields.system ?? fields.prompt);
    // With neither, it adjusts an agent that is defined elsewhere.
    if (OPENCODE_AGENTS.includes(name) || !(template || fields.description)) return [];
    let problem = file?.problem;
    const prompt = template.replace(/\{file:([^}]+)\}/g, (mention, path: string) => {
      const text = includedText(resolve(dirname(source), expandHome(path, env)), top);
      if (text === undefined) problem ??= `${mention} must name a .md or .txt file below ${top}`;
      return text ?? "";
    });
    const found = readType(source, { ...fields, name, prompt }, "");
    return problem ? { ...found, type: { ...found.type, ...noAccess(`It is not understood: ${problem}`) } } : found;
  });
}

function includedText(path: string, top: string): string | undefined {
  const real = ifReachable(() => realpathSync(path));
  const file = real && /\.(md|txt)$/i.test(real) && isInside(real, realpathSync(top)) ? loadText(real) : undefined;
  return file && !file.problem ? file.text.trim() : undefined;
}
