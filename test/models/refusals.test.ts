// Errors in the shapes that vendors send, and what is done about each.
import { describe, expect, test } from "bun:test";
import { NO_USAGE } from "../../src/base/message.ts";
import { SUMMARIZE } from "../../src/engines/shared/prompts.ts";
import { withImagesWithin } from "../../src/models/images.ts";
import { statedWaitMs } from "../../src/models/vendor-errors.ts";
import { call, Scene } from "../support/scene.ts";
import { chunk, connect, event, FORMATS, page, prompt, result, streamOf } from "./support.ts";

const OK = { text: "ok" };
const named = (type, fields) => `event: ${type}\n${event({ type, ...fields })}`;
const once = (first) => {
  const answers = [first];
  return () => answers.shift() ?? OK;
};
const outputLimitOf = ({ body }) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
const LIMIT =
  "Rate limit reached for gpt-6 in organization org-1 on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000. Please try again in 6.5s.";

describe("a limit inside a 200 stream", () => {
  const error = { code: "rate_limit_exceeded", message: LIMIT };
  test.each([
    ["openai-responses", named("response.failed", { response: { status: "failed", error } }), 6500],
    ["openai-responses", named("error", error), 6500],
    ["openai-chat", event({ error }), 6500],
    ["openai-chat", chunk({ content: "Hm" }) + event({ error: { code: 429, message: "Provider returned error" } })],
    ["anthropic", named("error", { error: { type: "overloaded_error", message: "Overloaded" } })],
    ["anthropic", named("error", { error: { type: "rate_limit_error", message: "Rate limited" } })],
  ])("of %s is retried as a 429 is: %#", async (...[api, body, waitMs]) => {
    using p = connect(api, () => (p.requests.length <= 12 ? streamOf(body) : OK));
    expect((await p.ask()).kind).toBe("reply");
    if (waitMs) expect(p.statuses[1]).toMatchObject({ kind: "retrying", delayMs: waitMs });
  });

  test("is not retried if it is a spent quota", async () => {
    const error = { code: "insufficient_quota", message: "You exceeded your current quota." };
    using p = connect("openai-responses", () => streamOf(named("response.failed", { response: { error } })));
    expect([(await p.ask()).kind, p.requests.length]).toEqual(["failed", 1]);
  });
});

test.each([
  ["a 529", "anthropic", () => ({ status: 529, text: "Overloaded" })],
  ["a limit in a stream", "openai-chat", () => streamOf(event({ error: { message: "Rate limit reached" } }))],
  [
    "OpenRouter's funds in flight",
    "openai-chat",
    () => ({
      status: 402,
      text: "This request would exceed your available credits given your current in-flight requests.",
    }),
  ],
])("%s narrows the queue", async (_, api, refusal) => {
  using p = connect(api, once(refusal()));
  await p.ask();
  await Promise.all([p.ask(), p.ask()]);
  expect(p.statuses).toContainEqual({ kind: "queued" });
});

test.each([
  ["Please try again in 20ms.", 20],
  ["Please try again in 7m12.5s. Need more tokens?", 432_500],
  ["Please try again in 1h2m3s.", 3_723_000],
  ["Please retry in 34.2s.", 34_200],
  ["Please retry after 20 seconds.", 20_000],
  ['{"retryDelay": "17s"}', 17_000],
  ['{\\"retryDelay\\": \\"17s\\"}', 17_000],
  ["Retry after 3 more tries", undefined],
])("the wait in %p", (words, waitMs) => expect(statedWaitMs(new Headers(), words, 0)).toBe(waitMs));

