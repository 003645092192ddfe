import { expect, test } from "bun:test";
import { formatTokens } from "../../src/base/format.ts";
import { parsePatch } from "../../src/base/patch.ts";
import { parseAnswer } from "../../src/fronts/view/requests.ts";
import { intervalsOf, scaleOf } from "../../src/fronts/web/agent/intervals.ts";
import { Scene } from "../support/scene.ts";

test("git's patches are read whatever the files are named or hold", async () => {
  const files = { "old name": "one\ntwo\nthree\nfour\n", "a b/c.sql": "-- gone\nkept\n", gone: "x\n" };
  await using scene = new Scene(() => ({}), { files });
  scene.git("mv", "old name", "né\tw");
  scene.git("rm", "-q", "gone");
  scene.write("a b/c.sql", "kept\n++ come\ndiff --git a/x b/x\n");
  scene.write('bi"nary é', "\0");
  scene.git("add", "-A");

  const parsed = parsePatch(scene.git("diff", "--cached", "-M"));

  expect(parsed.map(({ path }) => path)).toEqual(["a b/c.sql", 'bi"nary é', "gone", "né\tw"]);
  expect(parsed[0].lines.slice(1)).toEqual([
    { kind: "removed", text: "-- gone", before: 1 },
    { kind: "kept", text: "kept", before: 2, after: 1 },
    { kind: "added", text: "++ come", after: 2 },
    { kind: "added", text: "diff --git a/x b/x", after: 3 },
  ]);
  expect(parsed[1].lines.at(-1).text).toStartWith("Binary files");
});

test("the timeline shortens a night in which nothing ran", () => {
  const changes = [
    [0, "running"],
    [400, "waiting"],
    [1000, "idle"],
    [50_000_000, "running"],
  ];
  const spans = intervalsOf(
    changes.map(([at, state]) => ({ agentId: "a", at, body: { type: "state", state } })),
    50_001_000,
  );

  const { percentAt, timeAt, pauses } = scaleOf(spans);

  expect(spans.map(({ from, to }) => to - from)).toEqual([400, 600, 1000]);
  expect(pauses).toEqual([{ from: 1000, to: 50_000_000 }]);
  expect([0, 1000, 50_000_000, 50_001_000].map((at) => Math.round(percentAt(at)))).toEqual([0, 48, 52, 100]);
  expect(timeAt(percentAt(400))).toBeCloseTo(400);
});

test("the timeline ends every bar where the daemon was last known to run", () => {
  const events = [
    { agentId: "a", at: 0, body: { type: "state", state: "waiting" } },
    { agentId: "b", at: 300, body: { type: "state", state: "running" } },
    { agentId: "a", at: 9000, body: { type: "restart", aliveAt: 100 } },
  ];

  const spans = intervalsOf(events, 9500).map(({ agentId, from, to }) => `${agentId} ${from}-${to}`);

  expect(spans).toEqual(["a 0-300", "b 300-300", "a 9000-9500", "b 9000-9500"]);
});

test("a count of tokens changes its unit where rounding reaches it", () => {
  const counts = [999, 1000, 9949, 9950, 999_499, 999_900, 999_950_000];
  expect(counts.map(formatTokens)).toEqual(["999", "1.0k", "9.9k", "10k", "999k", "1.0M", "1.0B"]);
});

test.each(["no ./a.sh does it", "No, ./a.sh does it", "deny: ./a.sh does it"])("%j keeps its whole reason", (typed) => {
  expect(parseAnswer({ kind: "permission" }, typed)).toEqual({ kind: "no", reason: "The user said: ./a.sh does it" });
});
