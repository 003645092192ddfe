// The two wire formats that only catalogue providers speak, each against a mock of what its vendor documents.
import { describe, expect, test } from "bun:test";
import { callsOf, textOf } from "../../src/base/message.ts";
import { Scene } from "../support/scene.ts";
import { chunk, connect, endless, event, KEY, page, prompt, result, streamOf } from "./support.ts";

const INPUT = { path: "hi.txt", content: "Hi" };
const refuse = (message) => Response.json({ error: { code: 400, message } }, { status: 400 });

function google({ contents }) {
  const parts = contents.flatMap((content) => content.parts);
  if (parts.some((part) => part.functionCall && part.thoughtSignature !== "c2ln"))
    return refuse("Missing thought_signature");
  const say = (part, finishReason) => ({ candidates: [{ content: { role: "model", parts: [part] }, finishReason }] });
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 7, thoughtsTokenCount: 3, totalTokenCount: 110 };
  const last = parts.some((part) => part.functionResponse?.name === "write")
    ? { text: "done." }
    : { functionCall: { name: "write", args: INPUT }, thoughtSignature: "c2ln" };
  return streamOf(event(say({ text: "It is " })) + event({ ...say(last, "STOP"), usageMetadata }));
}

function mistral({ messages }) {
  const roles = messages.map(({ role }) => role).join();
  if (roles.includes("tool,user")) return refuse("Unexpected role 'user' after role 'tool'");
  if (messages.some(({ tool_call_id: id }) => id && !/^[a-z\d]{9}$/i.test(id))) return refuse("Bad tool call id");
  const call = { id: "D681PevKs", index: 0, function: { name: "write", arguments: JSON.stringify(INPUT) } };
  const [delta, finish_reason] = roles.includes("tool")
    ? [{ content: "done." }, "stop"]
    : [{ tool_calls: [call] }, "tool_calls"];
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  const last = event({ choices: [{ index: 0, delta, finish_reason }], usage });
  return streamOf(`${chunk({ role: "assistant", content: "It is " })}${last}data: [DONE]\n\n`);
}

const VENDORS = [
  {
    name: "google/gemini-pro-latest",
    answer: google,
    version: "v1beta",
    path: "/v1beta/models/gemini-pro-latest:streamGenerateContent?alt=sse",
    login: { "x-goog-api-key": KEY },
    overflow: "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
  },
  {
    name: "mistral/mistral-large-latest",
    answer: mistral,
    version: "v1",
    path: "/v1/chat/completions",
    login: { authorization: `Bearer ${KEY}` },
    overflow: "Prompt contains 300000 tokens, too large for model with 262144 maximum context length",
  },
];

function mock({ name, version }, answer) {
  const seen = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      seen.push({ path: request.url.slice(server.url.origin.length), headers: request.headers.toJSON() });
      return answer(await request.json());
    },
  });
  const providers = { [name.split("/")[0]]: { baseUrl: `${server.url}${version}`, apiKey: KEY } };
  const p = connect("openai-chat", () => ({ status: 400 }));
  p.source.providers = providers;
  const stop = () => [p.stop(), server.stop(true)];
  return { seen, providers, url: server.url, ask: (messages) => p.ask(messages, { name }), [Symbol.dispose]: stop };
}

