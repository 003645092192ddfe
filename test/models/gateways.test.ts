// Servers that stand in front of a vendor, or claim its format.
import { expect, test } from "bun:test";
import { callsOf, textOf } from "../../src/base/message.ts";
import { chunk, connect, event, FORMATS, KEY, streamOf } from "./support.ts";

const DONE = "data: [DONE]\n\n";
const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
const piece = (index, id, name, json) => chunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const none = undefined;

test.each([
  ["no finish_reason", [chunk({ content: "Hi" })]],
  ["an empty finish_reason", [chunk({ content: "Hi" }, "")]],
  ...["eos", "eos_token", "end_turn", "stop_sequence", "STOP"].map((word) => [word, [chunk({ content: "Hi" }, word)]]),
  ["content as a list", [chunk({ content: [{ type: "text", text: "Hi" }] }, "stop")]],
  ["a whole message", [event({ choices: [{ message: { content: "Hi" }, finish_reason: "stop" }] })]],
  ["the message again at the end", [chunk({ content: "Hi" }), event({ choices: [{ message: { content: "Hi" } }] })]],
  ["a first chunk with no choices", [event({ choices: [] }), chunk({ content: "Hi", tool_calls: null }, "stop")]],
])("a text with %s is taken", async (_, chunks) => {
  using p = connect("openai-chat", () => streamOf(chunks.join("") + DONE));
  expect([textOf((await p.ask()).reply), p.requests.length]).toEqual(["Hi", 1]);
});

test.each([
  ["one index for all", [piece(0, "x", "read", A), piece(0, "y", "read", B)]],
  ["one index and no ids", [piece(0, none, "read", A), piece(0, "", "read", B)]],
  [
    "one index, in pieces",
    [piece(0, "x", "read", ""), piece(0, none, none, A), piece(0, "y", "read", ""), piece(0, none, none, B)],
  ],
  [
    "no index",
    [piece(none, "x", "read", A.slice(0, 4)), piece(none, none, none, A.slice(4)), piece(none, "y", "read", B)],
  ],
  ["one id for all", [piece(0, "x", "read", A), piece(1, "x", "read", ""), piece(1, "x", none, B)]],
  [
    "a new id for each piece",
    [piece(0, "x", "read", A.slice(0, 4)), piece(0, "y", "read", A.slice(4)), piece(1, "z", "read", B)],
  ],
  ["objects for arguments", [piece(0, "x", "read", JSON.parse(A)), piece(1, "y", "read", JSON.parse(B))]],
  ["an opening {}", [piece(0, "x", "read", "{}"), piece(0, none, none, A), piece(1, "y", "read", B)]],
  ["the arguments again at the end", [piece(0, "x", "read", A), piece(1, "y", "read", B), piece(1, "y", "read", B)]],
  [
    "pieces in turns",
    [
      piece(1, "x", "read", "{"),
      piece(2, "y", "read", "{"),
      piece(1, none, none, A.slice(1)),
      piece(2, none, none, B.slice(1)),
    ],
  ],
])("calls with %s are told apart", async (_, chunks) => {
  using p = connect("openai-chat", () => streamOf(chunks.join("") + chunk({}, "stop") + DONE));
  const calls = callsOf((await p.ask()).reply);
  expect(calls.map(({ name, input }) => name + JSON.stringify(input))).toEqual([`read${A}`, `read${B}`]);
  expect(calls[0].id).not.toBe(calls[1].id);
});

test("a server that ignores `stream`, or gives a stream the type of JSON, is understood", async () => {
  const message = { content: "Hi", tool_calls: [{ id: "x", function: { name: "read", arguments: A } }] };
  const whole = {
    choices: [{ message, finish_reason: "tool_calls" }],
    usage: { prompt_tokens: 7, completion_tokens: 3 },
  };
  for (const body of [JSON.stringify(whole, null, 2), event(whole)]) {
    using p = connect("openai-chat", () => new Response(body, { headers: { "content-type": "application/json" } }));
    const { reply, spent } = await p.ask();
    expect([textOf(reply), callsOf(reply)[0].input, spent.input]).toEqual(["Hi", { path: "a" }, 7]);
  }
});

test("thoughts in a list of content are reasoning, and another word for the output limit is a cut", async () => {
  const content = [
    { type: "thinking", thinking: [{ type: "text", text: "Hm" }] },
    { type: "text", text: "Hi" },
  ];
  using p = connect("openai-chat", () => streamOf(chunk({ content }, "MAX_TOKENS") + DONE));
  expect((await p.ask()).reply).toMatchObject({
    truncated: true,
    parts: [{ kind: "reasoning", text: "Hm" }, { text: "Hi" }],
  });
});

test.each([
  ["no end at all", chunk({ content: "Hi" }), 8],
  ["only an end", DONE, 8],
  ["vLLM's abort", chunk({ content: "Hi" }, "abort") + DONE, 8],
  ["vLLM's error", chunk({ content: "Hi" }) + event({ object: "error", message: "Bad template" }) + DONE, 1],
])("a stream with %s is no reply", async (_, body, attempts) => {
  using p = connect("openai-chat", () => streamOf(body));
  expect([(await p.ask()).kind, p.requests.length]).toEqual(["failed", attempts]);
});

test("tools in the Responses format are not strict", async () => {
  using p = connect("openai-responses", () => ({ text: "ok" }));
  await p.ask();
  expect(p.requests[0].body.tools).toMatchObject([{ strict: false }]);
});

test.each([
  ["claude-opus-5-6", "max", "adaptive"],
  ["anthropic/claude-sonnet-4.6", "medium", "adaptive"],
  ["us.anthropic.claude-opus-5-6-v1", "off", "adaptive"],
  ["claude-haiku-4-5", "medium", "enabled"],
])("%s behind a gateway, at the effort %s, gets %s thinking", async (id, effort, type) => {
  using p = connect("anthropic", () => ({ text: "ok" }), { models: { [id]: { reasoning: true } } });
  await p.ask(undefined, { name: `p/${id}`, effort });
  expect(p.requests[0].body.thinking.type).toBe(type);
  if (effort === "max") expect(p.requests[0].body.output_config).toEqual({ effort });
});

test("a Claude under a name of the gateway's own gets the thinking that its refusal asks for", async () => {
  const text = '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".';
  const script = ({ body }) => (body.thinking.type === "enabled" ? { status: 400, text } : { text: "ok" });
  using p = connect("anthropic", script, { models: { a: { reasoning: true } } });
  expect([(await p.ask()).kind, p.requests.length]).toEqual(["reply", 2]);
});

test.each(FORMATS)(
  "a query in the baseUrl of %s follows the path, and a key in it is kept out of errors",
  async (api) => {
    const urls = [];
    const fetch = ({ url }) => Response.json({ error: { message: urls[urls.push(url) - 1] } }, { status: 400 });
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
    using p = connect(api, () => ({}));
    p.source.providers.p = { api, baseUrl: `${server.url}v1/?api-version=2026-01-01&key=${KEY}` };
    const { error } = await p.ask();
    const { pathname, searchParams } = new URL(urls[0]);
    expect(pathname).toMatch(/^\/v1\/(chat\/completions|responses|messages)$/);
    expect(Object.fromEntries(searchParams)).toMatchObject({ "api-version": "2026-01-01", key: KEY });
    expect(error).toContain("key=[key]");
  },
);
