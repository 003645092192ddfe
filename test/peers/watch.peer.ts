import { describe, expect, test } from "bun:test";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { serveScripted } from "../../src/scripted/server.ts";
import { Http } from "../../src/watch/http.ts";
import { openCode1 } from "../../src/watch/opencode1.ts";
import { openCode2 } from "../../src/watch/opencode2.ts";
import { watchOpenCode } from "../../src/watch/watch.ts";
import { BACKGROUND, script, sessionsOf } from "./native-agents.ts";
import { PASSWORD, serveOpenCode } from "./opencode.ts";
import { Peer } from "./programs.ts";

async function eventually(expected, read) {
  for (const deadline = Date.now() + 40_000; ; await Bun.sleep(200)) {
    const actual = await read();
    if (!Bun.deepMatch(expected, actual) && Date.now() < deadline) continue;
    expect(actual).toMatchObject(expected);
    return actual;
  }
}

async function start(program, peer, env) {
  const { url, call } = await serveOpenCode(peer, env);
  const watcher = watchOpenCode({ url, password: PASSWORD });

  const { create, delegate } = sessionsOf(program, peer, call);

  /** Refreshes until the rows, by the first word of their titles, match. */
  function until(expected) {
    return eventually(expected, async () => {
      const { rows } = await watcher.refresh();
      const named = Object.fromEntries(rows.map((row) => [row.title.split(" ")[0], row]));
      expect(Object.keys(named)).toHaveLength(rows.length);
      return named;
    });
  }

  /** What a parent's transcript says of each child. A child's own turn outranks this, so no row shows it. */
  async function heardBy(parent, rows) {
    const server = { opencode1: openCode1, opencode2: openCode2 }[program](
      new Http({ url, password: PASSWORD }, 30_000),
    );
    const { mentions } = await server.transcript(await server.session(parent.id));
    const nameOf = (id) => Object.keys(rows).find((name) => rows[name].id === id);
    return Object.fromEntries(mentions.map(({ child, source, state }) => [nameOf(child), `${source} ${state}`]));
  }
  return { url, watcher, create, delegate, until, heardBy };
}

describe.each([
  ["opencode1", "1."],
  ["opencode2", "2."],
] as const)("%s", (program, generation) => {
  test("children show as running, completed, failed, cancelled and, after kill -9, interrupted", async () => {
    const hanging = Promise.withResolvers();
    let hangs = 0;
    using model = serveScripted((request) => {
      const answer = script(request);
      if (answer.stall && ++hangs === 4) hanging.resolve();
      return answer;
    });
    await using peer = new Peer(program, model.url);
    const { url, watcher, delegate, until, heardBy } = await start(program, peer, BACKGROUND);

    await delegate(
      "front",
      "done finish foreground",
      "broken fail foreground",
      "halt hang foreground",
      "cut hang foreground",
    );
    await delegate(
      "back",
      "done2 finish background",
      "broken2 fail background",
      "halt2 hang background",
      "cut2 hang background",
    );
    await hanging.promise;
    const running = { state: "running", canStop: true };
    const ended = {
      done: { state: "completed", canStop: false, type: "general" },
      done2: { state: "completed" },
      broken: { state: "failed", evidence: "Its last turn failed: No such model." },
      broken2: { state: "failed" },
    };
    const rows = await until({
      ...ended,
      front: { state: "running", parent: null, canStop: false },
      back: { state: "idle", parent: null },
      halt: { ...running, canBackground: true },
      cut: running,
      halt2: { ...running, canBackground: false },
      cut2: running,
    });
    expect([rows.done.parent, rows.done2.parent]).toEqual([rows.front.id, rows.back.id]);
    expect(rows.done.usd).toBeGreaterThan(0);
    expect((await watcher.refresh()).version).toStartWith(generation);

    await expect(watcher.stop(rows.front.id)).rejects.toMatchObject({ code: "opencode_not_child" });
    await expect(watcher.stop(rows.done.id)).rejects.toMatchObject({ code: "opencode_not_busy" });
    await expect(watchOpenCode({ url, password: "no" }).refresh()).rejects.toMatchObject({ code: "opencode_password" });
    const inFolder = async (directory) => (await watchOpenCode({ url, password: PASSWORD, directory }).refresh()).rows;
    expect(await inFolder(peer.project)).toHaveLength(10);
    expect(await inFolder(peer.home)).toEqual([]);

    await watcher.stop(rows.halt.id);
    await watcher.stop(rows.halt2.id);
    const stopped = { halt: { state: "cancelled" }, halt2: { state: "cancelled" } };
    await until({ ...stopped, cut: running, cut2: running, back: { state: "idle" } });

    const frontHeard = { done: "call completed", broken: "call failed", halt: "call cancelled" };
    await eventually(frontHeard, () => heardBy(rows.front, rows));
    const backHeard = { done2: "notice completed", broken2: "notice failed", cut2: "call background" };
    await eventually(backHeard, () => heardBy(rows.back, rows));

    await peer.kill();
    await expect(watcher.refresh()).rejects.toMatchObject({ code: "opencode_unreachable" });
    const restarted = await start(program, peer, BACKGROUND);
    const cut = { state: "interrupted", canStop: false };
    await restarted.until({ ...ended, ...stopped, front: { state: "idle" }, cut, cut2: cut });
    expect(peer.blocked).toEqual([]);
  }, 180_000);

  test("a child that is sent to the background goes on, and frees its parent", async () => {
    using model = serveScripted(script);
    await using peer = new Peer(program, model.url);
    const { watcher, delegate, until } = await start(program, peer, BACKGROUND);
    await delegate("root", "slow hang foreground");
    const { slow } = await until({ slow: { canBackground: true } });

    await watcher.background(slow.id);

    await until({ root: { state: "idle" }, slow: { state: "running", canBackground: false } });
    await expect(watcher.background(slow.id)).rejects.toMatchObject({ code: "opencode_not_blocking" });
  }, 120_000);

  test("a first look finds a child that was busy before ten other folders were used", async () => {
    using model = serveScripted(script);
    await using peer = new Peer(program, model.url);
    const { url, create, delegate, until } = await start(program, peer, BACKGROUND);
    await delegate("root", "slow hang foreground");
    await until({ slow: { state: "running" } });
    for (let index = 0; index < 10; index++) {
      const folder = join(peer.home, `folder${index}`);
      mkdirSync(folder);
      await create(`chat ${index}`, folder);
    }

    const { rows } = await watchOpenCode({ url, password: PASSWORD }).settle();

    expect(rows.map(({ state }) => state)).toEqual([...Array(10).fill("idle"), "running", "running"]);
  }, 180_000);
});

test("OpenCode 1 without its background flag offers only Stop", async () => {
  using model = serveScripted(script);
  await using peer = new Peer("opencode1", model.url);
  const { watcher, delegate, until } = await start("opencode1", peer, {});
  await delegate("root", "slow hang foreground");

  const { slow } = await until({ slow: { canStop: true, canBackground: false } });

  await expect(watcher.background(slow.id)).rejects.toMatchObject({ code: "opencode_no_background" });
}, 120_000);
