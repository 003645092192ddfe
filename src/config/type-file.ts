// One type file, in the dialect of Claude Code, OpenCode or Codex. Their keys do not clash, so one reader serves.

import type { Hook } from "../base/hook.ts";
import { EFFORTS, type Effort } from "../base/message.ts";
import type { AcpCommand } from "../base/profile.ts";
import { foldName, oneLine } from "../base/text.ts";
import { cachedByStat, readText } from "./files.ts";
import { foldKeys, isOn, parseFrontmatter, textOf } from "./frontmatter.ts";
import { parseHooks } from "./hook-entries.ts";
import type { Fields } from "./json.ts";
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
  /** Its changes are never merged. */
  scratch: boolean;
  acp?: AcpCommand;
  hooks?: Hook[];
  /** Why no agent may be started with it. */
  refusal?: { code: "untrusted" | "bad_settings"; message: string };
}

export interface FoundType {
  type: AgentType;
  disabled: boolean;
}

const UNSUPPORTED_KEYS = ["mcpservers", "skills", "memory"];
const KNOWN_KEYS = [
  ...ACCESS_KEYS,
  ...UNSUPPORTED_KEYS,
  ..."name description prompt model effort variant steps maxsteps maxturns isolation scratch acp hooks".split(" "),
  ..."color mode temperature hidden disable disabled background".split(" "),
];

/** The name is empty if the file gives none. */
export const loadTypeFile = cachedByStat((source, stats): FoundType => {
  const { text, problem } = readText(source, stats);
  const isToml = /\.toml$/i.test(source);
  const parsed = isToml ? parseToml(text) : parseFrontmatter(text, KNOWN_KEYS);
  if (!parsed) {
    const fix = isToml
      ? "it is not valid TOML; check its quotes and keys"
      : "begin it with a header between two --- lines";
    const access = noAccess(`The file is not understood: ${problem ?? fix}`);
    const refusal = { code: "bad_settings", message: `${source}: ${access.problems.join(" ")}` } as const;
    const type = { name: "", description: "", source, prompt: "", scratch: false, refusal, ...access };
    return { type, disabled: false };
  }
  const found = readType(source, parsed.fields, parsed.body);
  if (problem) found.type.problems.push(`Some characters are lost: ${problem}.`);
  return found;
});

function parseToml(text: string): { fields: Fields; body: string } | undefined {
  try {
    const fields = foldKeys({ ...Bun.TOML.parse(text) });
    return Object.keys(fields).length > 0 ? { fields, body: textOf(fields.developerinstructions) } : undefined;
  } catch {
    return undefined;
  }
}

export function readType(source: string, fields: Fields, body: string): FoundType {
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
  const type = {
    name: oneLine(textOf(fields.name)).normalize("NFC"),
    description: textOf(fields.description),
    source,
    prompt: body || textOf(fields.prompt),
    model: model && foldName(model) !== "inherit" ? model : undefined,
    effort: choose("effort", effort, readEffort(effort), `one of ${EFFORTS.join(", ")}`),
    steps: choose("steps", steps, Number.isInteger(stepCount) && stepCount > 0 ? stepCount : undefined, "1 or more"),
    isolation: choose("isolation", fields.isolation, isolation, "worktree or none"),
    scratch: isOn(fields.scratch),
    acp,
    hooks: hooks.length > 0 ? hooks : undefined,
    ...access,
  };
  return { type, disabled: isOn(fields.disable ?? fields.disabled) };
}

function readEffort(value: unknown): Effort | undefined {
  const name = foldName(textOf(value));
  return name === "none" ? "off" : EFFORTS.find((effort) => effort === name);
}

/** A line is split at spaces outside quotes. No shell reads it. */
function readCommand(value: unknown): AcpCommand | undefined {
  const words = Array.isArray(value)
    ? value.map(textOf)
    : (textOf(value).match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
        word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
      );
  const [command, ...args] = words;
  return command ? { command, args } : undefined;
}
