import { afterAll, describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { Capture } from "../../src/host/local/processes/capture.ts";
import { reapLeftovers } from "../../src/host/local/processes/leftovers.ts";
import { homePrefix, liveProcesses } from "../../src/host/local/processes/marks.ts";
import { spawnOwned } from "../../src/host/local/processes/owned.ts";
import { runCommand } from "../../src/tools/command.ts";
import { site } from "../permissions/site.ts";
import { has } from "../support/needs.ts";
import { until } from "../support/scene.ts";

const { top, home, env, agent, remove } = site();
afterAll(remove);

async function alive(of = home) {
  return (await liveProcesses()).filter(({ mark }) => mark.startsWith(homePrefix(of))).length;
}

/** Starts a stand-in daemon, and kills it with KILL once its command has printed. */
async function crash(command, options) {
  const argv = [
    process.execPath,
    `${import.meta.dir}/host.ts`,
    JSON.stringify({ ...agent("child", options), host: undefined, command }),
  ];
  const daemon = Bun.spawn(argv, { env, cwd: top });
  await daemon.stdout.getReader().read();
  daemon.kill("SIGKILL");
  await daemon.exited;
}

describe.each(has("sandbox") ? [false, true] : [false])("with sandbox %p", (sandbox) => {
  const child = agent("child", { sandbox });

  function abortedAtOutput(command) {
    const stop = new AbortController();
    return runCommand({ command, context: { ...child, signal: stop.signal }, onOutput: () => stop.abort() });
  }

  test("both streams arrive in order, also by name, and there is no input", async () => {
    const result = await child.run("echo a; echo é > /dev/stderr; cat; echo c > /dev/stdout; exit 3");
    expect(result).toEqual({ output: "a\né\nc\n", exitCode: 3, timedOut: false });
  });

  test("a timeout ends the command", async () => {
    expect(await child.run("sleep 100 & sleep 100", { timeoutMs: 20 })).toMatchObject({
      exitCode: null,
      timedOut: true,
    });
    expect(await alive()).toBe(0);
  });

  test("a stop leaves time to clean up", async () => {
    const { output } = await abortedAtOutput(
      `bash -c 'trap "sleep 0.05; echo cleaned; exit" TERM; echo up; sleep 100 & wait'`,
    );
    expect(output).toContain("cleaned");
  });

  test("what ignores TERM is killed", async () => {
    expect(await abortedAtOutput("trap '' TERM; echo up; sleep 100")).toMatchObject({
      exitCode: null,
      timedOut: false,
    });
    expect(await alive()).toBe(0);
  });

  test.if(has("setsid")).each(["sleep 100 &", "env -i sleep 100 &", "setsid sleep 100 &"])(
    "%j neither hangs the command nor outlives it",
    async (command) => {
      const output = expect.stringMatching(/^done\n\[The command left processes running/);
      expect(await child.run(`${command} echo done`)).toMatchObject({ exitCode: 0, output });
      expect(await alive()).toBe(0);
    },
  );

  test("a flood keeps its start and its end", async () => {
    const { output } = await child.run("echo first; yes | head -c 20000000; echo last");
    expect(output.length).toBeLessThan(1_100_000);
    expect(output).toMatch(/^first\n.*\[\d+ bytes cut here.*last\n$/s);
  });

  test("commands side by side keep their output apart and leak no file", async () => {
    const numbers = Array.from({ length: 24 }, (_, index) => `${index}\n`);
    const batch = () => Promise.all(numbers.map(async (number) => (await child.run(`echo ${number}`)).output));
    await batch();
    const open = readdirSync("/dev/fd").length;
    expect(await batch()).toEqual(numbers);
    // Bun closes its own copies on another thread.
    while (readdirSync("/dev/fd").length > open + 4) await Bun.sleep(5);
  });

  test("a command dies with a daemon that is killed", async () => {
    await crash("trap '' TERM; sleep 100 & echo up; wait", { sandbox });
    while ((await alive()) > 0) await Bun.sleep(20);
    expect(await alive()).toBe(0);
  });
});

test.if(has("setsid"))("leftovers are reaped, but not another home's or this daemon's own", async () => {
  const other = `${top}/other-home`;
  // It waits, since a command that had ended would have its leftovers ended by its own daemon.
  const detach = "exec setsid -f -w sh -c 'echo up; exec sleep 100'";
  await Promise.all([home, other].map((at) => crash(detach, { sandbox: false, home: at })));
  const own = spawnOwned(["cat"], { cwd: top, env, home });
  await reapLeftovers(home);
  await until(async () => (await alive(other)) === 1);
  expect(await alive()).toBe(1);
  await Promise.all([own.end(), reapLeftovers(other)]);
  expect([await alive(), await alive(other)]).toEqual([0, 0]);
});

test("an owned process talks over pipes until it is ended", async () => {
  const owned = spawnOwned(["cat"], { cwd: top, env, home });
  owned.process.stdin.write("hello");
  expect(Buffer.from((await owned.process.stdout.getReader().read()).value).toString()).toBe("hello");
  await Promise.all([owned.end(), owned.end()]);
  expect(await owned.exited).toBeNull();
});

test("a program that cannot start names the cause", () => {
  expect(() => spawnOwned(["no-such-program"], { cwd: top, env, home })).toThrow(/no-such-program.*PATH/);
  expect(() => spawnOwned(["cat"], { cwd: `${top}/gone`, env, home })).toThrow(/gone does not exist/);
});

test("a character split between chunks, or between head and tail, stays whole", () => {
  const capture = new Capture(3);
  for (const byte of Buffer.from("ééé")) capture.add(Uint8Array.of(byte));
  expect(capture.text()).toBe("ééé");
});
