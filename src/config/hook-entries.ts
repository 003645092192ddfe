// A `hooks` block in Claude Code's format, which Codex shares: https://code.claude.com/docs/en/hooks

import * as z from "zod/mini";
import { compileMatcher, type Handler, HOOK_EVENTS, type Hook } from "../base/hook.ts";
import { lazy } from "../base/lazy.ts";
import { isRecord } from "../base/record.ts";
import { foldName, oneLine } from "../base/text.ts";
import { type Detail, maskArguments, maskShell, maskUrl, quoted } from "./mask.ts";

const TIMEOUT_SECONDS_MAX = 86_400;
/** In one block, since all the hooks of an event start at once. */
const HOOKS_MAX = 200;
/** `Tool` or `Tool(specifier)`. Two rules with a sign between them would match no call. */
const ONE_RULE = /^\s*([\w*.:-]+(\s*\((?!.*\)\s*[|&,]+\s*[A-Z]\w*\().*\))?\s*)?$/s;

export const EXPORT_INSTEAD = "Coppice does not set those variables; export them before you start";

export type HookOrigin = Pick<Hook, "source" | "dialect" | "project" | "plugin">;

/** Something in a file that would be a hook, and does not run. */
export interface UnusedHook {
  source: string;
  what: string;
  why: string;
}

export function noticeOf({ source, what, why }: UnusedHook): string {
  return `${source}: ${what} is off: ${why}.`;
}

export interface ParsedHooks {
  hooks: Hook[];
  unused: UnusedHook[];
}

const schemas = lazy(() => {
  const common = {
    if: z.optional(z.string().check(z.regex(ONE_RULE))),
    timeout: z.optional(z.coerce.number().check(z.positive(), z.maximum(TIMEOUT_SECONDS_MAX))),
    onFailure: z.optional(z.string()),
  };
  const command = z.object({
    ...common,
    type: z.literal("command"),
    command: z.string().check(z.regex(/^[^\0]+$/)),
    args: z.optional(z.array(z.string())),
    shell: z.optional(z.enum(["bash", "sh"])),
    async: z.optional(z.boolean()),
    asyncRewake: z.optional(z.boolean()),
    sandbox: z.optional(z.boolean()),
  });
  const http = z.object({
    ...common,
    type: z.literal("http"),
    url: z.string().check(z.regex(/^https?:\/\/\S+$/i)),
    headers: z.optional(z.record(z.string(), z.string())),
    allowedEnvVars: z.optional(z.array(z.string())),
  });
  const group = z.object({ matcher: z.nullish(z.string()), hooks: z.array(z.unknown()) });
  return { group, entry: z.discriminatedUnion("type", [command, http]) };
});

/** One bad entry does not take the others with it. */
export function parseHooks(block: unknown, origin: HookOrigin): ParsedHooks {
  const parsed: ParsedHooks = { hooks: [], unused: [] };
  const skip = (what: string, why: string) => parsed.unused.push({ source: origin.source, what, why });
  if (block != null && !isRecord(block)) skip("hooks", "it must be an object that lists hooks by event");
  for (const [name, groups] of Object.entries(isRecord(block) ? block : {})) {
    const event = HOOK_EVENTS.find((each) => foldName(each) === foldName(name));
    const what = `a hook on ${oneLine(name)}`;
    for (const given of [groups].flat()) {
      const { data: group } = schemas().group.safeParse(given);
      const matcher = group?.matcher?.trim() ?? "";
      if (!event) skip(what, "Coppice has no such event");
      else if (!group) skip(what, 'write it as { "matcher": "…", "hooks": [ … ] }');
      else if (!isMatcher(matcher)) skip(what, `its matcher ${oneLine(matcher)} is not a regular expression`);
      else {
        for (const entry of group.hooks.map(parseEntry)) {
          if (typeof entry === "string") skip(what, entry);
          else if (parsed.hooks.length === HOOKS_MAX) skip(what, `a file may have ${HOOKS_MAX} hooks`);
          else parsed.hooks.push({ event, matcher, ...entry, ...origin });
        }
        if (group.hooks.some((entry) => isRecord(entry) && entry.once))
          skip(`the key once of ${what}`, "the hook runs every time");
        if (JSON.stringify(group.hooks).includes("CLAUDE_ENV_FILE")) skip(`CLAUDE_ENV_FILE in ${what}`, EXPORT_INSTEAD);
      }
    }
  }
  return parsed;
}

function isMatcher(matcher: string): boolean {
  try {
    compileMatcher(matcher);
    return true;
  } catch (error) {
    if (error instanceof SyntaxError) return false;
    throw error;
  }
}

/** Or why it cannot be used. */
function parseEntry(given: unknown): Omit<Hook, "event" | "matcher" | keyof HookOrigin> | string {
  const { data: entry, error } = schemas().entry.safeParse(given);
  if (!entry) {
    const key = String(error.issues[0]?.path[0] ?? "type");
    if (key === "if") return "its if must be one rule, such as Bash(git push:*)";
    return key === "type" ? "Coppice runs only hooks of the types command and http" : `its ${key} is not valid here`;
  }
  const common = { condition: entry.if, timeoutSeconds: entry.timeout, failsClosed: entry.onFailure === "block" };
  if (entry.type === "http") {
    const { type, url, headers, allowedEnvVars } = entry;
    return { ...common, handler: { type, url, headers, allowedEnvVars } };
  }
  const { type, command, args } = entry;
  const isAsync = entry.async || entry.asyncRewake;
  return { ...common, handler: { type, command, args }, isAsync, unsandboxed: entry.sandbox === false };
}

/** What it runs, with what may be a secret masked. */
export function describeHandler(handler: Handler, detail: Detail = "outline"): string {
  if (handler.type === "http") {
    const variables = handler.allowedEnvVars?.length ? `, with your ${handler.allowedEnvVars.join(", ")}` : "";
    return `POST ${maskUrl(handler.url)}${variables}`;
  }
  // Most hooks name their script by a variable, and with its `$` the whole path would be masked.
  const words = [handler.command, ...(handler.args ?? [])].map((text) =>
    text.replace(/\$\{?CLAUDE_(PROJECT_DIR|PLUGIN_ROOT)\b\}?/g, (_, name) => `@${name.toLowerCase()}`),
  );
  const shown = handler.args ? maskArguments(words, detail).map(quoted) : words.map((line) => maskShell(line, detail));
  return shown.join(" ").replace(/@(project_dir|plugin_root)/g, (_, name) => `$CLAUDE_${name.toUpperCase()}`);
}

/** Such as `PreToolUse(Edit|Write)`. */
export function describeTrigger({ event, matcher }: Hook): string {
  return matcher ? `${event}(${oneLine(matcher)})` : event;
}
