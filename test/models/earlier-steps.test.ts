import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { systemClock } from "../../src/base/clock.ts";
import { NO_USAGE } from "../../src/base/message.ts";
import { attempt } from "../../src/models/attempt.ts";
import { Histories } from "../../src/models/history.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bodyRecorder, KEY, prompt, result } from "./support.ts";

const TOOLS = [{ name: "read", description: "Read.", parameters: { type: "object", properties: {} } }];
const images = [{ mediaType: "image/png", base64: "aGk=" }];

const text = fc.constantFrom("short", "", "\uD83D", 'long "é" $& 🙈\n'.repeat(40));
const step = fc.record({
  model: fc.constantFrom("p/a", "p/a", "other/b"),
  said: text,
  thought: fc.boolean(),
  results: fc.array(fc.record({ text, images: fc.constantFrom(undefined, images) }), { maxLength: 2 }),
  mail: fc.array(text, { maxLength: 2 }),
});

function messagesOf({ model, said, thought, results, mail }) {
  // The ids repeat from step to step, as some servers' do.
  const calls = results.map((_, index) => ({ kind: "call", id: `call|${index}`, name: "read", input: {} }));
  const reasoning = thought ? [{ kind: "reasoning", text: "Hm.", signature: "reasoning_content" }] : [];
  const parts = [...reasoning, { kind: "text", text: said }, ...calls];
  return [
    { kind: "reply", model, api: "openai-completions", parts, usage: NO_USAGE },
    ...calls.map((call, index) => ({ ...result(call, ""), ...results[index] })),
    ...(calls.length + mail.length > 0 ? mail : ["Go on."]).map(prompt),
  ];
}

/** Gives the bodies that a chat server with these `compat` options is sent. */
async function chatServer(compat) {
  const server = bodyRecorder();
  const providers = { p: { api: "openai-chat", baseUrl: server.baseUrl, apiKey: KEY } };
  const model = await resolveModel("p/a", { providers, env: {}, logins: {} });
  Object.assign(model.spec, { compat, reasoning: true, input: ["text", "image"] });
  const setting = { model, system: "Be brief.", tools: TOOLS };
  return {
    async bodyOf(messages, histories) {
      const request = { ...setting, messages, effort: "off", cacheKey: "k", signal: new AbortController().signal };
      await attempt(request, systemClock, { histories });
      return server.body;
    },
    givenToPi: (messages, histories) => histories.of({ ...setting, level: undefined }, messages).context().messages,
    [Symbol.dispose]: server[Symbol.dispose],
  };
}

/** Has pi-ai convert the whole history at once. */
const whole = { of: (...given) => Object.assign(new Histories().of(...given), { observePayload: () => undefined }) };

test.each([
  [{}],
  [{ cacheControlFormat: "anthropic", supportsDeveloperRole: false }],
  [{ requiresAssistantAfterToolResult: true, requiresToolResultName: true }],
  [{ requiresThinkingAsText: true, requiresReasoningContentOnAssistantMessages: true }],
])("a request is the same as pi-ai makes of the whole history, with %j", async (compat) => {
  using server = await chatServer(compat);
  const property = fc.asyncProperty(fc.array(fc.array(step, { maxLength: 2 }), { maxLength: 6 }), async (requests) => {
    const kept = new Histories();
    const messages = [prompt("Begin.")];
    for (const steps of requests) {
      messages.push(...steps.flatMap(messagesOf));
      expect(await server.bodyOf([...messages], kept)).toBe(await server.bodyOf([...messages], whole));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("pi-ai is given only the last step again", async () => {
  using server = await chatServer({});
  const kept = new Histories();
  const one = { model: "p/a", said: "Reading.", results: [{ text: "Read." }], mail: [] };
  const messages = [prompt("Begin."), ...[one, one, one].flatMap(messagesOf)];

  const { messages: sent } = JSON.parse(await server.bodyOf(messages, kept));

  expect(sent).toHaveLength(8);
  expect(server.givenToPi(messages, kept).map(({ role }) => role)).toEqual(["system", "assistant", "toolResult"]);
});
