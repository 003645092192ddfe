// Each maker's way of describing a call, as its program sends it.
import { expect, test } from "bun:test";
import { WorkerCall } from "../../src/engines/acp/calls.ts";

function told(...updates) {
  const call = new WorkerCall("1", { directory: "/p", root: "/p" });
  for (const update of updates) call.absorb(update);
  return call;
}

test("OpenCode's patch names each of its files, and not the list that it makes of them", () => {
  const locations = [{ path: "/p/a" }, { path: "/p/b" }];
  const call = told({ kind: "edit", locations, rawInput: { filepath: "a, b" } }, { status: "completed" });
  expect(call.edits).toEqual(["a", "b"]);
});

test("a command keeps its folder when a later account leaves that out", () => {
  const call = told({ kind: "execute", rawInput: { command: "ls", workdir: "a b" } }, { rawInput: { command: "ls" } });
  expect(call.command).toBe('cd "/p/a b" && ls');
});

test("Codex's output and exit code are the result of its command", async () => {
  const _meta = { terminal_output_delta: { data: "hi\n" }, terminal_exit: { exit_code: 3 } };
  const call = told({ kind: "execute", rawInput: { command: "x" } }, { status: "failed", _meta });
  expect(await call.toResult()).toMatchObject({ tool: "bash", text: "hi\n", exitCode: 3, isError: true });
});

test.each([
  ["OpenCode", (server) => ({ kind: "other", title: `${server}_agent_list` })],
  ["Claude Code", (server) => ({ kind: "other", title: `mcp__${server}__agent_list` })],
  [
    "Codex",
    (server) => ({ kind: "execute", rawInput: { server, tool: "agent_list" }, _meta: { is_mcp_tool_call: true } }),
  ],
  ["Gemini CLI", (server_name) => ({ _meta: { "gemini-cli": { mcp: { server_name, tool_name: "agent_list" } } } })],
])("%s's call to Coppice is told from one to another server", (_, update) => {
  expect([told(update("coppice")).ourTool, told(update("other")).ourTool]).toEqual(["agent_list", undefined]);
});

test("a command that is named like a tool of Coppice's is still a command", () => {
  expect(told({ kind: "execute", title: "coppice_agent_list" }).name).toBe("bash");
});
