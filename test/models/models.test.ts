import { describe, expect, test } from "bun:test";
import { callsOf, NO_USAGE, textOf } from "../../src/base/message.ts";
import { SILENCE_MS } from "../../src/models/model.ts";
import { connect, FORMATS, KEY, manualClock, prompt, result } from "./support.ts";

const write = (input) => ({ name: "write", input });
const replied = (parts) => ({ kind: "reply", model: "q/z", parts, usage: NO_USAGE });

describe.each(FORMATS)("%s", (api) => {
  test("streams a reply, and prices it if it can", async () => {
    const usage = { input: 1000, output: 100, cacheRead: 2000 };
    const models = { a: { price: { input: 1, output: 10, cacheRead: 0.5 } }, b: {} };
    using p = connect(api, () => ({ text: "héllo 🌳", chunks: 4, calls: [write({ a: 1 })], usage }), { models });
    const deltas = [];
    const { reply, spent } = await p.ask(undefined, { onDelta: (_, text) => deltas.push(text) });
    expect([deltas.join(""), textOf(reply)]).toEqual(["héllo 🌳", "héllo 🌳"]);
    expect(callsOf(reply)).toMatchObject([write({ a: 1 })]);
    expect(spent).toEqual({ ...usage, cacheWrite: 0, usd: expect.closeTo(0.003, 6) });
    expect((await p.ask(undefined, { name: "p/b" })).spent.usd).toBeNull();
    expect(p.requests[0]).toMatchObject({ system: "Be brief.", tools: ["write"], prompts: ["hi"] });
  });

  test("each request extends the last, and reasoning returns only to its model", async () => {
    using p = connect(api, () => ({ reasoning: "ponder", calls: [write({})] }));
    const history = [prompt("one"), prompt("two")];
    for (const name of ["p/a", "p/a", "p/a", "p/b"]) {
      const { reply } = await p.ask(history, { name });
      history.push(JSON.parse(JSON.stringify(reply)), result(callsOf(reply)[0], "ok"), prompt("mail"));
    }
    const sent = p.requests.map(({ body }) => JSON.stringify(body.messages ?? body.input));
    // A text that carries the cache marker is sent as a block, which the vendor counts as the same text.
    const plain = (json) => json.replace(/\[{"type":"text","text":("\w+"),"cache_control":{.*?}}]/, "$1");
    expect(sent[2]).toStartWith(plain(sent[1]).slice(0, -1));
    expect(sent.map((json) => json.includes("ponder"))).toEqual([false, true, true, false]);
    expect(sent[0].includes("cache_control")).toBe(api === "anthropic");
  });

  test("blank messages and repeated call ids are accepted", async () => {
    using p = connect(api, () => ({ text: "ok" }));
    const call = { kind: "call", id: "call_0", ...write({}) };
    const step = [replied([{ kind: "text", text: " " }, call]), result(call, "\n")];
    expect((await p.ask([prompt(""), replied([]), prompt("go"), ...step, ...step])).kind).toBe("reply");
    expect(new Set(JSON.stringify(p.requests[0].body).match(/\w*call_0/g)).size).toBe(2);
  });

  test("invalid and cut-off arguments are malformed", async () => {
    const calls = ['{"text":"half', '{"path":"C:\\users"}', "[1]", { fine: true }, ""].map(write);
    using p = connect(api, () => ({ calls, truncated: true }));
    const { reply } = await p.ask();
    expect(reply.truncated).toBe(true);
    expect(callsOf(reply).map((call) => (call.malformed ? "no" : call.input))).toEqual([
      "no",
      "no",
      "no",
      { fine: true },
      "no",
    ]);
  });

  test("images reach only a model that takes them", async () => {
    using p = connect(api, () => ({ text: "ok" }), { models: { a: { images: true }, b: { images: false } } });
    const history = [{ ...prompt("look"), images: [{ mediaType: "image/png", base64: "UElYRUxT" }] }];
    for (const name of ["p/a", "p/b"]) await p.ask(history, { name });
    expect(p.requests.map(({ body }) => JSON.stringify(body).includes("UElYRUxT"))).toEqual([true, false]);
    expect(p.requests[1].prompts.join()).toContain("image omitted");
  });

  test("an overflow is told apart", async () => {
    using p = connect(api, () => ({ text: "ok" }), { contextTokens: 500 });
    expect((await p.ask([prompt("x".repeat(4000))])).kind).toBe("overflow");
  });

  test.each([
    [{ status: 401, text: `Bad key ${KEY}` }, 1, "Bad key [key]"],
    [{ status: 429, text: "You exceeded your current quota" }, 1, "quota"],
    [{ status: 429, headers: { "retry-after": "7200" } }, 1, "120 minutes"],
    [{ status: 307, headers: { location: "/other/messages" } }, 1, "307"],
    [{ status: 529, text: "Overloaded" }, 20, "Overloaded"],
    [{ text: "some text", chunks: 9, cut: true }, 8, "ended"],
  ])("%j fails after %d attempts", async (answer, attempts, cause) => {
    using p = connect(api, () => answer);
    expect(await p.ask()).toMatchObject({ kind: "failed", error: expect.stringContaining(cause) });
    expect(p.requests.length).toBe(attempts);
  });

  test("a server that is down is named", async () => {
    const p = connect(api, () => ({}));
    p.stop();
    expect((await p.ask()).error).toMatch(/failed 8 times.*127\.0\.0\.1/);
  });

  test("a stream of keep-alives is retried, and an abort ends one", async () => {
    const clock = manualClock();
    using p = connect(api, () => ({ text: "abcdef", chunks: 6, stall: true }), { clock });
    const abort = new AbortController();
    const causes = [];
    const completion = await p.ask(undefined, {
      signal: abort.signal,
      onDelta: () => setImmediate(() => (causes.length > 0 ? abort.abort() : clock.advance(SILENCE_MS))),
      onStatus: ({ cause, delayMs }) => cause && causes.push(cause) && setImmediate(() => clock.advance(delayMs)),
    });
    expect([completion.kind, causes]).toEqual(["aborted", [expect.stringContaining("silent")]]);
  });

  test("50 callers finish against a model that allows 2 calls and cuts 1 stream in 10", async () => {
    let [active, served] = [0, 0];
    using p = connect(api, async ({ prompts }) => {
      if (active === 2) return { status: 429, text: "Rate limit reached" };
      active++;
      await Bun.sleep(2);
      active--;
      return { text: prompts[0], chunks: 8, cut: ++served % 10 === 0 || undefined };
    });
    const texts = Array.from({ length: 50 }, (_, index) => `caller ${index}`);
    const completions = await Promise.all(texts.map((text) => p.ask([prompt(text)])));
    expect(completions.map(({ reply }) => textOf(reply))).toEqual(texts);
  });

  test("nothing comes from the process's own environment", async () => {
    const names = ["OPENAI", "ANTHROPIC"].flatMap((vendor) =>
      ["API_KEY", "AUTH_TOKEN", "ORG_ID", "CUSTOM_HEADERS"].map((name) => `${vendor}_${name}`),
    );
    for (const name of names) process.env[name] = "x-ambient: ambient";
    using p = connect(api, () => ({ text: "ok" }));
    await p.ask().finally(() => names.map((name) => delete process.env[name]));
    expect(JSON.stringify(p.requests[0].headers)).toContain(KEY);
    expect(JSON.stringify(p.requests[0].headers)).not.toMatch(/ambient|withheld/);
  });
});

test.each(["anthropic/claude-opus-5-6", "openai/gpt-6.2-sol", "deepseek/deepseek-v4-pro"])(
  "%s of the catalogue makes a round trip",
  async (name) => {
    using p = connect("openai-chat", () => ({ reasoning: "ponder", calls: [write({})] }));
    p.source.providers[name.split("/")[0]] = { baseUrl: `${p.url}/v1`, apiKey: KEY };
    const { reply } = await p.ask(undefined, { name });
    const { spent } = await p.ask([prompt("hi"), reply, result(callsOf(reply)[0], "ok")], { name });
    const [first, second] = p.requests.map(({ body }) => body.messages ?? body.input);
    expect(second.slice(0, first.length).map((item) => item.role)).toEqual(first.map((item) => item.role));
    expect(spent.usd).toBeGreaterThan(0);
  },
);
