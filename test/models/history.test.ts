import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { NO_USAGE } from "../../src/base/message.ts";
import { Histories } from "../../src/models/history.ts";
import { prompt, result } from "./support.ts";

const CALL = { kind: "call", id: "1", name: "read", input: {} };
const [MODEL, OTHER] = ["p/a", "p/mistral"].map((name) => ({ name, spec: { api: "openai-completions" } }));
const SETTING = { model: MODEL, system: "Be brief.", tools: [], level: undefined };

const text = fc.constantFrom("short", 'long "é" '.repeat(100));
const message = fc.oneof(
  text.map(prompt),
  text.map((each) => result(CALL, each)),
  text.map((each) => ({ kind: "reply", model: "p/a", parts: [{ kind: "text", text: each }, CALL], usage: NO_USAGE })),
);
const change = fc.record({
  dropped: fc.constantFrom(0, 0, 0, 1, 2),
  added: fc.array(message, { maxLength: 3 }),
  setting: fc.constantFrom({}, {}, {}, { model: OTHER }, { system: "" }, { tools: [{ name: "t" }] }, { level: "high" }),
});

async function sent(history) {
  const body = history.completeBody(JSON.stringify(history.context()));
  return [history.tokens, await new Response(body).text()];
}

test("a history that was kept is sent as a new one would be, whatever has changed since", async () => {
  const property = fc.asyncProperty(fc.array(change), async (changes) => {
    const kept = new Histories();
    let messages = [prompt("Begin.")];
    for (const { dropped, added, setting } of changes) {
      messages = [...messages.slice(0, messages.length - dropped), ...added];
      const now = { ...SETTING, ...setting };
      expect(await sent(kept.of(now, messages))).toEqual(await sent(new Histories().of(now, messages)));
    }
  });
  await fc.assert(property, { seed: 1 });
});

test("a request that extends the last converts only what is new", () => {
  const histories = new Histories();
  const first = prompt("Begin.");
  const before = histories.of(SETTING, [first]).context().messages.at(-1);
  expect(
    histories
      .of(SETTING, [first, prompt("Go on.")])
      .context()
      .messages.at(-2),
  ).toBe(before);
});
