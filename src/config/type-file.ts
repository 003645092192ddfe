// One type file, in the dialect of Claude Code, OpenCode or Codex. Their keys do not clash, so one reader serves.

import type { Hook } from "../base/hook.ts";
import { lazy } from "../base/lazy.ts";
import { EFFORTS, type Effort } from "../base/message.ts";
import type { AcpCommand } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { foldName, oneLine } from "../base/text.ts";
import { cachedByStat, readText } from "./files.ts";
import { foldKeys, isOn, namesIn, parseFrontmatter, splitWords, textOf } from "./frontmatter.ts";
import { noticeOf, parseHooks } from "./hook-entries.ts";
import type { Fields } from "./json.ts";
import { NOT_TOML, parseToml } from "./toml.ts";
import { ACCESS_KEYS, noAccess, readAccess, type TypeAccess } from "./type-access.ts";

export interface AgentType extends TypeAccess {
  name: string;
  description: string;
  /** A file's path, or "built-in". */
  source: string;
  prompt: string;
  model?: string;
  effort?: Effort;
  steps?: number;
  isolation?: "worktree" | "none";
  /** The host that its agents work on, by its name in the settings. */
  host?: string;
  /** Other folders that a child of this type may use, as the file names them. */
  folders?: string[];
  /** Its changes are never merged. */
  scratch: boolean;
  acp?: AcpCommand;
  hooks?: Hook[];
  /** Which of its hooks do not run. The user is told when an agent of the type starts. */
  hookNotices?: string[];
  /** Skills whose text is added to its prompt. */
  skills?: string[];
  /** Servers that only its agents get, as the file gives them. */
  mcpServers?: Fields;
  /** Why no agent may be started with it. */
  refusal?: { code: "untrusted" | "bad_settings"; message: string };
}

/** What is known of a type from a glance at its header. A user may have hundreds, so the rest is read only on demand. */
export interface FoundType extends Pick<AgentType, "name" | "description" | "source"> {
  disabled: boolean;
  hasPrompt: boolean;
  /** It has a key that starts a program, which in a project needs trust. */
  namesProgram: boolean;
  load(): AgentType;
}

export function foundOf(type: AgentType): FoundType {
  const { name, description, source } = type;
  return {
    name,
    description,
    source,
    disabled: false,
    hasPrompt: type.prompt !== "",
    namesProgram: false,
    load: () => type,
  };
}

export function changed(found: FoundType, change: (type: AgentType) => Partial<AgentType>): FoundType {
  const load = () => {
    const type = found.load();
    return { ...type, ...change(type) };
  };
  return { ...found, load };
}

export function withProblem(found: FoundType, problem: string): FoundType {
  return changed(found, ({ problems }) => ({ problems: [...problems, problem] }));
}

export function renamed(found: FoundType, name: string): FoundType {
  return { ...changed(found, () => ({ name })), name };
}

const UNSUPPORTED_KEYS = ["memory"];
const KNOWN_KEYS = [
  ...ACCESS_KEYS,
  ...UNSUPPORTED_KEYS,
  ..."name description prompt model effort variant steps maxsteps maxturns isolation folders scratch acp hooks".split(
    " ",
  ),
  ..."host color mode temperature hidden disable disabled background skills mcpservers".split(" "),
];

/** The name is empty if the file gives none. */
export const loadTypeFile = cachedByStat((source, stats): FoundType => {
  const { text, problem } = readText(source, stats);
  const isToml = /\.toml$/i.test(source);
  const parsed = isToml ? parseCodexAgent(text) : parseFrontmatter(text, KNOWN_KEYS);
  if (!parsed) {
    const fix = isToml ? NOT_TOML : "begin it with a header between two --- lines";
    const access = noAccess(`The file is not understood: ${problem ?? fix}`);
    const refusal = { code: "bad_settings", message: `${source}: ${access.problems.join(" ")}` } as const;
    const type = { name: "", description: "", source, prompt: "", scratch: false, refusal, ...access };
    return foundOf(type);
  }
  const found = typeFrom(source, parsed.fields, parsed.body);
  return problem ? withProblem(found, `Some characters are lost: ${problem}.`) : found;
});

