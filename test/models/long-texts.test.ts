import { expect, test } from "bun:test";
import { systemClock } from "../../src/base/clock.ts";
import { NO_USAGE } from "../../src/base/message.ts";
import { attempt } from "../../src/models/attempt.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bodyRecorder, KEY, prompt, result } from "./support.ts";

const LONG = `${'$& $1 "é" 🙈\n'.repeat(100)}end`;
const images = [{ mediaType: "image/png", base64: "aGk=" }];

/** The body of a request whose reply and results hold `text`: a plain one, an error, and each of those with an image. */
async function bodyWith(name, api, text) {
  using server = bodyRecorder();
  const providers = { [name.split("/")[0]]: { api, baseUrl: server.baseUrl, apiKey: KEY } };
  const model = await resolveModel(name, { providers, env: {}, logins: {} });
  const kinds = [{}, { isError: true }, { images }, { isError: true, images }];
  const calls = kinds.map((_, index) => ({ kind: "call", id: `call0000${index}`, name: "read", input: {} }));
  const messages = [
    prompt("Read"),
    { kind: "reply", model: name, parts: [{ kind: "text", text }, ...calls], usage: NO_USAGE },
    ...calls.map((call, index) => ({ ...result(call, `${index}${text}`), ...kinds[index] })),
  ];
  await attempt(
    { model, system: "", tools: [], messages, cacheKey: "k", signal: new AbortController().signal },
    systemClock,
  );
  return server.body;
}

test.each([
  ["p/a", "openai-chat"],
  ["p/a", "openai-responses"],
  ["p/a", "anthropic"],
  ["google/gemini-pro-latest", undefined],
  ["mistral/mistral-large-latest", undefined],
])("%s (%s) is sent a long text just as it is a short one", async (name, api) => {
  const around = (await bodyWith(name, api, "SHORT")).split("SHORT");
  expect(around).toHaveLength(6);
  const expected = around.join(JSON.stringify(LONG).slice(1, -1));

  expect(await bodyWith(name, api, LONG)).toBe(expected);
  expect(await bodyWith(name, api, `\uD83D${LONG}`)).toBe(expected);
});
