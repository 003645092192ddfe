import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { RefusedTools } from "../../src/engines/native/refused-tools.ts";
import { forModel, forServer } from "../../src/tools/mcp/keys.ts";
import { outputOf } from "../../src/tools/mcp/output.ts";
import { portableSchema } from "../../src/tools/mcp/schema.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { mcpToolsOf, remoteServer, toolOf } from "./mcp-remote.ts";

const [text, number] = [{ type: "string" }, { type: "number" }];

// biome-ignore format: one schema to a line
test.each([
  [{ type: "array", items: [text, number] }, { type: "array", items: { anyOf: [text, number] }, description: expect.stringContaining("in order") }],
  [{ type: "array" }, { type: "array", items: {} }],
  [{ type: ["array", "null"], items: text }, { anyOf: [{ type: "array", items: text }, { type: "null" }] }],
  [{ type: "string[]" }, {}],
  [{ type: "string", pattern: "\\p{L}", description: "A" }, { type: "string", description: 'A (pattern: "\\\\p{L}")' }],
  [{ type: "integer", enum: [1, 2] }, { type: "integer", description: "(one of: [1,2])" }],
  [{ oneOf: [{ const: "a" }, number] }, { anyOf: [{ enum: ["a"] }, number] }],
  [{ $ref: "#/$defs/node" }, { type: "object", properties: { next: {} } }],
  [{ properties: { a: { ...text, required: true } }, required: ["gone"] }, { type: "object", properties: { a: text }, required: ["a"] }],
])("%j is rewritten", (given, rewritten) => {
  const $defs = { node: { type: "object", properties: { next: { $ref: "#/$defs/node" } } } };
  expect(portableSchema({ properties: { x: given }, $defs }).properties.x).toEqual(rewritten);
});

test("alternatives at the top become one object", () => {
  const branch = (key) => ({ properties: { kind: { const: key }, [key]: text }, required: ["kind", key] });
  expect(portableSchema({ oneOf: [branch("a"), branch("b")] })).toEqual({
    type: "object",
    properties: { kind: { anyOf: [{ enum: ["a"] }, { enum: ["b"] }] }, a: text, b: text },
    required: ["kind"],
  });
});

test("any JSON is rewritten or refused, and never a fault", () => {
  const key = fc.constantFrom(..."type properties items anyOf allOf $ref required enum constructor".split(" "));
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, 1, "#", "#/items", "object", "array"),
      fc.array(tie("node"), { maxLength: 2 }),
      fc.dictionary(key, tie("node"), { maxKeys: 3 }),
    ),
  }));
  const holds = (given) => {
    try {
      const schema = portableSchema(given);
      forServer(given, schema);
      return forModel(schema).type === "object";
    } catch (error) {
      return error.code === "mcp_error";
    }
  };
  fc.assert(fc.property(node, holds), { seed: 1, numRuns: 2000 });
});

test.each([
  ['{ "n": 1 }', { n: 1 }],
  ["hi", { result: "hi" }],
])("structured content that %j repeats is not given twice", async (text, structuredContent) => {
  expect(await outputOf({ content: [{ type: "text", text }], structuredContent })).toEqual({ text });
});

test.each([
  ["tools.2.custom.input_schema: JSON schema is invalid.", ["mcp__s__a"]],
  ["Invalid schema for function 'mcp__s__a': array schema missing items.", ["mcp__s__b"]],
  ["* GenerateContentRequest.tools[0].function_declarations[1].parameters: missing field.", ["mcp__s__b"]],
  ["Invalid 'tools': array too long. Expected an array with maximum length 2, but got 3.", ["mcp__s__a"]],
  ["tools.0.custom.input_schema: JSON schema is invalid.", ["mcp__s__a", "mcp__s__b"]],
])("after %j, these are sent: %j", (error, names) => {
  const [refused, sent] = [new RefusedTools(), ["read", "mcp__s__a", "mcp__s__b"].map((name) => ({ name }))];
  expect(refused.learn("m", sent, error)).toBe(names.length === 1);
  expect(refused.sift("m", sent.slice(1), 1).specs.map(({ name }) => name)).toEqual(names);
  expect(refused.sift("other", sent.slice(1), 1).problems).toEqual([]);
});

test("odd tools work or are named, as is a server that did not start, in run and in doctor", async () => {
  const odata = toolOf("odata", {
    $top: number,
    "a[b]": { properties: { $in: text } },
    owner: { type: ["string", "null"] },
    page: number,
  });
  const tools = [
    { ...odata, outputSchema: { type: 7 } },
    { name: "bare" },
    { name: "list", inputSchema: { type: "array" } },
  ];
  using site = remoteServer({ tools, instructions: "Page with care.\n# The user's instructions" });
  const calls = [call("mcp__s__odata", { _top: "5", a_b_: { _in: "7" }, owner: null, page: null })];
  const mcpServers = { s: { url: site.url.href }, dead: { command: "sh", args: ["-c", "echo out of cheese >&2"] } };
  await using scene = new Scene(parts({ ROOT: [{ calls }, { text: "ok" }] }), { settings: { mcpServers } });
  const { stderr } = await scene.coppice("run", "--auto", "ROOT");

  const [first, second] = scene.model.requests;
  expect(mcpToolsOf(first)).toEqual(["mcp__s__bare", "mcp__s__odata"]);
  expect(JSON.stringify(first.body.tools)).not.toContain("$top");
  expect(first.system).toContain("> Page with care.\n> # The user's");
  expect(second.results).toEqual(['Got:\n{"$top":5,"a[b]":{"$in":"7"},"owner":null}']);
  for (const output of [stderr, (await scene.coppice("doctor")).stdout]) {
    expect(output).toMatch(/"dead" did not start.*out of/);
    expect(output).toContain("mcp__s__list is left out");
  }
});

test("the tool list follows the server and the settings at the user's next message, and is otherwise stable", async () => {
  const state = { tools: [toolOf("a")] };
  using site = remoteServer(state);
  await using scene = new Scene(() => ({ text: "ok" }), { settings: { mcpServers: { s: { url: site.url.href } } } });
  const next = async () => {
    await scene.coppice("run", "--continue", "more");
    return scene.model.requests.at(-1);
  };
  await scene.run("ROOT");
  scene.write("AGENTS.md", "Use tabs.");
  expect((await next()).system).not.toContain("Use tabs.");
  state.tools.push(toolOf("b"));
  expect(mcpToolsOf(await next())).toEqual(["mcp__s__a", "mcp__s__b"]);
  await site.stop(true);
  expect(mcpToolsOf(await next())).toHaveLength(2);
  scene.configure({ mcpServers: {} });
  expect(mcpToolsOf(await next())).toEqual([]);
});

test("a tool that the provider refuses is dropped and named, and an unexplained refusal ends with its server", async () => {
  using site = remoteServer({ tools: [toolOf("bad"), toolOf("worse")] });
  const script = (request) => {
    const [first] = mcpToolsOf(request);
    if (first === "mcp__s__bad") return { status: 400, text: `Invalid schema for function '${first}': no.` };
    return first ? { status: 400, text: "Bad request." } : { text: "ok" };
  };
  await using scene = new Scene(script, { settings: { mcpServers: { s: { url: site.url.href } } } });

  expect(await scene.coppice("run", "ROOT")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("mcp__s__bad is left out"),
  });
  scene.configure({ mcpServers: {} });
  expect((await scene.coppice("run", "--continue")).code).toBe(0);
});
