// A user's hook, as it is stored with each agent that it binds.

const TOOL_EVENTS = ["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"] as const;

export const HOOK_EVENTS = [
  ...TOOL_EVENTS,
  "UserPromptSubmit",
  "Stop",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "PostCompact",
  "SessionStart",
  "SessionEnd",
  "Notification",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export type Handler =
  /** With `args`, `command` is a program and no shell reads either. */
  | { type: "command"; command: string; args?: string[] }
  | { type: "http"; url: string; headers?: Record<string, string>; allowedEnvVars?: string[] };

export interface Hook {
  event: HookEvent;
  /** Empty matches everything. */
  matcher: string;
  /** A rule in Claude Code's syntax that the call must match too. */
  condition?: string;
  handler: Handler;
  /** Of the real handler, if that holds a secret. `handler` is then masked, and the real one is read from `source`. */
  fingerprint?: string;
  timeoutSeconds?: number;
  /** A failure counts as a refusal. */
  failsClosed?: boolean;
  /** Nothing waits for it, so it decides nothing. */
  isAsync?: boolean;
  /** It asks to run outside the sandbox. */
  unsandboxed?: boolean;
  /** The file that declares it. */
  source: string;
  /** Whose names for tools it expects. */
  dialect: "claude" | "codex";
  /** The folder of the project whose files declare it. */
  project?: string;
  plugin?: { root: string; data: string };
}

/** All the hooks of one agent. Those of its types are kept apart, since settings can change. */
export interface AgentHooks {
  ofSettings: Hook[];
  /** Its own type's, and the tool hooks of the types above it. */
  ofTypes: Hook[];
  /** Which hooks of the settings are off, and why. */
  notices: string[];
}

export function isOnTool({ event }: Pick<Hook, "event">): boolean {
  return TOOL_EVENTS.some((each) => each === event);
}

/** Undefined where there is nothing to do, so that such an agent pays nothing for hooks. */
export function agentHooks({
  ofSettings = [],
  ofTypes = [],
  notices = [],
}: Partial<AgentHooks>): AgentHooks | undefined {
  return ofSettings.length + ofTypes.length + notices.length > 0 ? { ofSettings, ofTypes, notices } : undefined;
}

/** A list of whole names in any letter case, or else an unanchored regular expression. Throws if it is neither. */
export function compileMatcher(matcher: string): (name: string) => boolean {
  if (matcher === "" || matcher === "*") return () => true;
  if (/^[\w ,|-]+$/.test(matcher)) {
    const names = matcher.split(/[|,]/).map((each) => each.trim().toLowerCase());
    return (name) => names.includes(name.toLowerCase());
  }
  const pattern = new RegExp(matcher);
  return (name) => pattern.test(name);
}
