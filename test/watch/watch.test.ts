// Records and faults that a real OpenCode cannot be made to produce on demand. The rest is in test/peers.
import { expect, test } from "bun:test";
import { watchOpenCode } from "../../src/watch/watch.ts";

const session = (id, parentID?, updated = 1, directory = "/p") => ({
  id,
  parentID,
  title: id,
  directory,
  time: { updated },
});
const family = (size) => [
  ...Array.from({ length: size }, (_, n) => session(`c${n}`, "root", 1000 - n)),
  session("root"),
];
const FINISHED = [{ info: { role: "assistant", time: { created: 1, completed: 2 }, finish: "stop" }, parts: [] }];
const OPEN = [{ info: { role: "assistant", time: { created: 1 } }, parts: [] }];

function serve(answer) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const url = new URL(request.url);
      requests.push(`${request.method} ${url.pathname}`);
      const body = await answer(url, request);
      return body instanceof Response ? body : body ? Response.json(body) : new Response("", { status: 404 });
    },
  });
  const url = server.url.origin;
  return Object.assign(watchOpenCode({ url }), { url, requests, [Symbol.dispose]: () => void server.stop(true) });
}

function serveOpenCode1(sessions, { busy = () => [], messages = () => FINISHED, abort = () => true } = {}) {
  return serve(({ pathname, searchParams }) => {
    const [, , id, verb] = pathname.split("/");
    if (pathname === "/global/health") return { healthy: true, version: "1.0.0" };
    if (pathname === "/experimental/session") return sessions.slice(0, Number(searchParams.get("limit")));
    if (id === "status")
      return Object.fromEntries(busy(searchParams.get("directory")).map((each) => [each, { type: "busy" }]));
    if (verb === "children") return sessions.filter(({ parentID }) => parentID === id);
    if (verb === "abort") return abort(id);
    return verb === "message" ? messages(id) : sessions.find((each) => each.id === id);
  });
}

const probesOf = (server) => server.requests.splice(0).flatMap((line) => /(\w+)\/message$/.exec(line)?.[1] ?? []);
const statesOf = ({ rows }) => Object.fromEntries(rows.map(({ id, state }) => [id, state]));

test("a refresh probes the newest 12 and says so, and the next takes the rest", async () => {
  using server = serveOpenCode1(family(14).reverse());

  const first = await server.refresh();
  expect(probesOf(server)).toEqual(Array.from({ length: 12 }, (_, n) => `c${n}`));
  expect(statesOf(first)).toMatchObject({ c11: "completed", c12: "unknown" });
  expect(first.notices).toEqual([expect.stringContaining("left 2 older sub-agents")]);

  const second = await server.refresh();
  expect(probesOf(server)).toEqual(["c12", "c13"]);
  expect(statesOf(second)).toMatchObject({ c0: "completed", c13: "completed" });
  expect(second.notices).toEqual([]);
});

test.each([
  ["interrupted", () => OPEN],
  ["silent", () => []],
  ["unreadable", () => new Response("", { status: 500 })],
])("%s children do not keep the probes from older ones, and are read again in turn", async (_, unsettled) => {
  let isOver = false;
  const messages = (id) => (isOver || id === "c20" ? FINISHED : unsettled());
  using server = serveOpenCode1(family(21), { messages });
  expect(statesOf(await server.settle()).c20).toBe("completed");

  isOver = true;
  for (let refreshes = 0; refreshes < 6; refreshes++) await server.refresh();
  expect(new Set(Object.values(statesOf(await server.refresh())))).toEqual(new Set(["completed", "idle"]));
});

test("an ending is forgotten once the child has been given more to do", async () => {
  const sessions = family(1);
  let messages = FINISHED;
  using server = serveOpenCode1(sessions, { messages: () => messages });
  expect(statesOf(await server.refresh()).c0).toBe("completed");
  sessions[0].time.updated++;
  messages = OPEN;
  expect(statesOf(await server.refresh()).c0).toBe("interrupted");
});

test("a turn that starts during a refresh is not taken for one that was cut off", async () => {
  const busy = [];
  using server = serveOpenCode1(family(1), { busy: () => busy, messages: (id) => busy.push(id) && OPEN });
  expect(statesOf(await server.refresh()).c0).toBe("running");
});

test("neither the user nor a child's answer can pass for a notice", async () => {
  const tag = (id) => `<task id="${id}" state="completed">`;
  const parts = [
    { type: "text", text: tag("c0") },
    { type: "text", synthetic: true, text: `${tag("c1")}\n${tag("c2")}` },
  ];
  const notices = [{ info: { role: "user", time: { created: 2000 } }, parts }];
  using server = serveOpenCode1(family(3), { messages: (id) => (id === "root" ? notices : []) });
  expect(statesOf(await server.refresh())).toMatchObject({ c0: "unknown", c1: "completed", c2: "unknown" });
});

