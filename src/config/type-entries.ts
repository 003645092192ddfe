// The agents that OpenCode's settings define: under `agent` in version 1, and `agents` in version 2.
import { realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { ifReachable, isInside } from "../base/files.ts";
import { isRecord } from "../base/record.ts";
import { loadText } from "./files.ts";
import { foldKeys, textOf } from "./frontmatter.ts";
import { type Fields, loadJson } from "./json.ts";
import { expandHome } from "./lookup.ts";
import { noAccess } from "./type-access.ts";
import { changed, type FoundType, typeFrom } from "./type-file.ts";

/** An entry with one of these names adjusts an agent of OpenCode's own. */
const OPENCODE_AGENTS = ["build", "plan", "general", "explore", "compaction", "title", "summary"];

export function adjustsAnotherAgent(name: string, { system, prompt, description }: Fields): boolean {
  return OPENCODE_AGENTS.includes(name) || !(textOf(system ?? prompt) || description);
}

function entriesOf(settings: Fields = {}): [string, Fields][] {
  const entries = [settings.agents, settings.agent].filter(isRecord).flatMap(Object.entries);
  return entries.map(([name, entry]) => [name, isRecord(entry) ? foldKeys(entry) : {}]);
}

/** The model that the file gives to the agent of that name, whether it defines that agent or only adjusts it. */
export function modelInSettings(source: string, name: string): string | undefined {
  const [, fields] = entriesOf(loadJson(source)?.fields).find(([each]) => each === name) ?? [];
  return fields && typeFrom(source, fields, "").load().model;
}

export function typesInSettings(source: string, top: string, env: Env): FoundType[] {
  const file = loadJson(source);
  return entriesOf(file?.fields).flatMap(([name, fields]) => {
    const template = textOf(fields.system ?? fields.prompt);
    if (adjustsAnotherAgent(name, fields)) return [];
    const { text: prompt, problem = file?.problem } = includeFiles(template, source, top, env);
    const found = typeFrom(source, { ...fields, name, prompt }, "");
    return problem ? changed(found, () => noAccess(`It is not understood: ${problem}`)) : found;
  });
}

/** Fills each `{file:PATH}`. Only text files below `top` count, so that a project cannot have secrets sent to a model. */
export function includeFiles(template: string, source: string, top: string, env: Env) {
  let problem: string | undefined;
  const text = template.replace(/\{file:([^}]+)\}/g, (mention, path: string) => {
    const included = includedText(resolve(dirname(source), expandHome(path, env)), top);
    if (included === undefined) problem ??= `${mention} must name a .md or .txt file below ${top}`;
    return included ?? "";
  });
  return { text, problem };
}

function includedText(path: string, top: string): string | undefined {
  const real = ifReachable(() => realpathSync(path));
  const file = real && /\.(md|txt)$/i.test(real) && isInside(real, realpathSync(top)) ? loadText(real) : undefined;
  return file && !file.problem ? file.text.trim() : undefined;
}
