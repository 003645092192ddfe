import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { nextProbe, rowOf } from "../../src/watch/derive.ts";

const session = (id, parent?) => ({ id, parent, title: id, type: "general", directory: "/p", updatedAt: 10, usd: 0 });

function evidenceOf(sessions, { busy = [], transcripts = {}, offersBackground = true } = {}) {
  return {
    sessions: new Map(sessions.map((each) => [each.id, each])),
    busy: new Map(sessions.map(({ id }) => [id, busy.includes(id)])),
    transcripts: new Map(Object.entries(transcripts)),
    waits: new Map(),
    incomplete: new Set(),
    offersBackground,
  };
}

/** The row of a root's only child, with both transcripts read. */
function childRow({ turn = undefined, mentions = [], ...rest }) {
  const child = session("child", "root");
  const transcripts = { child: { turn: turn && { state: turn, at: 10 }, mentions: [] }, root: { mentions } };
  return rowOf(child, evidenceOf([session("root"), child], { transcripts, ...rest }));
}

const notice = (state, more = {}) => ({ source: "notice", child: "child", state, at: 20, ...more });
const call = (state, more = {}) => notice(state, { source: "call", ...more });

test.each([
  ["busy outranks an ended turn", { busy: ["child"], turn: "failed" }, "running", "is busy"],
  ["an ended turn outranks a notice", { turn: "cancelled", mentions: [notice("completed")] }, "cancelled", "last turn"],
  ["a notice outranks a call", { turn: "open", mentions: [notice("failed"), call("completed")] }, "failed", "notice"],
  ["the latest notice counts", { mentions: [notice("failed"), notice("completed")] }, "completed", "notice"],
  ["a finished foreground call settles it", { turn: "open", mentions: [call("completed")] }, "completed", "foreground"],
  ["a background call proves nothing", { mentions: [call("background")] }, "unknown", "no notice"],
  ["a call that has not returned proves nothing", { mentions: [call("blocking")] }, "unknown", "no notice"],
  ["a later call voids an earlier", { mentions: [call("completed"), call("background")] }, "unknown", "no notice"],
  ["a sibling's notice proves nothing", { mentions: [notice("completed", { child: "x" })] }, "unknown", "no notice"],
  ["an open turn was cut off", { turn: "open", mentions: [call("background")] }, "interrupted", "never ended"],
  ["an old notice is void", { turn: "open", mentions: [notice("completed", { at: 5 })] }, "interrupted", "never ended"],
  ["an unclear turn is not guessed at", { turn: "unclear" }, "unknown", "no turn that ended"],
])("%s", (_, given, state, evidence) => {
  expect(childRow(given)).toMatchObject({ state, evidence: expect.stringContaining(evidence) });
});

test("a cancelled child was interrupted only if its parent's call for that same turn was", () => {
  const child = { ...session("child", "root"), startedAt: 5, ended: { state: "cancelled", at: 10 } };
  const stateGiven = (...mentions) =>
    rowOf(child, evidenceOf([session("root"), child], { transcripts: { root: { mentions } } })).state;
  expect(stateGiven(call("interrupted", { at: 9 }))).toBe("interrupted");
  expect(stateGiven(call("interrupted", { at: 4 }))).toBe("cancelled");
  expect(stateGiven(call("interrupted", { at: 6 }), call("cancelled"))).toBe("cancelled");
  expect(stateGiven(call("interrupted", { child: "x" }))).toBe("cancelled");
});

test("an unknown row says what could not be checked", () => {
  const child = session("child", "root");
  const evidence = evidenceOf([session("root"), child], { transcripts: { child: "unreadable" } });
  expect(rowOf(child, evidence).evidence).toBe(
    "It is not busy; its transcript could not be read; its parent's was not probed.",
  );
});

test("a conversation with no status is not taken for idle", () => {
  const root = session("root");
  expect(rowOf(root, evidenceOf([root])).state).toBe("idle");
  expect(rowOf(root, { ...evidenceOf([root]), busy: new Map() }).state).toBe("unknown");
});

test("only a busy child of a known parent can be stopped", () => {
  const sessions = [session("root"), session("busy", "root"), session("quiet", "root"), session("orphan", "gone")];
  sessions.push(session("loop", "loop"));
  const evidence = evidenceOf(sessions, { busy: ["root", "busy", "orphan", "loop"] });
  expect(sessions.filter((each) => rowOf(each, evidence).canStop).map(({ id }) => id)).toEqual(["busy"]);
});

test("only a child that blocks its parent can go to the background, where the server offers it", () => {
  const can = (given) => childRow({ busy: ["root", "child"], mentions: [call("blocking")], ...given }).canBackground;
  const unnamed = call("blocking", { child: undefined });
  expect(can({})).toBe(true);
  expect(can({ mentions: [unnamed] })).toBe(true);
  expect(can({ mentions: [call("background"), unnamed] })).toBe(false);
  expect(can({ offersBackground: false })).toBe(false);
  expect(can({ busy: ["child"] })).toBe(false);
  expect(can({ busy: ["root"] })).toBe(false);
});

test("a parent is probed only when the child's own transcript settles nothing", () => {
  const child = session("child", "root");
  const after = (transcripts) => nextProbe(child, evidenceOf([session("root"), child], { transcripts }));
  expect(after({})).toBe("child");
  expect(after({ child: { turn: { state: "completed", at: 1 }, mentions: [] } })).toBeUndefined();
  expect(after({ child: "unreadable" })).toBe("root");
  expect(after({ child: "unreadable", root: "unreadable" })).toBeUndefined();
});

test("the members of a cycle become roots, and keep their other children", () => {
  const sessions = [session("a", "b"), session("b", "a"), session("c", "a")];
  expect(sessions.map((each) => rowOf(each, evidenceOf(sessions)).parent)).toEqual([null, null, "a"]);
});

test("whatever the recorded parents, the rows form trees", () => {
  const parents = fc.array(fc.option(fc.nat(9).map(String), { nil: undefined }), { minLength: 1, maxLength: 8 });
  const property = fc.property(parents, (recorded) => {
    const sessions = recorded.map((parent, index) => session(`${index}`, parent));
    const rows = sessions.map((each) => rowOf(each, evidenceOf(sessions)));
    const below = (id) => rows.filter((row) => row.parent === id).flatMap((row) => [row.id, ...below(row.id)]);
    expect(below(null).sort()).toEqual(sessions.map(({ id }) => id));
  });
  fc.assert(property, { seed: 1 });
});

test("a title cannot drive the terminal", () => {
  const root = { ...session("root"), title: "one\n\u001b[2Jtwo" };
  expect(rowOf(root, evidenceOf([root])).title).toBe("one ␛[2Jtwo");
});