test("on OpenCode 2, an earlier turn's outcome does not cover a turn that was cut off", async () => {
  const listed = { location: { directory: "/p" }, outcome: "succeeded", time: { updated: 1, idle: 2, busy: 3 } };
  const answers = {
    "/api/info": { version: "2.0.0", pid: 1 },
    "/api/session": { data: [{ ...listed, id: "child", parentID: "gone" }] },
    "/api/session/active": { data: {} },
    "/api/session/child/message": { data: [{ type: "idle", outcome: "succeeded", time: { created: 2 } }] },
  };
  using server = serve(({ pathname }) => answers[pathname]);
  expect((await server.refresh()).rows).toMatchObject([{ id: "child", parent: null, state: "interrupted" }]);
});

test("a cut list keeps parents, their other children and busy conversations", async () => {
  using server = serveOpenCode1(family(300), { busy: () => ["c299"] });
  const { rows, notices } = await server.refresh();
  expect(rows).toHaveLength(301);
  expect(rows.slice(-2)).toMatchObject([{ id: "c299", parent: "root", canStop: true }, { id: "root" }]);
  expect(notices[0]).toContain("newest 200");
});

test("a busy child stays listed, however many newer conversations and folders come", async () => {
  const sessions = family(60);
  const busy = sessions.slice(0, 60).map(({ id }) => id);
  using server = serveOpenCode1(sessions, { busy: (directory) => (directory === "/p" ? busy : []) });
  await server.refresh();
  sessions.unshift(...Array.from({ length: 300 }, (_, n) => session(`s${n}`, undefined, 5000 - n, `/s${n % 20}`)));
  const { rows } = await server.refresh();
  expect(rows.filter(({ canStop }) => canStop).map(({ id }) => id)).toEqual(busy);
});

test("a tree whose older children are not yet listed says so", async () => {
  const roots = Array.from({ length: 201 }, (_, n) => session(`s${n}`, undefined, 5000 - n));
  using server = serveOpenCode1([...roots, session("old", "s199")]);
  const partial = ({ rows }) => rows.filter(({ hasAllChildren }) => !hasAllChildren).map(({ id }) => id);
  expect(partial(await server.refresh())).toContain("s199");
  const settled = await server.settle();
  expect(partial(settled)).toEqual([]);
  expect(settled.rows.at(-1)).toMatchObject({ id: "old", parent: "s199" });
});

test("on OpenCode 1, a request that a stopped turn left behind is not waited for", async () => {
  const request = (sessionID) => ({ sessionID, permission: "bash", patterns: ["ls"], tool: { messageID: "m" } });
  const answers = {
    "/global/health": { healthy: true, version: "1.0.0" },
    "/experimental/session": family(2),
    "/session/status": { c0: { type: "busy" }, c1: { type: "busy" } },
    "/permission": [request("c0"), request("c1")],
    "/session/c0/message/m": OPEN[0],
    "/session/c1/message/m": FINISHED[0],
  };
  using server = serve(({ pathname }) => answers[pathname]);
  expect((await server.refresh()).rows.map(({ waitsFor }) => waitsFor)).toEqual(["permission", null, null]);
});

test("a server that has never answered has no last reading to give", async () => {
  using server = serve(() => Promise.withResolvers().promise);
  const watcher = watchOpenCode({ url: server.url, patienceMs: 50 });
  await expect(watcher.latest()).rejects.toThrow("has not answered for 0.05 s");
});

test("a conversation's id cannot name another path", async () => {
  using server = serveOpenCode1(family(1));
  await expect(server.conversation("../config")).rejects.toMatchObject({ code: "opencode_no_such" });
  expect(server.requests).not.toContain("GET /config");
});

const inFolders = (count, stepMs) =>
  Array.from({ length: count }, (_, n) => session(`s${n}`, undefined, 1e12 - n * stepMs, `/s${n}`));
const busyInEach = { busy: (directory) => [directory.slice(1)] };

test("status is asked of 8 new folders in a refresh, and one that was not asked yet is unknown", async () => {
  using server = serveOpenCode1(inFolders(9, 1), busyInEach);
  const first = await server.refresh();
  expect(Object.values(statesOf(first))).toEqual([...Array(8).fill("running"), "unknown"]);
  expect(first.notices).toEqual([expect.stringContaining("not asked yet: 1")]);

  const second = await server.refresh();
  expect(Object.values(statesOf(second))).toEqual(Array(9).fill("running"));
  expect(second.notices).toEqual([]);
});

test("one look finds a busy child behind 300 newer conversations in 30 folders", async () => {
  const newer = Array.from({ length: 300 }, (_, n) => session(`s${n}`, undefined, 5000 - n, `/s${n % 30}`));
  using server = serveOpenCode1([...newer, ...family(1)], { busy: (directory) => (directory === "/p" ? ["c0"] : []) });
  const states = statesOf(await server.settle());
  expect(states).toMatchObject({ c0: "running", root: "idle" });
  expect(Object.values(states)).not.toContain("unknown");
});

