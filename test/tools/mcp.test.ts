import { expect, test } from "bun:test";
import { join } from "node:path";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { serversByPrefix } from "../../src/tools/mcp/names.ts";
import { McpServers } from "../../src/tools/mcp/servers.ts";
import { isAlive, until } from "../support/scene.ts";
import { fixtureServer } from "./mcp-fixture.ts";
import { refusal, workbench } from "./workbench.ts";

const serve = (fetch) => Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });

/** One server named `s`: the fixture over stdio, with `changes` to its definition. */
function setUp(changes = {}) {
  const bench = workbench({ pids: "" });
  const timers = new Set();
  const clock = {
    now: () => 0,
    after(delayMs, fire) {
      const timer = { delayMs, fire };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  const program = { command: process.execPath, args: [join(import.meta.dir, "mcp-fixture.ts")], cwd: bench.root };
  const servers = { s: { kind: "stdio", ...program, env: { PID_LOG: bench.path("pids") }, ...changes } };
  const mcp = new McpServers(bench.home, clock);
  return {
    ...{ bench, mcp, servers, timers },
    async list() {
      const listed = await mcp.list(servers, bench.context.env);
      return { specs: listed.flatMap(({ specs }) => specs), problems: listed.flatMap(({ problems }) => problems) };
    },
    call: (name, input = {}, { env = bench.context.env, ...rest } = {}) =>
      bench.run(mcp.tool(`mcp__s__${name}`, servers, env), input, rest),
    pids: () => bench.get("pids").split("\n").slice(0, -1),
    pass(ms) {
      for (const timer of [...timers]) if (timer.delayMs <= ms && timers.delete(timer)) timer.fire();
    },
    async [Symbol.asyncDispose]() {
      await mcp.close();
      bench[Symbol.dispose]();
    },
  };
}

/** Starts a call that never answers, and resolves once the server has it. */
async function hang(world, changes) {
  const arrived = Promise.withResolvers();
  using gate = serve(() => new Response(arrived.resolve()));
  const outcome = refusal(world.call("hang", { gate: gate.url.href }, changes));
  await arrived.promise;
  await gate.stop();
  return { outcome };
}

test("50 agents share one process, which ends at shutdown", async () => {
  await using world = setUp();
  const agents = Array.from({ length: 50 }, (_, n) => String(n));
  const answers = agents.map((text) => world.list().then(() => world.call("echo", { text })));
  expect(await Promise.all(answers)).toEqual(agents.map((text) => ({ text })));
  expect(world.pids().map(isAlive)).toEqual([true]);
  await world.mcp.close();
  expect(world.pids().map(isAlive)).toEqual([false]);
  expect(world.timers.size).toBe(0);
  expect((await refusal(world.call("token"))).code).toBe("mcp_closed");
});

test("names are valid, distinct and sorted, and each reaches its own tool", async () => {
  await using world = setUp();
  const names = (await world.list()).specs.map(({ name }) => name);
  expect(names).toEqual([...new Set(names)].sort());
  for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
  const odd = names.map((name) => name.slice("mcp__s__".length)).filter((name) => /^(a_b|long)/.test(name));
  const answers = await Promise.all(odd.map(async (name) => (await world.call(name)).text));
  expect(answers).toEqual(["a_b", "a.b", "long".repeat(20)]);
  expect((await refusal(world.call("nothing"))).code).toBe("mcp_no_tool");
  expect(world.mcp.tool("mcp__other__echo", world.servers, {})).toBeUndefined();
  const prefixes = [...serversByPrefix(["a", "a_", "a__b", "a.b", "日本", "x".repeat(99)]).keys()];
  expect(prefixes.map((prefix) => prefixes.filter((other) => other.startsWith(prefix)).length)).toEqual(
    Array(6).fill(1),
  );
});

test("images come through, a bad one as a note, and bad input as an error", async () => {
  await using world = setUp();
  const { text, images } = await world.call("picture");
  expect(images).toHaveLength(1);
  expect(text).toContain("Cannot decode");
  expect((await world.call("echo", { text: 1 })).isError).toBe(true);
  const large = "é".repeat(1e6);
  expect((await world.call("echo", { text: large })).text === large).toBe(true);
});

test("trees with different environments do not share a process", async () => {
  await using world = setUp();
  for (const TOKEN of ["one", "two"]) expect((await world.call("token", {}, { env: { TOKEN } })).text).toBe(TOKEN);
});

test("a server that dies is reported and restarted, and an idle one released", async () => {
  await using world = setUp();
  const before = JSON.stringify(await world.list());
  expect((await refusal(world.call("die"))).message).toContain("code 3: out of cheese");
  expect(await world.call("echo", { text: "back" })).toEqual({ text: "back" });
  world.pass(15 * 60_000);
  await until(() => !world.pids().some(isAlive));
  expect(JSON.stringify(await world.list())).toBe(before);
  expect(world.pids()).toHaveLength(3);
});

test("a stop frees a call and spares the server; a call past the limit replaces it", async () => {
  await using world = setUp();
  const stop = new AbortController();
  const stopped = await hang(world, { signal: stop.signal });
  stop.abort(new Error("stopped"));
  expect((await stopped.outcome).message).toBe("stopped");
  const late = await hang(world);
  expect(world.pids()).toHaveLength(1);
  world.pass(300_000);
  expect((await late.outcome).message).toContain("no answer within 300 s");
  expect(await world.call("echo", { text: "back" })).toEqual({ text: "back" });
  await until(() => !isAlive(world.pids()[0]));
});

test("a server that never greets is a problem once, not a wait for every agent", async () => {
  await using world = setUp({ command: "sh", args: ["-c", 'echo $$ >> "$PID_LOG"; exec sleep 100'] });
  const listing = world.list();
  await until(() => world.pids().length > 0);
  world.pass(30_000);
  expect(await listing).toEqual({ specs: [], problems: [expect.stringContaining("no answer within 30 s")] });
  expect(await world.list()).toEqual(await listing);
  await until(() => !world.pids().some(isAlive));
});

test("a server that cannot start does not keep the others out", async () => {
  await using world = setUp();
  world.servers.missing = { ...world.servers.s, command: world.bench.path("missing") };
  world.servers.quitter = { ...world.servers.s, command: "sh", args: ["-c", "echo no token >&2; exit 1"] };
  const { specs, problems } = await world.list();
  expect(specs).toHaveLength(8);
  expect(problems).toEqual([expect.stringContaining("Cannot start"), expect.stringContaining("no token")]);
});

test("a server ends when the daemon is killed", async () => {
  await using world = setUp();
  const script = `
    const { McpServers } = await import(${JSON.stringify(join(import.meta.dir, "../../src/tools/mcp/servers.ts"))});
    const mcp = new McpServers(${JSON.stringify(world.bench.home)}, { now: Date.now, after: () => () => {} });
    await mcp.list(${JSON.stringify(world.servers)}, {});
    process.kill(process.pid, "SIGKILL");`;
  await Bun.spawn([process.execPath, "-e", script], { cwd: world.bench.root, env: world.bench.context.env }).exited;
  expect(world.pids()).toHaveLength(1);
  await until(() => !world.pids().some(isAlive));
});

test("an HTTP server gets its headers, and its absence is an error", async () => {
  const handler = createMcpHandler(fixtureServer);
  using site = serve((request) =>
    request.headers.get("x-key") === "k" ? handler.fetch(request) : new Response("", { status: 403 }),
  );
  await using world = setUp({ kind: "http", url: site.url.href, headers: { "x-key": "k" } });
  expect(await world.call("echo", { text: "hi" })).toEqual({ text: "hi" });
  await site.stop(true);
  expect((await refusal(world.call("echo", { text: "hi" }))).code).toBe("mcp_failed");
});

test("an HTTP session that the server forgot is opened again", async () => {
  const sessions = new Map();
  using site = serve(async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await fixtureServer().connect(transport);
    return transport.handleRequest(request);
  });
  await using world = setUp({ kind: "http", url: site.url.href, headers: {} });
  for (const text of ["first", "second"]) {
    expect(await world.call("echo", { text })).toEqual({ text });
    sessions.clear();
  }
});

test.each(["sse", "http"])("an SSE server works when declared as %s, and a cut stream fails its call", async (kind) => {
  let transport = null;
  using site = serve(async (request) => {
    if (request.headers.get("x-key") !== "k") return new Response("", { status: 403 });
    if (request.url.endsWith("/post")) return new Response(transport.onmessage(await request.json()), { status: 202 });
    if (request.method !== "GET") return new Response("", { status: 405 });
    const events = new ReadableStream({
      async start(stream) {
        const send = async (message) => stream.enqueue(`data: ${JSON.stringify(message)}\n\n`);
        transport = { send, start: async () => stream.enqueue("event: endpoint\ndata: /post\n\n") };
        transport.close = async () => stream.close();
        await fixtureServer().connect(transport);
      },
    });
    return new Response(events, { headers: { "content-type": "text/event-stream" } });
  });
  await using world = setUp({ kind, url: site.url.href, headers: { "x-key": "k" } });
  const { outcome } = await hang(world);
  await transport.close();
  expect((await outcome).message).toContain("event stream broke");
  expect(await world.call("echo", { text: "hi" })).toEqual({ text: "hi" });
});
