// What Claude Code, Codex, Gemini CLI and OpenCode call our tools and their inputs. Models were trained on those
// names, and use them whatever a schema says. All names are compared without case or separators.
import { isRecord } from "./record.ts";

export interface Habit {
  /** The same tool's name in Claude Code. Then the first name of each of `fields` is Claude Code's too. */
  claudeCode?: string;
  /** Its names in the other programs. */
  names?: string[];
  /** For each of our inputs, its other names. */
  fields?: Record<string, string[]>;
  /** Inputs that have no bearing on what the call does. */
  remarks?: string[];
  /** Inputs that we lack, each with the value that asks for what we do anyway. Any other value is refused. */
  defaults?: Record<string, unknown>;
}

const PATH = ["file_path", "absolute_path", "dir_path", "file", "filename"];
const FOLDER = ["path", "dir_path", "directory"];
const TARGET = ["task_id", "shell_id", "id", "agent_id"];
const HONOURS_IGNORES = { respect_git_ignore: true, respect_gemini_ignore: true, no_ignore: false };

export const TOOL_HABITS: Record<string, Habit> = {
  read: {
    claudeCode: "Read",
    names: ["read_file", "view_image", "list_directory", "list_dir", "ls", "list"],
    fields: { path: PATH, offset: ["offset", "start_line"] },
    remarks: ["allow_large"],
    defaults: { pages: "", ignore: [], depth: 1 },
  },
  write: { claudeCode: "Write", names: ["write_file"], fields: { path: PATH } },
  edit: {
    claudeCode: "Edit",
    names: ["replace", "edit_file", "MultiEdit"],
    fields: {
      path: PATH,
      old: ["old_string", "old_str", "old_text"],
      new: ["new_string", "new_str", "new_text"],
      all: ["replace_all", "allow_multiple"],
    },
    remarks: ["instruction"],
    defaults: { expected_replacements: 1 },
  },
  apply_patch: { names: ["patch"], fields: { input: ["patch", "patch_text"] } },
  glob: { claudeCode: "Glob", fields: { path: FOLDER }, defaults: { ...HONOURS_IGNORES, case_sensitive: true } },
  grep: {
    claudeCode: "Grep",
    names: ["grep_search", "search_file_content", "grep_files"],
    fields: {
      path: FOLDER,
      glob: ["glob", "include", "include_pattern"],
      ignoreCase: ["-i"],
      context: ["-C"],
      before: ["-B"],
      after: ["-A"],
      onlyMatching: ["-o"],
      limit: ["head_limit", "total_max_matches"],
      filesOnly: ["names_only"],
      literal: ["fixed_strings"],
      perFile: ["max_matches_per_file"],
    },
    remarks: ["-n"],
    defaults: { ...HONOURS_IGNORES, exclude_pattern: "" },
  },
  bash: {
    claudeCode: "Bash",
    names: ["shell", "shell_command", "exec_command", "local_shell", "run_shell_command"],
    fields: {
      command: ["command", "cmd"],
      unsandboxed: ["dangerouslyDisableSandbox", "with_escalated_permissions"],
      // The schema has neither. They become part of `command` and `background`.
      run_in_background: ["run_in_background", "is_background"],
      workdir: ["workdir", "cwd", "dir_path", "directory", "working_directory"],
    },
    remarks: ["description", "justification", "prefix_rule", "yield_time_ms", "max_output_tokens", "login"],
    defaults: { tty: false, sandbox_permissions: "use_default" },
  },
  todo: {
    claudeCode: "TodoWrite",
    names: ["update_plan", "write_todos"],
    fields: { items: ["todos", "plan"] },
    remarks: ["explanation"],
  },
  webfetch: { claudeCode: "WebFetch", remarks: ["timeout"], defaults: { format: "markdown", offset: 0 } },
  question: { claudeCode: "AskUserQuestion", names: ["request_user_input", "ask_user"] },
  skill: { claudeCode: "Skill", names: ["activate_skill"], fields: { name: ["skill"] }, remarks: ["args"] },
  agent: {
    claudeCode: "Agent",
    names: ["task", "spawn_agent"],
    fields: {
      task: ["prompt", "message"],
      title: ["description"],
      type: ["subagent_type", "agent_type"],
      effort: ["effort", "reasoning_effort"],
      fork: ["fork", "fork_context", "fork_turns"],
      name: ["name", "task_name"],
    },
    // Either way the outcome comes, as mail.
    remarks: ["run_in_background"],
  },
  agent_send: {
    claudeCode: "SendMessage",
    names: ["send_input", "followup_task"],
    fields: { to: ["to", "target", "id"], text: ["message"] },
    remarks: ["summary", "notify_when_idle"],
  },
  agent_stop: { claudeCode: "TaskStop", names: ["kill_shell"], fields: { target: TARGET } },
  agent_close: { names: ["close_agent"], fields: { target: TARGET } },
  agent_resume: { names: ["resume_agent"], fields: { target: TARGET, text: ["message"] } },
  agent_list: { names: ["list_agents"] },
};

/** Their tools that we lack, and what a model does here in place of each. */
export const MISSING_TOOLS = [
  {
    names: ["wait", "wait_agent", "TaskOutput", "BashOutput"],
    advice: "To wait for a child or a job, end your turn: its outcome comes as mail. A service's output is in its log.",
  },
  { names: ["write_stdin"], advice: "Commands have no stdin, so pipe the input in. A job's result comes as mail." },
  { names: ["TaskCreate", "TaskUpdate", "TaskList", "TaskGet"], advice: "Keep your checklist with todo." },
  {
    names: ["EnterPlanMode", "ExitPlanMode"],
    advice: "Only the user turns plan mode on or off. Give your plan as your answer.",
  },
];

/** Without what a server's parser can leave of the model's own format, as in `functions.bash<|channel|>commentary`. */
export function bareToolName(called: string): string {
  return /^(?:(?:functions|default_api)[.:])?([\w-]+)(?:<\|.*)?$/.exec(called)?.[1] ?? called;
}

/** One of our calls as Claude Code would have made it, for what was written against its names. `input` may be unchecked. */
export function asClaudeCode(tool: string, input: unknown): { name: string; input: unknown } {
  const { claudeCode, fields = {} } = TOOL_HABITS[tool] ?? {};
  if (!claudeCode || !isRecord(input)) return { name: claudeCode ?? tool, input };
  const entries = Object.entries(input).map(([key, value]) => {
    if (tool === "bash" && key === "timeout") return [key, Number(value) * 1000];
    if (tool === "bash" && key === "background") return ["run_in_background", Boolean(value)];
    if (tool === "grep" && key === "filesOnly") return ["output_mode", value ? "files_with_matches" : "content"];
    if (tool === "todo" && Array.isArray(value)) {
      return ["todos", value.filter(isRecord).map(({ text, status }) => ({ content: text, status, activeForm: text }))];
    }
    return [fields[key]?.[0] ?? key, value];
  });
  return { name: claudeCode, input: Object.fromEntries(entries) };
}
