import { describe, expect, test } from "bun:test";
import { chmodSync, chownSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { call, gate, isAlive, parts, Scene, until } from "../support/scene.ts";
import { serveOpenCode } from "./opencode.ts";

const hello = () => ({ text: "Hello." });

function apiAt(url) {
  const { origin, hash, port } = new URL(url);
  const token = hash.replace("#token=", "");
  const send = (name, init = {}) =>
    fetch(`${origin}/api/${name}`, {
      method: "POST",
      ...init,
      headers: { authorization: `Bearer ${token}`, ...init.headers },
    });
  const post = async (name, input = {}, headers = {}) => {
    const response = await send(name, { body: typeof input === "string" ? input : JSON.stringify(input), headers });
    const body = await response.json();
    return response.ok ? body : `${response.status} ${body.error.code}`;
  };
  return { origin, port: Number(port), token, send, post };
}

async function apiOf(scene, env?, ...args) {
  return apiAt(JSON.parse((await scene.spawn(["web", "--json", ...args], { env }).done).stdout).url);
}

/** The lines of a stream that is read over a WebSocket, up to the first that ends it. */
function socketLines(origin, name, opening, headers = {}) {
  const socket = new WebSocket(`${origin.replace("http", "ws")}/api/${name}`, { headers });
  const lines = [];
  socket.onopen = () => socket.send(JSON.stringify(opening));
  socket.onmessage = ({ data }) => lines.push(JSON.parse(data));
  return new Promise((resolve) => socket.addEventListener("close", () => resolve(lines)));
}

test("the API needs the token, its own host and its own origin", async () => {
  await using scene = new Scene(hello);
  const { post, origin, token, port } = await apiOf(scene);

  expect(await post("list")).toEqual([]);
  expect(await post("list", {}, { origin })).toEqual([]);
  expect(await post("list", {}, { host: `localhost:${port}` })).toEqual([]);
  expect(await post("list", {}, { authorization: "" })).toBe("401 unauthorized");
  expect(await post("list", {}, { authorization: `Bearer ${token}0` })).toBe("401 unauthorized");
  expect(await post(`list?token=${token}`, {}, { authorization: "", cookie: `token=${token}` })).toBe(
    "401 unauthorized",
  );
  expect(await post("list", {}, { host: `127.0.0.1.example.test:${port}` })).toBe("403 forbidden");
  expect(await post("list", {}, { origin: "http://127.0.0.1:1" })).toBe("403 forbidden");
  expect(await post("list", {}, { origin: "null" })).toBe("403 forbidden");
  expect(await socketLines(origin, "watch", { token: "wrong" })).toMatchObject([{ error: { code: "unauthorized" } }]);
  expect(await socketLines(origin, "watch", { token }, { origin: "http://127.0.0.1:1" })).toEqual([]);

  const page = await fetch(`${origin}/agents/a2bcdef`);
  expect(page.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(page.headers.get("set-cookie")).toBeNull();
  expect(await page.text()).not.toContain(token);
  expect((await fetch(`${origin}/assets/..%2f..%2fpackage.json`)).status).toBe(404);
});

test("bad requests are refused with their cause, and a page cannot ask for the hub", async () => {
  await using scene = new Scene(hello);
  const { post, send } = await apiOf(scene);

  expect(await post("list", "{")).toBe("400 bad_input");
  expect(await post("list", { nonsense: 1 })).toBe("400 bad_input");
  expect(await post("agent", { target: "nobody" })).toBe("404 unknown_agent");
  expect(await post("constructor")).toBe("404 unknown_operation");
  expect(await post("web", { opencode: "http://127.0.0.1:1" })).toBe("404 unknown_operation");
  expect(await post("continue")).toBe("409 no_tree");
  expect(await post("list", " ".repeat(64_000_001))).toBe("413 too_large");
  expect((await send("list", { method: "GET" })).status).toBe(404);
});

test("the OpenAPI document has every operation, with its input", async () => {
  await using scene = new Scene(hello);
  const { send } = await apiOf(scene);

  const { openapi, paths } = await (await send("openapi.json", { method: "GET" })).json();

  const { error } = await (await send("nothing")).json();
  const names = /There are: (.*)\./.exec(error.message)[1].split(", ");
  expect(openapi).toBe("3.1.0");
  expect(Object.keys(paths)).toEqual(names.map((name) => `/api/${name}`));
  expect(paths["/api/send"].post.requestBody.content["application/json"].schema.required).toEqual(["to", "text"]);
  expect(paths["/api/watch"].post.responses[200].content).toHaveProperty(["text/event-stream"]);
});

test("a stream comes as server-sent events while the tree runs, and says how it ended", async () => {
  const answering = gate();
  await using scene = new Scene(() => answering.pass().then(hello));
  const { post, send, origin, token } = await apiOf(scene);
  const { agent } = await post("start", { prompt: "Greet." });
  const input = { target: agent.id, untilQuiet: true };
  await answering.reached;

  const response = await send("watch", { body: JSON.stringify(input) });
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    answering.open();
  }

  expect(response.headers.get("content-type")).toBe("text/event-stream");
  expect(text).toMatch(/^data: .*"state":"running".*"state":"idle".*\n\nevent: end\ndata: null\n\n$/s);
  expect(await (await send("follow", { body: '{"target":"nobody"}' })).text()).toMatch(
    /^event: error\ndata: {"code":"unknown_agent"/,
  );
  expect(await socketLines(origin, "watch", { token, input })).toMatchObject([
    { event: { agents: [{ state: "idle" }] } },
    { value: null },
  ]);
});

test("a link survives a restart, but starts no task until its client's secrets are back", async () => {
  await using scene = new Scene(
    parts({ ECHO: [{ calls: [call("bash", { command: "echo $PLAIN $(printf $DEPLOY_TOKEN | wc -c)" })] }, hello] }),
  );
  const env = { PLAIN: "plain", DEPLOY_TOKEN: "hush-hush" };
  const { post, origin, token } = await apiOf(scene, env);
  const echoed = async () => {
    await post("wait", { target: (await post("start", { prompt: "ECHO", auto: true })).agent.id });
    return scene.model.requests.at(-1).results[0].trim();
  };
  expect(await echoed()).toBe("plain 9");

  await scene.killDaemon();
  for (const file of ["coppice.db", "coppice.db-wal"])
    expect(scene.read(join(scene.home, file))).not.toContain("hush-hush");
  await scene.coppice("daemon", "start");

  expect(await post("list")).toHaveLength(1);
  expect(await post("start", { prompt: "ECHO" })).toBe("409 secrets_lost");
  expect(await post("open")).toBe("409 secrets_lost");
  const [{ id: target }] = await post("list");
  expect(await post("rewind", { target, seq: (await post("rewindPoints", { target }))[0].seq })).toBe(
    "409 secrets_lost",
  );
  expect((await post("hub")).problem).toContain("DEPLOY_TOKEN");
  await scene.spawn(["list"], { env }).done;
  expect(await echoed()).toBe("plain 9");
  expect(await apiOf(scene)).toMatchObject({ origin, token });
});

test("if another program has taken the port, the token changes too", async () => {
  await using scene = new Scene(hello);
  const first = await apiOf(scene);
  await scene.killDaemon();
  await using _other = Bun.serve({ hostname: "127.0.0.1", port: first.port, fetch: () => new Response("") });

  const second = await apiOf(scene);

  expect(second.port).not.toBe(first.port);
  expect(await second.post("list")).toEqual([]);
  expect(await second.post("list", {}, { authorization: `Bearer ${first.token}` })).toBe("401 unauthorized");
});

describe.each(["was away for long", "left with no page open"])("a daemon that %s", (how) => {
  async function beAway(scene) {
    await scene.killDaemon();
    if (how === "was away for long") return utimesSync(join(scene.home, "hub.served"), 0, Date.now() / 1000 - 3600);
    const started = await scene.spawn(["daemon", "start", "--json"], { env: { COPPICE_IDLE_MS: "300" } }).done;
    await until(() => !isAlive(JSON.parse(started.stdout).pid));
  }

  test("serves the old link again after any command", async () => {
    await using scene = new Scene(hello);
    const first = await apiOf(scene);

    await beAway(scene);
    await scene.coppice("list");

    expect(await first.post("list")).toEqual([]);
  });

  test("has another token on a shared machine, whose folder of homes may be a link", async () => {
    await using scene = new Scene(hello);
    symlinkSync(".", join(scene.top, "homes"));
    scene.env.HOME = join(scene.top, "homes", basename(scene.env.HOME));
    // Only root can give a folder to another user. To the rest, a machine whose homes they cannot list is shared.
    if (process.getuid() === 0) chownSync(scene.env.TMPDIR, 4242, 4242);
    else chmodSync(scene.top, 0o300);
    using _ = { [Symbol.dispose]: () => chmodSync(scene.top, 0o700) };
    const first = await apiOf(scene);

    await beAway(scene);
    const second = await apiOf(scene);

    expect(await second.post("list")).toEqual([]);
    expect(await second.post("list", {}, { authorization: `Bearer ${first.token}` })).toBe("401 unauthorized");
  });
});

test("the browser is given a private file, never the token", async () => {
  await using scene = new Scene(hello);
  const [opener, record] = ["opener", "arguments"].map((name) => join(scene.top, name));
  scene.write(opener, `#!/bin/sh\necho "$@" > ${record}.new && mv ${record}.new ${record}\n`);
  chmodSync(opener, 0o755);

  const { stdout } = await scene.spawn(["web"], { env: { BROWSER: opener } }).done;

  await until(() => Bun.file(record).exists());
  const given = scene.read(record).trim();
  expect(given).not.toContain(apiAt(stdout).token);
  expect(statSync(fileURLToPath(given)).mode & 0o777).toBe(0o600);
  expect(readFileSync(fileURLToPath(given), "utf8")).toContain(stdout.trim());
  expect((await scene.spawn(["web"], { env: { BROWSER: `${opener}-missing` } }).done).stderr).toContain(
    "Open that link",
  );
});

test("only the command names an OpenCode server, and its password is not stored", async () => {
  using named = serveOpenCode();
  using other = serveOpenCode();
  await using scene = new Scene(hello);

  expect((await scene.coppice("web", "--opencode", named.url)).stderr).toContain("OPENCODE_SERVER_PASSWORD");
  const { post } = await apiOf(scene, { OPENCODE_SERVER_PASSWORD: "secret" }, "--opencode", `${named.url}/`);

  expect((await post("opencode", { server: named.url })).rows).toHaveLength(4);
  expect(await post("opencode", { server: other.url })).toBe("404 unknown_server");
  expect(await post("steerOpenCode", { server: other.url, id: "busy", action: "stop" })).toBe("404 unknown_server");
  expect(scene.read(join(scene.home, "coppice.db-wal"))).not.toContain('"secret"');
  await post("forgetOpenCode", { server: named.url });
  expect(await post("opencode", { server: named.url })).toBe("404 unknown_server");
});

test("a caller that goes away in the middle of a stream or a wait holds nothing", async () => {
  await using scene = new Scene(parts({ ASK: [{ calls: [call("question", { question: "Which?" })] }] }));
  const { send } = await apiOf(scene);
  await scene.killDaemon();
  scene.env.COPPICE_IDLE_MS = "300";
  const target = await scene.start("ASK");
  const { pid } = await scene.client.call("status", {});
  const leaving = new AbortController();
  const waiting = send("wait", { body: JSON.stringify({ target }), signal: leaving.signal }).catch(({ name }) => name);
  await (await send("watch", { signal: leaving.signal })).body.getReader().read();

  leaving.abort();
  await scene.client.call("stop", { target });
  scene.client.close();

  expect(await waiting).toBe("AbortError");
  await until(() => !isAlive(pid));
});
