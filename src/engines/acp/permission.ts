// Putting a worker's calls to Coppice's rules.

import { join } from "node:path";
import { entryAt, targetAt } from "../../base/files.ts";
import type { AcpCommand } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { findFiles, loadText } from "../../config/files.ts";
import { foldersUp } from "../../config/lookup.ts";
import { maskArguments, quoted } from "../../config/mask.ts";
import { trustOf } from "../../config/trust.ts";
import { authorize } from "../../core/calls/authorize.ts";
import type { CallContext } from "../../core/calls/tool.ts";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import type { Access } from "../../permissions/access.ts";
import { judge } from "../../permissions/judge.ts";
import { isPlainlyReadOnly } from "../../permissions/read-only.ts";
import { foreignTool } from "../shared/offer.ts";
import type { WorkerCall } from "./calls.ts";
import { reviewOf } from "./review.ts";
import type { Vendor } from "./vendors.ts";

/** A key in JSON or TOML that runs something, or sends the model's calls elsewhere. */
const STARTS_PROGRAMS = /(hooks|command|plugins?|helper|refresh|export|notify|env|url|shell)["']?\s*[:=\]]/i;
const PROGRAM_FOLDERS = ["plugin", "plugins", "tool", "tools"];
/** One kind of call covers both. */
const ALSO: Record<string, string> = { edit: "write", grep: "glob" };

/** Returns if the call may go ahead; otherwise refuses. `allowed` holds what this call has been allowed already. */
export async function permit(run: Run, call: WorkerCall, allowed: Set<string>): Promise<void> {
  if (call.ourTool) return;
  if (call.kind === "switch_mode") throw new Refusal("denied", "Coppice sets your mode. Go on in this one.");
  const { counterpart } = call;
  const offered = (name: string) => isOffered(name, run.agent(), run.profile());
  if (counterpart && !offered(counterpart) && !offered(ALSO[counterpart] ?? counterpart)) {
    throw new Refusal("denied", `Your type or your rules give you no ${counterpart} tool. Go on without it.`);
  }
  const accesses = accessesOf(run, call).filter((access) => !allowed.has(JSON.stringify(access)));
  const review = await reviewOf(run, call);
  await authorize(call.name, accesses, contextOf(run, call), () => call.preview(), review);
  for (const access of accesses) allowed.add(JSON.stringify(access));
}

/**
 * A worker obeys its maker's files in the project, outside any sandbox. The project may be a stranger's, and a sandboxed
 * agent can write such files, so when one of ours starts a worker among them, that counts as leaving the sandbox.
 * Whoever else starts it is asked only about files that can start programs, in a project that the user has not trusted.
 */
export async function permitLaunch(run: Run, { command, args }: AcpCommand, { projectFiles }: Vendor): Promise<void> {
  const { directory, checkout } = run.agent().workspace;
  const paths = foldersUp(directory, checkout).flatMap((folder) => projectFiles.map((name) => join(folder, name)));
  const found = paths.filter((path) => entryAt(path));
  if (found.length === 0) return;
  if (!isBelowSandboxed(run) && (!found.some(mayStartPrograms) || isVouchedFor(run, command))) return;
  const context = run.callContext("launch");
  const launchOf = (words: string[]): Access => ({
    kind: "command",
    command: words.map(Bun.$.escape).join(" "),
    unsandboxed: true,
  });
  // The rules judge the real line. It may hold a key, so what is asked, stored and told is its masked form.
  const masked = maskArguments([command, ...args], "review");
  const shown = masked.map(quoted).join(" ");
  const { action } = await judge([launchOf([command, ...args])], context);
  if (action === "deny")
    throw new Refusal("denied", `Not allowed to run ${shown} outside the sandbox. Use another type.`);
  if (action === "ask")
    await authorize("agent", [launchOf(masked)], context, () => `${shown}\nIt obeys ${found.join(", ")}`);
}

function mayStartPrograms(path: string): boolean {
  if (!targetAt(path)?.isDirectory()) return STARTS_PROGRAMS.test(loadText(path)?.text ?? "");
  return (
    PROGRAM_FOLDERS.some((name) => entryAt(join(path, name))) || findFiles(path, /\.jsonc?$/, 0).some(mayStartPrograms)
  );
}

/** The user has trusted the project as it is, or is running this very program in it. */
function isVouchedFor({ read, lookup, agent }: Run, command: string): boolean {
  const root = read.agents.get(agent().rootId);
  if (read.traitsOf(root).programForChildren?.(read, root)?.program.command === command) return true;
  return trustOf(lookup).hash === lookup.trustedHash;
}

function isBelowSandboxed(run: Run): boolean {
  return run.read.agents.lineage(run.agent()).some((agent) => run.read.traitsOf(agent).sandboxed);
}

/** For a call that was made without asking: why the rules would have denied it, if they would. */
export async function breachBy(run: Run, call: WorkerCall): Promise<string | undefined> {
  const judgement = await judge(accessesOf(run, call), contextOf(run, call));
  return judgement.action === "deny" ? judgement.reason : undefined;
}

/** Whether any edit could be allowed now. */
export function mayEdit(run: Run): boolean {
  const [agent, profile] = [run.agent(), run.profile()];
  return !profile.planning && isOffered("edit", agent, { ...profile, tools: ["*"], disallowedTools: [] });
}

export function accessesOf(run: Run, call: WorkerCall): Access[] {
  const { directory } = run.agent().workspace;
  // What cannot be told is judged like an MCP tool, which by default asks.
  const tool = call.name.startsWith("mcp__") ? call.name : foreignTool(call.name);
  const unknown: Access = { kind: "use", tool, subject: "*" };
  const on = (kind: "read" | "edit"): Access[] =>
    call.paths.length > 0 ? call.paths.map((path) => ({ kind, path })) : [{ kind, path: directory }, unknown];
  switch (call.counterpart) {
    case "bash":
      return [{ kind: "command", command: call.command, unsandboxed: !isPlainlyReadOnly(call.command) }];
    case "edit":
      return on("edit");
    case "read":
      return on("read");
    case "grep":
      return call.paths.length > 0 ? on("read") : [{ kind: "read", path: directory }];
    case "webfetch":
      return [{ kind: "use", tool: "webfetch", subject: call.url }];
    default:
      if (call.skill) return [{ kind: "use", tool: "skill", subject: call.skill }];
      return call.kind === "think" ? [] : [unknown];
  }
}

/**
 * A worker's commands have no sandbox. Below an agent that has one they count as leaving it, or starting a worker
 * would be a way out. Elsewhere they are judged as on a machine without one.
 */
function contextOf(run: Run, call: WorkerCall): CallContext {
  const context = run.callContext(call.id);
  const leaves = isBelowSandboxed(run) && call.counterpart === "bash" && !isPlainlyReadOnly(call.command);
  context.scope = { ...context.scope, sandbox: context.scope.sandbox && leaves };
  return context;
}
