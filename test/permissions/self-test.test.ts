import { expect, test } from "bun:test";
import { chownSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { Sandbox } from "../../src/host/local/sandbox/sandbox.ts";
import { seatbeltOptions } from "../../src/host/local/sandbox/seatbelt.ts";
import { selfTest, untilProven } from "../../src/host/local/sandbox/self-test.ts";
import { zonesOf } from "../../src/host/local/sandbox/zones.ts";
import { sandboxPolicy } from "../../src/permissions/sandbox.ts";
import { has } from "../support/needs.ts";
import { site } from "./site.ts";

const wrapping =
  (argv, env = {}) =>
  () => ({ argv, env, [Symbol.dispose]: () => undefined });

test.if(has("sandbox"))("this machine's sandbox passes", async () => {
  expect(await new Sandbox().status()).toMatchObject({ available: true });
});

// Only root sees into another user's private folder, as it may into a database server's.
test.if(has("bubblewrap") && process.getuid() === 0)("it passes beside a socket that it cannot reach", async () => {
  using cleanUp = new DisposableStack();
  const folder = cleanUp.adopt(mkdtempSync("/var/tmp/coppice-private-"), (made) => rmSync(made, { recursive: true }));
  mkdirSync(`${folder}/run`);
  chownSync(folder, 65534, 65534);
  using _ = Bun.listen({ unix: `${folder}/run/server.sock`, socket: { data: () => undefined } });

  expect(await new Sandbox().status()).toMatchObject({ available: true });
});

test("a sandbox that confines nothing fails, with each reason", async () => {
  expect(await selfTest(wrapping([]))).toBe(
    "a write outside the workspace went through, and a hidden file can be read",
  );
});

test("one that cannot start gives its own words", async () => {
  expect(await selfTest(wrapping(["sh", "-c", "echo no namespaces >&2"]))).toBe("it cannot run bash (no namespaces)");
});

test.if(has("linux"))("one in which mktemp cannot write fails", async () => {
  expect(await selfTest(wrapping([], { TMPDIR: "/proc" }))).toEndWith("mktemp fails");
});

/** Each try takes 10 ms, and gives the next of `programs`. */
function proving(...programs) {
  const clock = { at: 0, now: () => clock.at };
  const prove = async () => {
    clock.at += 10;
    return { program: programs.shift() };
  };
  const proof = untilProven(prove, clock);
  return { clock, programs, program: async () => (await proof()).program };
}

test("one failed try does not turn the sandbox off", async () => {
  expect(await proving(undefined, "bwrap").program()).toBe("bwrap");
});

test("a failure stands for a while, and a pass for good", async () => {
  const { clock, programs, program } = proving(undefined, undefined, "bwrap", "untried");
  expect([await program(), await program()]).toEqual([undefined, undefined]);
  clock.at += 2000;
  expect(await Promise.all([program(), program()])).toEqual(["bwrap", "bwrap"]);
  clock.at += 1e9;
  expect([await program(), programs]).toEqual(["bwrap", ["untried"]]);
});

// This shows only what the profile says. Whether macOS takes it, the self-test finds out there.
test("the macOS profile hides ~/Library but for toolchains, and pins the folders above what it protects", async () => {
  using place = site();
  const root = place.agent("root");
  const library = `${place.top}/user/Library`;
  for (const folder of ["Mail", "Developer", "Tool/bin"]) mkdirSync(`${library}/${folder}`, { recursive: true });
  const policy = await sandboxPolicy("ls", false, root);
  const request = { temp: root.scope.temp, env: { PATH: `${library}/Tool/bin` } };
  const [, profile, ...definitions] = seatbeltOptions(zonesOf(policy), request, policy);
  const paths = Object.fromEntries(definitions.map((definition) => definition.split("=")));
  const text = profile.replace(/\(param "(\w+)"\)/g, (_, name) => paths[name]);
  expect(text).toStartWith("(version 1)\n(deny default)");
  expect(text).toContain(`(deny file-read* file-write* (subpath ${library}))`);
  for (const open of ["Developer", "Tool/bin"])
    expect(text).toContain(`(allow file-read* (subpath ${library}/${open}))`);
  expect(text).toContain(`(deny file-write-unlink (literal ${place.checkout}))`);
  expect(text).not.toContain('(remote ip "*:*")');
  expect(profile).not.toContain(place.top);
  expect(profile.split("(").length).toBe(profile.split(")").length);
});