test("a folder that is long out of use is not loaded until its conversation is opened", async () => {
  using server = serveOpenCode1(inFolders(9, 30 * 24 * 3600_000), busyInEach);
  const watch = await server.settle();
  expect(statesOf(watch)).toMatchObject({ s7: "running", s8: "unknown" });
  expect(watch.notices).toEqual([expect.stringContaining("out of use longest: 1")]);

  await server.conversation("s8");
  expect(statesOf(await server.refresh()).s8).toBe("running");
});

test("a repeated, malformed or path-like entry spoils nothing else", async () => {
  using server = serveOpenCode1([session("a"), session("a"), session("../b"), { id: 5 }, session("c", "../../d")]);
  const { rows, notices } = await server.refresh();
  expect(rows).toMatchObject([{ id: "a" }, { id: "c", parent: null, state: "completed" }]);
  expect(notices).toEqual([expect.stringContaining("Left out 2")]);
  expect(server.requests).not.toContain("GET /d");
});

test.each([
  ["fails", () => new Response("", { status: 500 })],
  ["has another shape", () => [{ info: 1 }]],
  ["is too large", () => new Response(JSON.stringify(FINISHED).padEnd(33 * 2 ** 20))],
])("a transcript that %s leaves only its own row unknown", async (_, bad) => {
  using server = serveOpenCode1(family(2), { messages: (id) => (id === "c0" ? bad() : FINISHED) });
  const [broken, sound] = (await server.refresh()).rows;
  expect(broken).toMatchObject({ state: "unknown", evidence: expect.stringContaining("could not be read") });
  expect(sound.state).toBe("completed");
});

test("stop goes by the server's state now, and a refusal sends nothing", async () => {
  let busy = ["root", "c0", "c1", "orphan"];
  const abort = (id) => busy.splice(busy.indexOf(id), 1);
  using server = serveOpenCode1([...family(2), session("orphan", "gone")], { busy: () => busy, abort });
  await server.refresh();
  busy = ["root", "c0", "orphan"];

  const refusals = {
    c1: "opencode_not_busy",
    root: "opencode_not_child",
    orphan: "opencode_not_child",
    x: "opencode_no_such",
  };
  for (const [id, code] of Object.entries(refusals)) await expect(server.stop(id)).rejects.toMatchObject({ code });
  await expect(server.background("c0")).rejects.toMatchObject({ code: "opencode_no_background" });
  await server.stop("c0");

  expect(server.requests.filter((line) => line.startsWith("POST"))).toEqual(["POST /session/c0/abort"]);
});

test.each([
  ["a web page", () => new Response("<html>"), "not_opencode"],
  ["other JSON", () => ({ version: "1" }), "not_opencode"],
  ["a redirect", () => Response.redirect("/elsewhere"), "not_opencode"],
  ["a demand for a password", () => new Response("", { status: 401 }), "opencode_password"],
])("%s is refused by name", async (_, answer, code) => {
  using server = serve(answer);
  await expect(server.refresh()).rejects.toMatchObject({ code });
  expect(server.requests).not.toContain("GET /elsewhere");
});

test("a server that never answers, or never ends its answer, times out", async () => {
  const endless = () => new Response(new ReadableStream({ start: (stream) => stream.enqueue("{") }));
  for (const answer of [() => Promise.withResolvers().promise, endless]) {
    using server = serve(answer);
    await expect(watchOpenCode({ url: server.url, timeoutMs: 50 }).refresh()).rejects.toThrow(
      "no answer within 0.05 s",
    );
  }
});

test("a URL is taken as people type it, and one with a login is refused without repeating it", async () => {
  using server = serveOpenCode1([]);
  const url = ` ${server.url.replace("http://", "")}/ `;
  expect(await watchOpenCode({ url }).refresh()).toEqual({ version: "1.0.0", rows: [], notices: [] });
  expect(() => watchOpenCode({ url: "file:///p" })).toThrow("not an HTTP URL");
  expect(() => watchOpenCode({ url: server.url.replace("//", "//me:secret@") })).toThrow(
    /^(?!.*secret).*holds a login/,
  );
});

test("refreshes that overlap share one reading", async () => {
  using server = serveOpenCode1(family(1));
  await Promise.all([server.refresh(), server.refresh()]);
  expect(probesOf(server)).toEqual(["c0"]);
});

test("the password for a loopback server never goes to a proxy", async () => {
  using server = serveOpenCode1([]);
  using proxy = serve(() => undefined);
  const module = JSON.stringify(`${import.meta.dir}/../../src/watch/watch.ts`);
  const code = `await require(${module}).watchOpenCode({ url: "${server.url}", password: "secret" }).refresh()`;
  const client = Bun.spawn([process.execPath, "-e", code], { env: { http_proxy: proxy.url } });
  expect(await client.exited).toBe(0);
  expect(proxy.requests).toEqual([]);
});