describe.each(FORMATS)("%s", (api) => {
  const big = { models: { a: { context: 1_000_000, output: 128_000 } } };
  const afford = (tokens) =>
    `This request requires more credits, or fewer max_tokens. You requested up to 128000 tokens, but can only afford ${tokens}. To increase, visit the settings`;
  const tooLarge = (requested) =>
    `Request too large for gpt-6 in organization org-1 on tokens per min (TPM): Limit 30000, Requested ${requested}. The input or output tokens must be reduced.`;

  test.each([
    [402, afford(9000), 9000],
    [429, tooLarge(129_000), 29_000],
    [413, tooLarge(129_000), 29_000],
    [400, "max_tokens is too large: 128000. This model supports at most 16384 completion tokens", 16_384],
    [400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens", 64_000],
    [400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192],
    [400, "The maximum tokens you requested exceeds the model limit of 10000.", 10_000],
    [
      400,
      "it has a maxOutputTokens value of 128000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
      8192,
    ],
    [400, "input length and `max_tokens` exceed context limit: 150000 + 128000 > 200000", 50_000],
  ])("a %d that names a limit is met by asking for less: %#", async (status, text, limit) => {
    using p = connect(api, (request) => (outputLimitOf(request) > limit ? { status, text } : OK), big);
    expect([(await p.ask()).kind, p.requests.map(outputLimitOf)]).toEqual(["reply", [128_000, limit]]);
  });

  test.each([
    [402, afford(12), "failed"],
    [429, "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 free model requests", "failed"],
    [429, "Rate limit reached on tokens per day (TPD). Please try again in 1h2m3s.", "failed"],
    [429, tooLarge(45_000), "overflow"],
    [400, "input length and `max_tokens` exceed context limit: 199900 + 128000 > 200000", "overflow"],
    [413, "Request exceeds the maximum size", "overflow"],
  ])("a %d that cannot pass is sent once: %#", async (status, text, kind) => {
    using p = connect(api, () => ({ status, text }), big);
    expect([(await p.ask()).kind, p.requests.length]).toEqual([kind, 1]);
  });

  test.each([
    ["a proxy's 413", () => page("<h1>413 Request Entity Too Large</h1>", 413)],
    ["a 400 on size", () => ({ status: 400, text: "Request payload size exceeds the limit: 20971520 bytes." })],
    ["a 400 on count", () => ({ status: 400, text: "At most 1 image(s) may be provided in one request." })],
  ])("after %s the oldest images are left out, and the model is told", async (_, refusal) => {
    using p = connect(api, ({ bytes }) => (bytes > 15_000 ? refusal() : OK), { models: { a: { images: true } } });
    expect((await p.ask(screenshots(4, 10_000))).kind).toBe("reply");
    const sent = JSON.stringify(p.requests.at(-1).body);
    expect([sent.match(/An image is left out/g).length, sent.includes("3333")]).toEqual([3, true]);
  });
});

test("an image limit holds at the next step, and a new image still gets a try", async () => {
  const refuse = ({ body }) => (JSON.stringify(body).includes("0000000") ? { status: 400, text: "Invalid image" } : OK);
  using p = connect("anthropic", refuse, { models: { a: { images: true } } });
  const withUnusable = screenshots(1, 10_000);
  const { reply, shape } = await p.ask(withUnusable);
  await p.ask([...withUnusable, reply, prompt("Go on")], { shape });
  await p.ask(screenshots(2, 10_000), { shape });
  expect(p.requests).toHaveLength(4);
  expect(JSON.stringify(p.requests.at(-1).body)).toContain("1111111");
});

function screenshots(count, bytes) {
  const steps = Array.from({ length: count }, (_, index) => {
    const call = { kind: "call", id: `call${index}`, name: "read", input: {} };
    const images = [{ mediaType: "image/png", base64: String(index % 10).repeat(bytes) }];
    return [
      { kind: "reply", model: "p/a", parts: [call], usage: NO_USAGE },
      { ...result(call, "Read."), images },
    ];
  });
  return [prompt("Look."), ...steps.flat()];
}

test("images are left out in batches, so that most requests extend the last", () => {
  const history = screenshots(40, 10);
  const sent = Array.from({ length: 40 }, (_, step) => withImagesWithin(history.slice(0, 3 + 2 * step), 100));
  const extended = sent.filter((each, step) => step > 0 && Bun.deepEquals(each.slice(0, -2), sent[step - 1]));
  expect(extended).toHaveLength(34);
  expect(sent.every((each) => each.at(-1).images.length === 1)).toBe(true);
  expect(Math.max(...sent.map((each) => each.flatMap(({ images = [] }) => images).length))).toBe(10);
});

test("stated waits of milliseconds do not spend the attempts at once", async () => {
  using p = connect("openai-chat", () => ({ status: 429, text: "Rate limit reached. Please try again in 20ms." }));
  await p.ask();
  expect(p.statuses.reduce((sum, { delayMs = 0 }) => sum + delayMs, 0)).toBeGreaterThan(120_000);
});

test("an agent whose history outgrows a proxy's limit in bytes goes on", async () => {
  let steps = 0;
  const script = ({ bytes, prompts }) => {
    if (bytes > 80_000) return page("<h1>413 Request Entity Too Large</h1>", 413);
    if (prompts.at(-1).includes(SUMMARIZE.slice(0, 40))) return { text: "<summary>Going on.</summary>" };
    return ++steps > 12
      ? { text: "Done." }
      : { text: "word ".repeat(3000), calls: [call("glob", { pattern: `${steps}` })] };
  };
  await using scene = new Scene(script, { git: false });
  expect(await scene.coppice("run", "Go.")).toMatchObject({ code: 0, stdout: "Done.\n" });
});
