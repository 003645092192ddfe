import { describe, expect, test } from "bun:test";
import { callsOf, textOf } from "../../src/base/message.ts";
import { chunk, connect, endless, FORMATS, KEY, page, streamOf } from "./support.ts";

const PRICED = { models: { a: { price: { input: 1, output: 1 } } } };
const nested = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
const write = (input) => ({ name: "write", input });

describe.each(FORMATS)("%s", (api) => {
  test.each([
    ["a web page", () => page(`<html>Sign in, ${KEY}`), 1, /Check the provider's baseUrl.*Sign in, \[key\]/],
    ["JSON that is no stream", () => Response.json({ error: "No such route" }), 1, /baseUrl.*No such route/],
    ["a proxy's error page", () => page("<html>Bad Gateway", 502), 8, /502.*Bad Gateway/],
    ["invalid JSON", () => streamOf("event: message_start\ndata: {]\n\n"), 8, /parse|malformed/i],
    ["invalid UTF-8", () => streamOf(Buffer.alloc(999, 0xff)), 8, /ended/],
    ["no body", () => new Response(null, { status: 204 }), undefined, /body/],
    ["an endless line", () => streamOf(endless("x")), 1, /32 MB with no part of a reply/],
    ["endless comments", () => streamOf(endless(`: ${"x".repeat(99)}\n`)), 1, /32 MB with no part of a reply/],
    ["an endless error", () => page(endless("input token count "), 400), 1, /400.*input token count/],
    ["too long a reply", () => ({ text: "x".repeat(4_000_001) }), 1, /over 4 million characters/],
    ["too many calls", () => ({ calls: Array(2001).fill(write({})) }), 1, /over 2000 tool calls/],
  ])("%s fails with its cause", async (_, script, attempts, cause) => {
    using p = connect(api, script);
    const { kind, error } = await p.ask();
    expect([kind, error]).toEqual(["failed", expect.stringMatching(cause)]);
    expect(error.length).toBeLessThan(800);
    if (attempts) expect(p.requests).toHaveLength(attempts);
  });

  test("a reply just within the limits is whole", async () => {
    const replies = [{ text: "x".repeat(4_000_000), chunks: 50 }, { calls: Array(2000).fill(write({})) }];
    using p = connect(api, () => replies.shift());
    expect(textOf((await p.ask()).reply)).toHaveLength(4_000_000);
    expect(callsOf((await p.ask()).reply)).toHaveLength(2000);
  });

  test("arguments that nest too deep are malformed", async () => {
    using p = connect(api, () => ({ calls: [100, 101, 200_000].map((depth) => write(nested(depth))) }));
    const calls = callsOf((await p.ask()).reply);
    expect(calls.map(({ malformed }) => malformed !== undefined)).toEqual([false, true, true]);
  });

  test("a stream that is cut before its counts is still paid for", async () => {
    const replies = [
      { text: "word ".repeat(8000), chunks: 40, cut: true },
      { usage: { input: 1, output: 1 }, text: "." },
    ];
    using p = connect(api, () => replies.shift(), PRICED);
    const { input, output, usd } = (await p.ask()).spent;
    expect([input > 1, output > 4000 && output < 6000]).toEqual([true, true]);
    expect(usd).toBeCloseTo((input + output) / 1e6, 9);
  });

  test.each([-5, "many", null, 0, 1e300])("a usage of %p is replaced by an estimate", async (count) => {
    using p = connect(api, () => ({ text: "word ".repeat(80), usage: { input: count, output: count } }), PRICED);
    const { input, output, usd } = (await p.ask()).spent;
    expect([input > 0 && input < 100, output >= 100 && output < 200]).toEqual([true, true]);
    expect(usd).toBeCloseTo((input + output) / 1e6, 9);
  });
});

test.each([
  ["text", { content: "word ".repeat(200) }, /over 4 million characters/],
  ["nothing", { tool_calls: Array(50).fill({ index: 0 }) }, /over 1 million pieces/],
  ["calls", { tool_calls: [{ function: { name: "write" } }] }, /over 2000 tool calls/],
])("an endless stream of %s is cut off", async (_, delta, cause) => {
  using p = connect("openai-chat", () => streamOf(endless(chunk(delta))));
  expect((await p.ask()).error).toMatch(cause);
});

test("each call gets an id and a name that can be stored", async () => {
  const words = ["fine", "", 7, { a: 1 }, "\ud800", "a\0b"];
  const calls = words.map((word, index) => ({ index, id: word, function: { name: word, arguments: "{}" } }));
  using p = connect("openai-chat", () => streamOf(chunk({ tool_calls: calls }, "tool_calls")));
  const got = callsOf((await p.ask()).reply);
  expect(got.map(({ name }) => name)).toEqual(["fine", ...Array(5).fill("unnamed")]);
  expect(new Set(got.map(({ id }) => /^\w+$/.exec(id)[0])).size).toBe(6);
});
