import { expect, test } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../../src/client/client.ts";
import { ROOT, Scene, until } from "../support/scene.ts";

const unused = () => ({ status: 400 });

test("the demo's workers fix the tests in their own worktrees, through a false claim and a handed-back conflict", async () => {
  await using scene = new Scene(unused);
  rmSync(join(scene.env.HOME, ".gitconfig"));

  const { code, stdout } = await scene.coppice("demo", "--keep");

  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("is scripted") });
  expect(stdout).toMatch(
    /0 of 4 tests pass.*it said: The money test passes.*exit 1, files changed after it.*Merged 1 of 2.*resolving conflicts.*Merged 2 of 2.*outside Coppice: 4 of 4 tests pass.*Try next/s,
  );
  const [, folder, home] = /cd (\S+) && COPPICE_HOME=(\S+)/.exec(stdout);
  expect(Bun.spawnSync(["node", "--test"], { cwd: folder, env: scene.env }).exitCode).toBe(0);
  using client = new Client({ folder, env: { ...scene.env, COPPICE_HOME: home }, root: ROOT });
  expect(await client.isRunning()).toBe(false);
  const agents = await client.call("list", {});
  await scene.spawn(["daemon", "stop"], { env: { COPPICE_HOME: home } }).done;
  expect(agents.map(({ name, depth, verdict, workspace }) => [name, depth, verdict, workspace.kind]).sort()).toEqual([
    [null, 0, null, "shared"],
    ["cart", 1, "PASS", "worktree"],
    ["coupon", 2, "PASS", "worktree"],
    ["money", 1, "PASS", "worktree"],
    ["rate", 3, "PASS", "shared"],
    ["tax", 2, "PASS", "worktree"],
  ]);
  expect(readdirSync(join(home, "worktrees"))).toEqual([]);
  expect(await Bun.file(join(home, "daemon.log")).text()).toBe("");
});

test("with --web it serves the hub until Ctrl-C, and then leaves nothing behind", async () => {
  await using scene = new Scene(unused);
  const log = join(scene.top, "out");
  const env = { ...scene.env, BROWSER: "none" };
  const demo = Bun.spawn([join(ROOT, "bin/coppice"), "demo", "--web"], {
    env,
    stdout: Bun.file(log),
    stderr: "ignore",
  });
  scene.processes.push(demo);
  await until(() => scene.read(log).includes("until Ctrl-C"));
  const { origin } = new URL(/The hub is at (\S+)/.exec(scene.read(log))[1]);
  expect((await fetch(origin)).status).toBe(200);

  demo.kill("SIGINT");

  expect(await demo.exited).toBe(0);
  await expect(fetch(origin)).rejects.toThrow();
  expect(readdirSync(scene.env.TMPDIR).filter((name) => name.startsWith("coppice"))).toEqual([]);
});
