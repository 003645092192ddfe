import { expect, test } from "bun:test";
import { parseInput } from "../../src/base/input.ts";
import { asClaudeCode } from "../../src/base/tool-habits.ts";
import { findTool } from "../../src/core/calls/toolbox.ts";
import { agentTools } from "../../src/daemon/tools.ts";
import { translateCall } from "../../src/tools/habits/translate.ts";
import { workbench } from "./workbench.ts";

const tools = agentTools(() => undefined);
const toolOf = (name) => tools.find((tool) => tool.name === name);

function understood(called, given) {
  const { name, input } = translateCall({ kind: "call", id: "1", name: called, input: given }, tools);
  return [name, parseInput(name, toolOf(name).input, input)];
}

const EDIT = { path: "a", old: "x", new: "y", all: true };
const TODO = { items: [{ text: "Fix", status: "in_progress" }] };
const CHOICE = { question: "Which?", header: "Pick", options: [{ label: "A", description: "fast" }] };

// biome-ignore format: one call to a line
test.each([
  // Claude Code
  ["Read", { file_path: "a", offset: 2, limit: 3 }, "read", { path: "a", offset: 2, limit: 3 }],
  ["Write", { file_path: "a", content: "[1]" }, "write", { path: "a", content: "[1]" }],
  ["Edit", { file_path: "a", old_string: "x", new_string: "y", replace_all: true }, "edit", EDIT],
  ["MultiEdit", { file_path: "a", edits: [{ old_string: "x", new_string: "y", replace_all: true }] }, "edit", EDIT],
  ["edit", { path: "a", edits: '[{"oldText":"x","newText":"y"},{"oldText":"1","newText":"2"}]' }, "edit", { path: "a", old: "x", new: "y", more: [{ old: "1", new: "2" }] }],
  ["Grep", { pattern: "x", "-n": true, "-i": true, "-A": 2, output_mode: "content", head_limit: 5 }, "grep", { pattern: "x", ignoreCase: true, after: 2, limit: 5 }],
  ["Grep", { pattern: "x", output_mode: "files_with_matches" }, "grep", { pattern: "x", filesOnly: true }],
  ["Bash", { command: "true", timeout: 120000, description: "Pass" }, "bash", { command: "true", timeout: 120 }],
  ["Bash", { command: "npm test", run_in_background: true }, "bash", { command: "npm test", background: "job" }],
  ["Bash", { command: "npm run dev", run_in_background: true }, "bash", { command: "npm run dev", background: "service" }],
  ["Bash", { command: "ls", run_in_background: false, dangerouslyDisableSandbox: true }, "bash", { command: "ls", unsandboxed: true }],
  ["TodoWrite", { todos: [{ content: "Fix", status: "in_progress", activeForm: "Fixing" }] }, "todo", TODO],
  ["WebFetch", { url: "http://localhost/a", prompt: "Sum up" }, "webfetch", { url: "http://localhost/a" }],
  ["AskUserQuestion", { questions: [CHOICE] }, "question", { question: "Which?", options: ["A: fast"] }],
  ["AskUserQuestion", { questions: [CHOICE, { question: "Why?" }] }, "question", { question: "Which?\n- A: fast\n\nWhy?" }],
  ["Task", { description: "Look", prompt: "Find it", subagent_type: "Explore" }, "agent", { title: "Look", task: "Find it", type: "Explore" }],
  ["SendMessage", { to: "a1", summary: "Hi", message: "Hello" }, "agent_send", { to: "a1", text: "Hello" }],
  ["TaskStop", { task_id: "a1" }, "agent_stop", { target: "a1" }],
  // Codex
  ["shell", { command: ["bash", "-lc", "ls | wc"], timeout_ms: 500 }, "bash", { command: "ls | wc", timeout: 0.5 }],
  ["shell", { command: ["rg", "it's $x"] }, "bash", { command: "rg 'it'\\''s $x'" }],
  ["exec_command", { cmd: "ls", workdir: "a b", yield_time_ms: 1000, tty: false }, "bash", { command: "cd 'a b' && ls" }],
  ["exec_command", { cmd: "ls", sandbox_permissions: "require_escalated", justification: "?" }, "bash", { command: "ls", unsandboxed: true }],
  ["update_plan", { explanation: "So", plan: [{ step: "Fix", status: "in_progress" }] }, "todo", TODO],
  ["spawn_agent", { message: "Go", fork_context: true }, "agent", { task: "Go", fork: true }],
  ["spawn_agent", { message: "Go", task_name: "a_b", fork_turns: "all" }, "agent", { task: "Go", name: "a_b", fork: true }],
  ["followup_task", { target: "a1", message: "Hello" }, "agent_send", { to: "a1", text: "Hello" }],
  ["grep_files", { pattern: "x", include: "*.ts", limit: 5 }, "grep", { pattern: "x", glob: "*.ts", limit: 5, filesOnly: true }],
  ["list_dir", { dir_path: "src", depth: 1 }, "read", { path: "src" }],
  ["send_input", { target: "a1", message: "Hello" }, "agent_send", { to: "a1", text: "Hello" }],
  // Gemini CLI
  ["read_file", { file_path: "a", start_line: 3, end_line: 4 }, "read", { path: "a", offset: 3, limit: 2 }],
  ["list_directory", { dir_path: "src" }, "read", { path: "src" }],
  ["replace", { file_path: "a", instruction: "Do", old_string: "x", new_string: "y", allow_multiple: true }, "edit", EDIT],
  ["grep_search", { pattern: "x", dir_path: "src", include_pattern: "*.ts" }, "grep", { pattern: "x", path: "src", glob: "*.ts", ignoreCase: true }],
  ["run_shell_command", { command: "ls", dir_path: "~/a" }, "bash", { command: "cd ~/a && ls" }],
  ["write_todos", { todos: [{ description: "Fix", status: "in_progress" }] }, "todo", TODO],
  ["web_fetch", { prompt: "Sum up http://localhost/a." }, "webfetch", { url: "http://localhost/a" }],
  // OpenCode, and values of the wrong type
  ["edit", { filePath: "a", oldString: "x", newString: "y", replaceAll: "true" }, "edit", EDIT],
  ["read", '{"path": "12", "offset": "2"}', "read", { path: "12", offset: 2 }],
  ["todo", { items: JSON.stringify(TODO.items) }, "todo", TODO],
  ["agent", { task: "Go", paths: "src", budget: '{"usd": "2"}' }, "agent", { task: "Go", paths: ["src"], budget: { usd: 2 } }],
  ["agent_merge", { target: "a1", dry_run: "True" }, "agent_merge", { target: "a1", dryRun: true }],
  ["agent_report", { verdict: "pass_with_notes", summary: "s", evidence: ["a", "b"], result: '{"n":1}' }, "agent_report", { verdict: "PASS WITH NOTES", summary: "s", evidence: "a\nb", result: { n: 1 } }],
  // Ours
  ["bash", { command: "make", timeout: 1800 }, "bash", { command: "make", timeout: 1800 }],
  ["bash", { command: "make", timeout: 36000, background: "job" }, "bash", { command: "make", timeout: 36000, background: "job" }],
])("%s %j is understood", (called, given, name, input) => {
  expect(understood(called, given)).toEqual([name, input]);
});

