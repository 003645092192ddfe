import { expect, test } from "bun:test";
import { cpSync, symlinkSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { BUILD } from "../../src/base/build.ts";
import { socketOf } from "../../src/base/home.ts";
import { Client } from "../../src/client/client.ts";
import { call, gate, isAlive, LAUNCHER, ROOT, Scene, until } from "../support/scene.ts";

const hello = () => ({ text: "Hello." });
const held = (thinking) => () => thinking.pass().then(hello);

test.each([2, 8])("of %d daemons that race to start, one listens and the rest leave", async (count) => {
  await using scene = new Scene(hello, { git: false });
  const daemons = Array.from({ length: count }, () => Bun.spawn([LAUNCHER, "--daemon"], { env: scene.env }));

  const greetings = await Promise.all(
    daemons.map(async ({ stdout }) => JSON.parse(Buffer.from((await stdout.getReader().read()).value))),
  );

  const [winners, losers] = [true, false].map((wins) => daemons.filter((_, at) => greetings[at].listening === wins));
  expect(winners.map(({ pid }) => pid)).toEqual([(await scene.client.call("status", {})).pid]);
  expect(await Promise.all(losers.map(({ exited }) => exited))).toEqual(Array(count - 1).fill(0));
});

test("eight clients that find a dead daemon's socket all reach one new daemon, which continues a run once", async () => {
  const thinking = gate();
  await using scene = new Scene(held(thinking), { git: false });
  const root = await scene.start("ROOT");
  await thinking.reached;
  await scene.killDaemon();
  thinking.open();
  using stack = new DisposableStack();
  const clients = Array.from({ length: 8 }, () =>
    stack.use(new Client({ folder: scene.project, env: scene.env, root: ROOT })),
  );

  const statuses = await Promise.all(clients.map((client) => client.call("status", {})));

  expect(new Set(statuses.map(({ pid }) => pid)).size).toBe(1);
  expect((await scene.client.call("wait", { target: root })).outcome.text).toBe("Hello.");
  expect(scene.model.requests).toHaveLength(2);
});

test("the daemon stays while an agent works, leaves when idle, and comes back on demand", async () => {
  const thinking = gate();
  await using scene = new Scene(held(thinking), { git: false });
  await using idler = new Scene(hello, { git: false });
  for (const { env } of [scene, idler]) env.COPPICE_IDLE_MS = "500";
  await scene.start("ROOT");
  const { pid } = await scene.client.call("status", {});
  scene.client.close();

  // One with no work, whose last client goes later, shows that the idle time has passed.
  const other = await idler.json("daemon", "start");
  await until(() => !isAlive(other.pid));
  expect(isAlive(pid)).toBe(true);
  thinking.open();
  await until(() => !isAlive(pid));

  expect(await scene.coppice("wait")).toMatchObject({ code: 0, stdout: "Hello.\n" });
  expect(scene.model.requests).toHaveLength(1);
});

test("a newer client replaces a running daemon, whose run and older client carry on", async () => {
  const thinking = gate();
  await using scene = new Scene(held(thinking), { git: false });
  const newer = join(scene.top, "newer");
  for (const name of ["bin", "src"]) cpSync(join(ROOT, name), join(newer, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(newer, "node_modules"));
  scene.write(join(newer, "package.json"), JSON.stringify({ type: "module", version: "999.0.0" }));
  const { done } = scene.spawn(["run", "ROOT"]);
  await thinking.reached;
  const older = await scene.client.call("status", {});

  const upgrade = Bun.spawn([join(newer, "bin/coppice"), "daemon", "start", "--json"], {
    env: scene.env,
    cwd: scene.project,
  });
  expect(await upgrade.stdout.json()).toMatchObject({ version: "999.0.0", busy: 1 });
  thinking.open();

  expect(await done).toMatchObject({ code: 0, stdout: "Hello.\n" });
  expect([isAlive(older.pid), (await scene.json("daemon")).version]).toEqual([false, "999.0.0"]);
});

/** A client that speaks the wire format itself, and reads only when the test does. */
function rawClient(scene, ...lines) {
  const socket = createConnection(socketOf(scene.home)).pause();
  const greeting = { id: 0, hello: { build: BUILD, folder: scene.project, env: scene.env } };
  socket.write(
    [greeting, ...lines].map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join(""),
  );
  return Object.assign(socket, { [Symbol.dispose]: () => socket.destroy() });
}

test("a client that stops reading holds up nobody else, misses nothing, and cannot keep the daemon", async () => {
  const thinking = gate();
  const long = { text: "word ".repeat(100_000), calls: [call("agent_list")] };
  const script = ({ replies }) => thinking.pass().then(() => (replies < 6 ? long : hello()));
  await using scene = new Scene(script, { git: false, model: { context: 100_000_000 } });
  const root = await scene.start("ROOT");
  const watch = { id: 1, operation: "watch", input: { target: root, entriesSince: 0, untilQuiet: true, batchMs: 0 } };
  using slow = rawClient(scene, watch);
  using _stuck = rawClient(scene, watch);
  thinking.open();

  expect((await scene.client.call("wait", { target: root })).outcome.text).toBe("Hello.");

  let text = "";
  slow.on("data", (chunk) => (text += chunk)).resume();
  await until(() => text.endsWith('{"id":1,"value":null}\n'));
  const seen = text
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).event?.entries ?? []);
  const all = await scene.client.call("transcript", { target: root });
  expect(seen.map(({ seq }) => seq)).toEqual(all.map(({ seq }) => seq));
  expect(await scene.json("daemon", "stop")).toEqual({ running: false });
});

test.each(["not JSON", "null", '{"id":0,"hello":{}}'])("a client that sends %j does no harm", async (line) => {
  await using scene = new Scene(hello, { git: false });
  scene.expectsFaults = true;
  const { pid } = await scene.client.call("status", {});

  using socket = rawClient(scene, line);
  await new Promise((resolve) => socket.on("data", resolve).on("close", resolve).resume());

  expect((await scene.client.call("status", {})).pid).toBe(pid);
});
