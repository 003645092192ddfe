import { claudeRules, splitSpecifier } from "../config/claude-rules.ts";
import { expandRules, ruleTool } from "../config/rules.ts";
import type { Access, PermissionContext, Scope } from "../permissions/access.ts";
import { judge } from "../permissions/judge.ts";
import { inOwnFiles } from "../permissions/paths.ts";
import { matches } from "../permissions/rules.ts";
import { parseShell } from "../permissions/shell.ts";
import type { ToolUse } from "./tool-uses.ts";

/** A hook's `if` is a rule, and holds where that rule would deny the call. In doubt it holds, so that a guard runs. */
export async function holdsFor(condition: string, use: ToolUse, context: PermissionContext): Promise<boolean> {
  const { name, specifier } = splitSpecifier(condition);
  const tool = ruleTool(name);
  if (!matches(tool, use.name.startsWith("mcp__") ? use.name : ruleTool(use.name))) return false;
  const access = specifier && accessOf(tool, use, context.scope);
  if (!access) return true;
  if (access.kind === "command") {
    const { isOpaque, isMalformed } = parseShell(access.command);
    if (isOpaque || isMalformed) return true;
  }
  const rules = expandRules(claudeRules(condition, "deny", { slash: "", project: context.scope.root }), context.env);
  const { action } = await judge([access], { ...context, authority: { rules, bounds: [], granted: [] } });
  return action === "deny";
}

function accessOf(tool: string, { input }: ToolUse, scope: Scope): Access | undefined {
  const { command, file_path: path } = input;
  if (tool === "bash" && typeof command === "string") return { kind: "command", command };
  if ((tool === "read" || tool === "edit") && typeof path === "string")
    return { kind: tool, path: inOwnFiles(path, scope) };
  const subject = input.url ?? input.subagent_type ?? input.skill;
  return typeof subject === "string" ? { kind: "use", tool, subject } : undefined;
}