function parseCodexAgent(text: string): { fields: Fields; body: string } | undefined {
  const fields = foldKeys(parseToml(text).fields);
  return Object.keys(fields).length > 0 ? { fields, body: textOf(fields.developerinstructions) } : undefined;
}

export function typeFrom(source: string, fields: Fields, body: string): FoundType {
  const heading = {
    name: oneLine(textOf(fields.name)).normalize("NFC"),
    description: textOf(fields.description),
    source,
  };
  const prompt = body || textOf(fields.prompt);
  return {
    ...heading,
    disabled: isOn(fields.disable ?? fields.disabled),
    hasPrompt: prompt !== "",
    namesProgram: Boolean(fields.acp ?? fields.mcpservers ?? fields.hooks),
    load: lazy(() => ({ ...heading, prompt, ...readSettings(source, fields) })),
  };
}

function readSettings(source: string, fields: Fields): Omit<AgentType, "name" | "description" | "source" | "prompt"> {
  const acp = readCommand(fields.acp);
  const access =
    fields.acp !== undefined && !acp ? noAccess("Give acp as a command line or a list") : readAccess(fields);
  const choose = <T>(key: string, given: unknown, value: T | undefined, expected: string) => {
    if (value === undefined && given != null) access.problems.push(`${key} is ignored: it must be ${expected}.`);
    return value;
  };
  const [model, variant] = textOf(fields.model).split("#");
  const effort = fields.effort ?? fields.modelreasoningeffort ?? fields.reasoningeffort ?? fields.variant ?? variant;
  const steps = fields.steps ?? fields.maxsteps ?? fields.maxturns;
  const stepCount = Number(textOf(steps));
  const isolation = (["worktree", "none"] as const).find((known) => known === foldName(textOf(fields.isolation)));
  for (const key of UNSUPPORTED_KEYS) if (fields[key]) access.problems.push(`Coppice does not use the key ${key}.`);
  const { hooks, unused } = parseHooks(fields.hooks, { source, dialect: "claude" });
  for (const { what, why } of unused) access.problems.push(`Not used: ${what}, since ${why}.`);
  const mcpServers = serversIn(fields.mcpservers);
  // An agent with a list of tools also gets those of the servers that its file names.
  if (access.tools.length > 0 && !access.tools.includes("*")) {
    access.tools.push(
      ...[...namesIn(fields.mcpservers), ...Object.keys(mcpServers ?? {})].map((name) => `mcp__${name}__*`),
    );
  }
  return {
    model: model && foldName(model) !== "inherit" ? model : undefined,
    effort: choose("effort", effort, readEffort(effort), `one of ${EFFORTS.join(", ")}`),
    steps: choose("steps", steps, Number.isInteger(stepCount) && stepCount > 0 ? stepCount : undefined, "1 or more"),
    isolation: choose("isolation", fields.isolation, isolation, "worktree or none"),
    host: textOf(fields.host).trim() || undefined,
    folders: foldersIn(fields.folders),
    scratch: isOn(fields.scratch),
    acp,
    hooks: hooks.length > 0 ? hooks : undefined,
    hookNotices: unused.length > 0 ? unused.map(noticeOf) : undefined,
    skills: namesIn(fields.skills),
    mcpServers,
    ...access,
  };
}

/** A list, or one line with commas. A name may hold spaces. */
function foldersIn(value: unknown): string[] | undefined {
  const names = (Array.isArray(value) ? value.map(textOf) : textOf(value).split(",")).map((name) => name.trim());
  return names.some(Boolean) ? names.filter(Boolean) : undefined;
}

/** A map, or a list of maps. A bare name in the list refers to a server of the settings, which every agent has. */
function serversIn(value: unknown): Fields | undefined {
  const servers = [value].flat().filter(isRecord).flatMap(Object.entries);
  return servers.length > 0 ? Object.fromEntries(servers) : undefined;
}

function readEffort(value: unknown): Effort | undefined {
  const name = foldName(textOf(value));
  return name === "none" ? "off" : EFFORTS.find((effort) => effort === name);
}

/** No shell reads it. */
function readCommand(value: unknown): AcpCommand | undefined {
  const words = Array.isArray(value) ? value.map(textOf) : splitWords(textOf(value));
  const [command, ...args] = words;
  return command ? { command, args } : undefined;
}