test.each([
  ["bash", { command: "ls", env: { A: "1" } }, "env"],
  ["exec_command", { cmd: "top", tty: true }, "tty"],
  ["exec_command", { cmd: "ls", shell: "fish" }, "shell"],
  ["bash", { command: "ls", workdir: "a", cwd: "b" }, "cwd"],
  ["read", { file_path: "a", path: "b" }, "file_path"],
  ["grep_search", { pattern: "x", no_ignore: true }, "no_ignore"],
  ["replace", { file_path: "a", old_string: "x", new_string: "y", expected_replacements: 2 }, "expected_replacements"],
  ["MultiEdit", { file_path: "a", edits: [{ file_path: "b", old_string: "x", new_string: "y" }] }, "edits"],
  ["MultiEdit", { file_path: "a", replace_all: true, edits: [{ old_string: "x", new_string: "y" }] }, "edits"],
  ["spawn_agent", { message: "Go", fork_turns: "3" }, "fork"],
  ["write", { path: "a", content: 1.1 }, "content"],
])("%s %j is refused, since its meaning would be lost", (called, given, named) => {
  expect(() => understood(called, given)).toThrow(named);
});

test.each([
  ["edit", EDIT],
  ["bash", { command: "make", timeout: 30, background: "job", unsandboxed: true }],
  ["grep", { pattern: "x", ignoreCase: true, context: 2, filesOnly: true }],
  ["todo", TODO],
  ["agent", { task: "Go", title: "Going", type: "explore" }],
])("%s survives a round trip through Claude Code's names", (name, input) => {
  const theirs = asClaudeCode(name, input);
  expect(theirs.input).not.toEqual(input);
  expect(understood(theirs.name, theirs.input)).toEqual([name, input]);
});

