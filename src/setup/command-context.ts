// What a command's body brings in: the output of each !`command`, and the files that it names with @path.
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compileMatcher, type Hook, type HookEvent } from "../base/hook.ts";
import { Refusal } from "../base/refusal.ts";
import type { Piece } from "../config/command-template.ts";
import { importsOf } from "../config/instruction-files.ts";
import { type ConfigLookup, projectOf } from "../config/lookup.ts";
import { blanket } from "../config/rules.ts";
import { loadSettings } from "../config/settings.ts";
import type { AgentType } from "../config/types.ts";
import { inheritedFrom, profileOf } from "../core/agents/profile.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import type { Context, User } from "../core/operations/operation.ts";
import type { Agent } from "../core/store/agents.ts";
import { authorityOf, withPolicy } from "../core/tree/profiles.ts";
import { programEnv } from "../models/program-env.ts";
import type { PermissionContext } from "../permissions/access.ts";
import { judge } from "../permissions/judge.ts";
import { hideSecrets } from "../permissions/secret-values.ts";
import { runCommand } from "../tools/command.ts";
import { locate } from "../tools/paths.ts";

export const COMMAND_NEEDS = ["environments", "workspaces", "host"] as const;
type CommandContext = Context<User, (typeof COMMAND_NEEDS)[number]>;
type ScopeAndEnv = Pick<ToolContext, "scope" | "env" | "envWithKeys">;
type Reader = PermissionContext & ScopeAndEnv & { signal: AbortSignal; hooks: Hook[] };

/** Who will read the prompt: an agent or else a new root, and the types that the user and the command name for it. */
interface Recipient {
  agent?: Agent;
  types: AgentType[];
}

const TIMEOUT_MS = 120_000;
const FILES_MAX = 20;
/** A hook on these can refuse a call, or take a secret out of its result. */
const GUARDING_EVENTS: HookEvent[] = ["PreToolUse", "PostToolUse"];

/** All is judged by the rules of the agent that will read the prompt. Nothing here asks, or changes a file. */
export async function renderPieces(
  pieces: Piece[],
  context: CommandContext,
  lookup: ConfigLookup,
  recipient: Recipient,
) {
  const { agent } = recipient;
  const profile = profileFor(recipient, context, lookup);
  const temp = await realpath(await mkdtemp(join(tmpdir(), "coppice-command-")));
  try {
    const reader = {
      ...(agent ? scopeOfAgent(context, agent) : scopeOfNewRoot(lookup, temp, profile.sandbox)),
      authority: authorityOf(profile),
      hooks: [...(profile.hooks?.ofSettings ?? []), ...(profile.hooks?.ofTypes ?? [])],
      host: context.host,
      signal: context.signal,
    };
    if (agent && pieces.some(({ kind }) => kind === "shell"))
      context.environments.requireSecrets(agent.rootId, "The command");
    let prompt = "";
    for (const { kind, text } of pieces) prompt += kind === "shell" ? await outputOf(text, reader) : text;
    const mentions = new Set(pieces.flatMap(({ kind, text }) => (kind === "text" ? importsOf(text) : [])));
    const files: string[] = [];
    for (const mention of mentions) if (files.length < FILES_MAX) files.push(...(await attach(mention, reader)));
    return [prompt, ...files].join("\n\n");
  } finally {
    await rm(temp, { recursive: true, force: true });
  }
}

/** The settings count as they are now, since sending the prompt will load them. */
function profileFor({ agent, types }: Recipient, { read }: CommandContext, lookup: ConfigLookup) {
  const settings = loadSettings(lookup);
  const own = agent ? withPolicy(read.profiles.get(agent.profile), settings) : inheritedFrom(settings);
  return types.reduce((inherited, type) => profileOf(type, inherited), own);
}

function scopeOfAgent({ workspaces, environments }: CommandContext, agent: Agent): ScopeAndEnv {
  return {
    scope: workspaces.scopeOf(agent),
    env: workspaces.envOf(agent, environments.programEnvOf(agent.rootId)),
    envWithKeys: environments.envWithKeysOf(agent.rootId),
  };
}

function scopeOfNewRoot(lookup: ConfigLookup, temp: string, sandbox: boolean): ScopeAndEnv {
  const { folder: directory, home } = lookup;
  const root = projectOf(directory);
  const folders = { directory, root, checkout: root, isolated: false, isRoot: true, relatives: () => [] };
  return { scope: { ...folders, temp, home, sandbox }, env: programEnv(lookup), envWithKeys: lookup.env };
}

/** Hooks run only for an agent's own calls, so what one of them would see is left to the agent. */
function isHooked(tool: "Bash" | "Read", { hooks }: Reader): boolean {
  return hooks.some(
    ({ event, matcher, isAsync }) => GUARDING_EVENTS.includes(event) && !isAsync && compileMatcher(matcher)(tool),
  );
}

/** What needs more than reading is left to the agent, whose own call can ask, meets the hooks and can be undone. */
async function outputOf(command: string, reader: Reader): Promise<string> {
  const access = { kind: "command", command } as const;
  const judgement = await judge([access], reader);
  if (judgement.action === "deny") throw new Refusal("denied", `The command's !\`…\` cannot run. ${judgement.reason}`);
  const bounds = [...reader.authority.bounds, [blanket("edit", "deny")]];
  const context = { ...reader, authority: { ...reader.authority, bounds } };
  if (isHooked("Bash", reader) || (await judge([access], context)).action !== "allow")
    return `[Run \`${command}\` first. Its output belongs here.]`;
  const { output, exitCode } = await runCommand({ command, context, timeoutMs: TIMEOUT_MS });
  if (exitCode === 0) return output.trimEnd();
  return `${output.trimEnd()}\n[\`${command}\` failed, offline and read-only. If it needs more, run it yourself.]`;
}

/** A mention that names no file, or one that a rule would ask about or a hook would see, stays a mention. */
async function attach(mention: string, reader: Reader): Promise<string[]> {
  if (isHooked("Read", reader)) return [];
  const file = await locate(mention, reader);
  const [target] = (await reader.host.resolvePaths({ paths: [file.path] })).paths;
  const access = { kind: "read", path: file.path } as const;
  if (!target?.exists || (await judge([access], reader)).action !== "allow") return [];
  try {
    const page = await reader.host.read({ ...file, range: { offset: 1, column: 1 } }, reader.signal);
    return page.images ? [] : [`The contents of ${mention}:\n${await hideSecrets(page.text, [access], reader)}`];
  } catch (error) {
    if (error instanceof Refusal) return [`${mention} is not attached. ${error.message}`];
    throw error;
  }
}