describe.each(VENDORS)("$name", (vendor) => {
  test("makes a round trip, with mail straight after the result", async () => {
    using m = mock(vendor, vendor.answer);
    const { reply } = await m.ask();
    const [call] = callsOf(reply);
    const second = await m.ask([prompt("hi"), reply, result(call, "ok"), prompt("mail")]);
    expect(second).toMatchObject({ kind: "reply", spent: { input: 100, output: 10 } });
    expect([call.input, textOf(second.reply), second.spent.usd > 0]).toEqual([INPUT, "It is done.", true]);
    expect(m.seen[1]).toMatchObject({ path: vendor.path, headers: vendor.login });
  });

  test("works through the command, with no key or URL from the environment", async () => {
    using m = mock(vendor, vendor.answer);
    await using scene = new Scene(() => ({ status: 400 }), {
      settings: { model: vendor.name, providers: m.providers },
    });
    const keys = ["GOOGLE_API_KEY", "GEMINI_API_KEY", "MISTRAL_API_KEY", "GOOGLE_GENAI_API_VERSION"];
    const env = {
      ...Object.fromEntries(keys.map((name) => [name, "ambient"])),
      GOOGLE_GEMINI_BASE_URL: `${m.url}ambient`,
      GOOGLE_VERTEX_BASE_URL: `${m.url}ambient`,
      GOOGLE_GENAI_USE_VERTEXAI: "true",
    };

    expect(await scene.spawn(["run", "Greet me."], { env }).done).toMatchObject({ code: 0, stdout: "It is done.\n" });

    expect([scene.read("hi.txt"), ...m.seen.map(({ path }) => path)]).toEqual(["Hi", vendor.path, vendor.path]);
    expect(JSON.stringify(m.seen)).not.toMatch(/ambient|withheld/);
  });

  test.each([
    ["an overflow", () => refuse(vendor.overflow), "overflow", /token/],
    ["a bad key", () => page(`Bad key ${KEY}`, 401), "failed", /Bad key \[key\].*coppice login/],
    ["a web page", () => page("<html>"), "failed", /baseUrl/],
    ["an endless line", () => streamOf(endless("x")), "failed", /MB with no part of a reply/],
  ])("%s is told apart", async (_, answer, kind, cause) => {
    using m = mock(vendor, answer);
    expect(await m.ask()).toMatchObject({ kind, error: expect.stringMatching(cause) });
    expect(m.seen).toHaveLength(1);
  });
});

test("Google's client takes no key or URL from the process's own environment", async () => {
  using m = mock(VENDORS[0], google);
  const ambient = { GOOGLE_API_KEY: "ambient", GOOGLE_GEMINI_BASE_URL: `${m.url}ambient` };
  Object.assign(process.env, ambient);
  await m.ask().finally(() => Object.keys(ambient).map((name) => delete process.env[name]));
  expect(m.seen).toMatchObject([{ path: VENDORS[0].path, headers: VENDORS[0].login }]);
  expect(JSON.stringify(m.seen)).not.toContain("ambient");
});

describe("Gemini", () => {
  const quota = (limit, quotaId) => {
    const message = `You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: ${limit}\nPlease retry in 34.5s.`;
    const details = [
      { "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId }] },
      { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "34s" },
    ];
    return Response.json({ error: { code: 429, message, status: "RESOURCE_EXHAUSTED", details } }, { status: 429 });
  };
  const stopped = (finishReason) => streamOf(event({ candidates: [{ content: {}, finishReason }] }));

  test.each([
    ["no quota", () => quota(0, "GenerateRequestsPerMinutePerProjectPerModel-FreeTier"), /no quota/],
    ["a spent day", () => quota(20, "GenerateRequestsPerDayPerProjectPerModel-FreeTier"), /daily quota/],
    ["a safety stop", () => stopped("SAFETY"), /SAFETY/],
  ])("%s fails at once", async (_, answer, cause) => {
    using m = mock(VENDORS[0], answer);
    expect([(await m.ask()).error, m.seen.length]).toEqual([expect.stringMatching(cause), 1]);
  });

  test.each([
    ["a spent minute", () => quota(10, "GenerateRequestsPerMinutePerProjectPerModel-FreeTier")],
    ["MALFORMED_FUNCTION_CALL", () => stopped("MALFORMED_FUNCTION_CALL")],
    ["UNEXPECTED_TOOL_CALL", () => stopped("UNEXPECTED_TOOL_CALL")],
  ])("%s is retried", async (_, answer) => {
    using m = mock(VENDORS[0], (body) => (m.seen.length === 1 ? answer() : google(body)));
    expect([(await m.ask()).kind, m.seen.length]).toEqual(["reply", 2]);
  });
});
