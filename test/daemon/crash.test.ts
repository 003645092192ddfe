import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, gate, isAlive, parts, Scene, until } from "../support/scene.ts";

const UNCONFINED = { settings: { sandbox: false, permission: { bash: "allow" } }, git: false };
const child = (name) => call("agent", { task: name, name, isolation: "none" });
const outcomesIn = ({ prompts }) => prompts.join().match(/(?<=<coppice:outcome[^>]*>\n).*/g) ?? [];
const gather = (request) => ({ text: outcomesIn(request).sort().join(" ") || "Waiting." });

/** A command that leaves one line and its pid, and then never ends. */
const LINGER = call("bash", { command: "echo line >> log; echo $$ > pid.new; mv pid.new pid; exec sleep 600" });
const lingering = (scene) => until(() => existsSync(join(scene.project, "pid")) && Number(scene.read("pid")));

test("killing the daemon mid-stream and mid-tool loses nothing, repeats nothing and leaves no process", async () => {
  let streams = 0;
  const script = parts({
    ROOT: [{ calls: [child("STREAM"), child("TOOL")] }, gather],
    STREAM: () => ({ text: "Streamed whole.", chunks: 15, stall: ++streams === 1 || undefined }),
    TOOL: [{ calls: [LINGER] }, ({ results }) => ({ text: /unknown/.test(results[0]) ? "Told unknown." : results[0] })],
  });
  await using scene = new Scene(script, UNCONFINED);
  const { done } = scene.spawn(["run", "ROOT"]);
  const pid = await lingering(scene);
  for await (const { draft } of scene.client.stream("follow", { target: "STREAM" })) if (draft?.text) break;

  await scene.killDaemon();

  expect(await done).toMatchObject({ code: 0, stdout: "Streamed whole. Told unknown.\n" });
  expect([scene.read("log"), isAlive(pid), scene.model.rejections]).toEqual(["line\n", false, []]);
  expect((await scene.json("list")).map(({ state }) => state)).toEqual(["idle", "idle", "idle"]);
});

test("commands die with the daemon, though no other is started", async () => {
  await using scene = new Scene(() => ({ calls: [LINGER] }), UNCONFINED);
  await scene.start("ROOT");
  const pid = await lingering(scene);

  await scene.killDaemon();

  await until(() => !isAlive(pid));
  expect(await scene.client.isRunning()).toBe(false);
});

test("killing the client mid-stream and mid-tool leaves the tree to go on", async () => {
  const thinking = gate();
  const script = parts({
    ROOT: [{ calls: [child("STREAM"), child("TOOL")] }, gather],
    STREAM: () => thinking.pass().then(() => ({ text: "Thought." })),
    TOOL: [
      { calls: [call("bash", { command: "echo $$ > pid; until [ -e go ]; do sleep 0.02; done; echo Ran." })] },
      ({ results }) => ({ text: results[0] }),
    ],
  });
  await using scene = new Scene(script, UNCONFINED);
  const client = scene.spawn(["run", "ROOT"]);
  await Promise.all([thinking.reached, lingering(scene)]);

  client.child.kill("SIGKILL");
  await client.done;
  thinking.open();
  scene.write("go", "");

  expect(await scene.coppice("wait")).toMatchObject({ code: 0, stdout: "Ran. Thought.\n" });
  expect(scene.requestsOf("STREAM")).toHaveLength(1);
});

test("after both are killed, `run --continue` sees the tree through", async () => {
  const thinking = gate();
  const script = parts({
    ROOT: [{ calls: [child("KID")] }, gather],
    KID: () => thinking.pass().then(() => ({ text: "Gold." })),
  });
  await using scene = new Scene(script, { git: false });
  const client = scene.spawn(["run", "ROOT"]);
  await thinking.reached;

  client.child.kill("SIGKILL");
  await client.done;
  await scene.killDaemon();
  thinking.open();

  expect(await scene.coppice("run", "--continue")).toMatchObject({ code: 0, stdout: "Gold.\n" });
});

test("a key is held in memory only: after a restart its tree waits for a client that has it", async () => {
  const KEY = "sk-a-key-that-must-stay-secret";
  const thinking = gate();
  const script = parts({
    ROOT: [{ calls: [call("bash", { command: "env" })] }, () => thinking.pass().then(() => ({ text: "Done." }))],
  });
  await using scene = new Scene(script, UNCONFINED);
  const { apiKey, ...provider } = scene.settings.providers.fake;
  scene.configure({ providers: { fake: { ...provider, apiKeyEnv: "FAKE_LOGIN" } } });
  const env = { FAKE_LOGIN: KEY, OPENAI_API_KEY: KEY, PLAIN: "kept" };
  const root = (await scene.spawn(["run", "--detach", "ROOT"], { env }).done).stdout.trim();
  await thinking.reached;
  await scene.killDaemon();
  thinking.open();

  const parked = await scene.agent(root, ({ activity }) => activity?.includes("FAKE_LOGIN"));
  await scene.spawn(["list"], { env: { FAKE_LOGIN: "another key" } }).done;
  expect([parked.state, scene.model.requests.length]).toEqual(["starting", 2]);

  expect(await scene.spawn(["wait"], { env }).done).toMatchObject({ code: 0, stdout: "Done.\n" });
  const { headers, results } = scene.model.requests.at(-1);
  expect(headers.authorization).toBe(`Bearer ${KEY}`);
  expect(results[0]).toContain("PLAIN=kept");
  const files = readdirSync(scene.home, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.map(({ name }) => name)).toContain("coppice.db-wal");
  const texts = [results[0], ...files.map(({ name }) => readFileSync(join(scene.home, name), "latin1"))];
  expect(texts.filter((text) => text.includes(KEY))).toEqual([]);
});
