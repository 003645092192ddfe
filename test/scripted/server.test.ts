import { expect, test } from "bun:test";
import { serveScripted } from "../../src/scripted/server.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content, rest) => ({ role: "assistant", content, ...rest });
const hi = user("hi");

test.each([
  ["chat/completions", [hi, assistant(null, { tool_calls: [{ id: "a" }] }), hi], "not followed by its result"],
  ["chat/completions", [hi, { role: "tool", tool_call_id: "a", content: "x" }], "answers no tool call"],
  ["chat/completions", [user(" ")], "empty"],
  ["chat/completions", [hi, assistant("x")], "must end with"],
  ["responses", [hi, { type: "function_call", call_id: "a" }, hi], "not followed by its result"],
  ["responses", [hi, { type: "reasoning", summary: [], encrypted_content: "x" }, hi], "signature"],
  ["responses", [hi, assistant([]), hi], "empty"],
  ["messages", [hi, assistant([{ type: "tool_use", id: "a" }]), hi], "not followed by its result"],
  ["messages", [hi, assistant([{ type: "thinking", thinking: "x", signature: "y" }]), hi], "signature"],
  ["messages", [user([])], "empty"],
  ["messages", [user("x".repeat(9000))], "prompt is too long"],
])("%s refuses history %#", async (path, messages, reason) => {
  using model = serveScripted(() => ({ text: "ok" }), { contextTokens: 1000 });
  const body = JSON.stringify({ model: "m", [path === "responses" ? "input" : "messages"]: messages });
  const response = await fetch(`${model.url}/v1/${path}`, { method: "POST", body });
  expect([response.status, model.rejections, model.requests]).toEqual([400, [expect.stringContaining(reason)], []]);
});
