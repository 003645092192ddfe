import { expect, test } from "bun:test";
import { cpSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../../src/client/client.ts";
import { has } from "../support/needs.ts";
import { call, gate, LAUNCHER, parts, ROOT, Scene, until } from "../support/scene.ts";

const hello = () => ({ text: "Hello." });

function moveHome(scene, path) {
  const home = join(scene.top, path);
  cpSync(scene.home, home, { recursive: true });
  scene.env.COPPICE_HOME = home;
  Object.assign(scene, { home, client: new Client({ folder: scene.project, env: scene.env, root: ROOT }) });
}

test.each([
  ["spaces and accents", "Données de José/my 'home' $x"],
  ["a path too long for a socket", `${"deep/".repeat(30)}${"h".repeat(120)}`],
])("a home with %s works, privately, and through a crash", async (_, path) => {
  const script = parts({
    ROOT: [{ calls: [call("bash", { command: "echo Ran." })] }, ({ results }) => ({ text: results[0] })],
  });
  await using scene = new Scene(script);
  moveHome(scene, path);

  expect(await scene.coppice("run", "--auto", "ROOT")).toMatchObject({ code: 0, stdout: "Ran.\n" });
  await scene.killDaemon();

  expect(await scene.json("list")).toMatchObject([{ status: "completed" }]);
  expect(statSync(scene.home).mode & 0o777).toBe(0o700);
});

test("two long homes that differ only at the end have a daemon each", async () => {
  await using one = new Scene(hello, { git: false });
  await using two = new Scene(hello, { git: false });
  moveHome(one, `${"h".repeat(150)}/one`);
  moveHome(two, join("..", one.home.split("/").at(-3), `${"h".repeat(150)}/two`));

  for (const scene of [one, two]) expect((await scene.json("daemon", "start")).home).toBe(scene.home);
});

test.each([
  ["is no database", (bytes) => bytes.fill("x")],
  ["is cut short", (bytes) => bytes.subarray(0, 5000)],
  ["has garbage after its first pages", (bytes) => bytes.fill("x", 8192)],
])("a store that %s is named with a way out, and left as it is", async (_, damage) => {
  await using scene = new Scene(hello, { git: false });
  await scene.run("ROOT");
  await scene.killDaemon("SIGTERM");
  const path = join(scene.home, "coppice.db");
  const damaged = damage(readFileSync(path));
  writeFileSync(path, damaged);

  const { code, stderr } = await scene.coppice("list");

  expect([code > 0, stderr]).toEqual([true, expect.stringMatching(/coppice\.db is damaged.*move it aside/s)]);
  expect(readFileSync(path).equals(damaged)).toBe(true);
  rmSync(path);
  expect(await scene.coppice("run", "ROOT")).toMatchObject({ code: 0, stdout: "Hello.\n" });
});

/** Puts the home on a small disk in a mount namespace, which is seen from here through the process that holds it. */
async function onSmallDisk(scene) {
  const script = 'mount -t tmpfs -o size=4m none "$0" && echo && exec sleep 600';
  const holder = Bun.spawn(["unshare", "-rm", "sh", "-c", script, scene.home]);
  await holder.stdout.getReader().read();
  const home = `/proc/${holder.pid}/root${scene.home}`;
  writeFileSync(join(home, "config.json"), JSON.stringify(scene.settings));
  const enter = ["nsenter", "-t", String(holder.pid), "-U", "-m", "--preserve-credentials", `--wd=${scene.project}`];
  scene.client = new Client({ folder: scene.project, env: { ...scene.env, COPPICE_HOME: home }, root: ROOT });
  return {
    fill: () => expect(() => writeFileSync(join(home, "ballast"), Buffer.alloc(5e6))).toThrow("ENOSPC"),
    free: () => rmSync(join(home, "ballast")),
    async [Symbol.asyncDispose]() {
      if (await scene.client.isRunning()) await scene.killDaemon("SIGTERM");
      holder.kill();
      await holder.exited;
    },
    async coppice(...args) {
      const child = Bun.spawn([...enter, LAUNCHER, ...args], { env: scene.env, stderr: "pipe" });
      scene.processes.push(child);
      return { stdout: await child.stdout.text(), stderr: await child.stderr.text(), code: await child.exited };
    },
  };
}

test.if(has("mount namespaces"))(
  "on a full disk nothing new starts, nothing is lost, and work goes on once there is room",
  async () => {
    const thinking = gate();
    await using scene = new Scene(() => thinking.pass().then(hello), { git: false });
    await using disk = await onSmallDisk(scene);
    const running = disk.coppice("run", "ROOT");
    await thinking.reached;

    disk.fill();
    thinking.open();
    await until(async () => (await scene.client.call("list", {}))[0].activity?.includes("the disk is full"));
    expect((await disk.coppice("run", "ANOTHER")).stderr).toContain("the disk is full");
    disk.free();

    expect(await running).toMatchObject({ code: 0, stdout: "Hello.\n" });
    expect([scene.model.requests.length, (await scene.client.call("list", {})).length]).toEqual([1, 1]);
  },
);

test.if(has("mount namespaces")).each(["SIGKILL", "SIGTERM"])(
  "a daemon that starts on a full disk after %s says so, and later recovers",
  async (signal) => {
    const thinking = gate();
    await using scene = new Scene(() => thinking.pass().then(hello), { git: false });
    await using disk = await onSmallDisk(scene);
    await disk.coppice("run", "--detach", "ROOT");
    await thinking.reached;
    await scene.killDaemon(signal);
    thinking.open();

    disk.fill();
    expect((await disk.coppice("wait")).stderr).toContain("the disk is full");
    disk.free();

    expect(await disk.coppice("wait")).toMatchObject({ code: 0, stdout: "Hello.\n" });
  },
);