test("a call that was never valid can still be put in Claude Code's names, as for a stop hook's transcript", () => {
  expect(asClaudeCode("todo", { items: [null] }).input).toEqual({ todos: [] });
  expect(asClaudeCode("bash", { command: "make", background: null }).input.run_in_background).toBe(false);
});

const runIn = (bench, ...call) => {
  const [name, input] = understood(...call);
  return bench.text(toolOf(name), input);
};

test("a command runs in its workdir, and no part of it runs if that is missing", async () => {
  using bench = workbench({ "it's/a": "" });
  expect(await runIn(bench, "bash", { command: "ls # here", workdir: "it's" })).toBe("a");
  expect(await runIn(bench, "bash", { command: "true; touch ran", workdir: "gone" })).toContain("No such file");
  expect(await Bun.file(bench.path("ran")).exists()).toBe(false);
});

test.each([
  [{ pattern: "x", output_mode: "count" }, "a.py:2\nb.js:1"],
  [{ pattern: "x", type: "js" }, "b.js:1:x.y"],
  [{ pattern: "x2", "-B": 1 }, "a.py-2-mid\na.py:3:x2"],
  [{ pattern: "\\d", "-o": true, offset: 1, head_limit: 1 }, "a.py:3:2"],
  [{ pattern: "x1.mid", multiline: true }, "a.py:1:x1\na.py:2:mid"],
  [{ pattern: "x.", fixed_strings: true }, "b.js:1:x.y"],
  [{ pattern: "x", max_matches_per_file: 1 }, "a.py:1:x1\nb.js:1:x.y"],
  [{ pattern: "x", head_limit: 1 }, expect.stringMatching(/^a.py:1:x1\n\[More matches/)],
])("grep honours %j", async (given, text) => {
  using bench = workbench({ "a.py": "x1\nmid\nx2\n", "b.js": "x.y\n" });
  expect(await runIn(bench, "Grep", given)).toEqual(text);
});

test("a MultiEdit makes its edits in turn, or none of them", async () => {
  using bench = workbench({ a: "one\r\ntwo\r\n" });
  const edit = (...pairs) => {
    const edits = pairs.map(([old_string, new_string]) => ({ old_string, new_string }));
    return runIn(bench, "MultiEdit", { file_path: "a", edits });
  };
  await expect(edit(["one", "1"], ["three", "3"])).rejects.toThrow("Edit 2 of 2 failed, so none was made");
  expect(bench.get("a")).toBe("one\r\ntwo\r\n");
  await edit(["one", "1"], ["1\ntwo", "1\n2"]);
  expect(bench.get("a")).toBe("1\r\n2\r\n");
});

test.each([
  ["wait_agent", "end your turn"],
  ["TaskOutput", "end your turn"],
  ["exit_plan_mode", "Give your plan"],
])("a call to %s is told what to do in its place", (called, advice) => {
  expect(() => findTool(tools, called)).toThrow(advice);
});

test("an edit of nothing makes a file or fills an empty one, and leaves any other alone", async () => {
  using bench = workbench({ empty: "", full: "a" });
  const fill = (file_path) => runIn(bench, "Edit", { file_path, old_string: "", new_string: "b" });
  expect(await fill("sub/new")).toStartWith("Created");
  await fill("empty");
  await expect(fill("full")).rejects.toThrow("`old` is empty");
  expect(["sub/new", "empty", "full"].map(bench.get)).toEqual(["b", "b", "a"]);
});
