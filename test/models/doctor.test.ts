import { expect, test } from "bun:test";
import { systemClock } from "../../src/base/clock.ts";
import { probeModel } from "../../src/models/probe.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { Scene } from "../support/scene.ts";
import { billed } from "./billing.ts";
import { connect } from "./support.ts";

const lookUp = { name: "look_up", input: { number: 97 } };
const sound = ({ results }) => (results[0] ? { text: `It is ${results[0]}.` } : { reasoning: "97", calls: [lookUp] });

test("doctor --live takes the model through a call, its reasoning and the cache, and gives the cost", async () => {
  await using scene = new Scene(billed(sound, systemClock).answer, { api: "anthropic", model: { reasoning: true } });
  await scene.coppice("doctor");
  expect(scene.model.requests).toHaveLength(0);

  const { code, stdout } = await scene.coppice("doctor", "--live");

  expect(stdout).toMatch(/✓ call .*97.*\n✓ replay .*took back its reasoning.*\n✓ cache .*k tokens.*\n✓ cost +\$0\.0/);
  expect([code, scene.model.requests.length]).toEqual([0, 2]);
  expect(scene.model.requests[0].tools).toContain("bash");
  expect((await scene.coppice("doctor", "--live", "--model", "fake/none")).stdout).toMatch(/✗ call +There is no model/);
});

test.each([
  ["a bad key", () => ({ status: 401, text: "No" }), ["call error"], /coppice login/],
  ["a long wait", () => ({ status: 429, text: "Rate limit. Try again in 50s" }), ["call error"], /50s/],
  ["no tool calling", () => ({ text: "<tool_call>" }), ["call error"], /did not call.*<tool_call>/],
  [
    "a refused replay",
    (request) => (request.replies ? { status: 400, text: "Bad signature" } : sound(request)),
    ["call ok", "replay error"],
    /signature/,
  ],
  [
    "an unread result",
    (request) => (request.replies ? { text: "Eh?" } : sound(request)),
    ["call ok", "replay warning", "cache warning"],
    /Eh\?/,
  ],
])("%s is named", async (_, script, levels, cause) => {
  using p = connect("openai-chat", script);
  const model = await resolveModel("p/a", p.source);
  const findings = await probeModel({ model, tools: [], clock: systemClock, signal: new AbortController().signal });
  expect(findings.map(({ name, level }) => `${name} ${level}`)).toEqual([...levels, "cost ok"]);
  expect(JSON.stringify(findings)).toMatch(cause);
});
