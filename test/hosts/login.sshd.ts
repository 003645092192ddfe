// The connector against a real sshd.
import { afterAll, afterEach, expect, test } from "bun:test";
import { appendFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bunPart, programPart } from "../../src/host/remote/connectors/runtime.ts";
import { tryHost } from "../../src/host/remote/trial.ts";
import { hasSandbox } from "../support/needs.ts";
import { until } from "../support/scene.ts";
import { child, Team } from "../workspaces/team.ts";
import { Sshd } from "./machines.ts";
import { Laptop, NEVER, refusalOf } from "./support.ts";

const laptop = new Laptop();
afterEach(() => laptop.hangUp());
afterAll(() => laptop[Symbol.asyncDispose]());

const on = (sshd, host = sshd.host()) => laptop.connector(host, sshd.env);
const partsOn = (sshd) => readdirSync(join(sshd.home, ".local/share/coppice-host/runtime")).sort();
const WHOLE = [expect.stringMatching(/^bun-/), expect.stringMatching(/^program-/)];

test("one login installs the runtime and runs the host program, and the next finds the runtime there", async () => {
  await using sshd = await Sshd.start();
  writeFileSync(join(sshd.home, ".bashrc"), "printf 'Welcome, with no end of line'");
  const box = on(sshd);
  expect(box.keyOf("a2aaaaa")).toBe(box.keyOf("b2bbbbb"));
  const { folder, isSandbox, status } = await laptop.connect(box, box.keyOf("a2aaaaa"));
  expect(folder).toStartWith(sshd.home);
  expect([isSandbox, status.sandbox.available]).toEqual([false, hasSandbox]);
  expect((await sshd.log()).match(/Accepted publickey/g)).toHaveLength(1);
  expect(partsOn(sshd)).toEqual(WHOLE);

  await using colleague = new Laptop();
  const theirs = await colleague.connect(colleague.connector(sshd.host(), sshd.env), "login");
  expect(colleague.reasons).toEqual([]);
  expect(theirs.folder).not.toBe(folder);
  expect(await tryHost(box, NEVER)).toMatchObject({ isSandbox: false, sandbox: { available: hasSandbox } });
});

test("a copy that is cut short leaves no broken runtime, and two at once both succeed", async () => {
  await using sshd = await Sshd.start();
  const stop = new AbortController();
  const cut = refusalOf(laptop.connect(on(sshd), "login", stop.signal));
  await until(() => laptop.reasons.length > 0 && partsOn(sshd).length > 0);
  stop.abort(new Error("Stopped."));
  expect((await cut).message).toBe("Stopped.");
  await Promise.all([laptop.connect(on(sshd), "login"), laptop.connect(on(sshd), "login")]);
  expect(partsOn(sshd).filter((name) => !name.startsWith("draft"))).toEqual(WHOLE);
});

test("a machine that is down may come back, and a login that is refused is not tried again", async () => {
  await using sshd = await Sshd.start();
  const refusal = (host) => refusalOf(laptop.connect(on(sshd, host), "login"));
  const saying = (code, cause) => ({ code, message: expect.stringContaining(cause) });
  writeFileSync(join(sshd.top, "key.pub"), "");
  expect(await refusal()).toEqual(saying("host_unusable", "Permission denied"));
  writeFileSync(join(sshd.top, "known_hosts"), "");
  expect(await refusal()).toEqual(saying("host_unusable", "Host key verification failed"));
  await sshd.stop();
  expect(await refusal()).toEqual(saying("host_unreachable", "Connection refused"));
  expect(await refusalOf(laptop.connect(laptop.connector(sshd.host(), { PATH: "/none" }), "login"))).toEqual(
    saying("host_unusable", "ssh is not on your PATH"),
  );
});

test("the user's config cannot forward their agent or a port, or swap the command", async () => {
  await using sshd = await Sshd.start();
  const socket = join(sshd.top, "forwarded");
  const agentSocket = join(sshd.top, "agent");
  await using _agent = Bun.spawn(["ssh-agent", "-D", "-a", agentSocket], { env: sshd.env });
  appendFileSync(
    join(sshd.top, "ssh_config"),
    `\nForwardAgent yes\nRemoteForward ${socket} ${agentSocket}\nRemoteCommand tmux\nRequestTTY force`,
  );
  writeFileSync(join(sshd.home, ".bashrc"), 'echo "agent: $SSH_AUTH_SOCK" >~/seen; exit 7');
  await until(() => readdirSync(sshd.top).includes("agent"));
  await refusalOf(laptop.connect(laptop.connector(sshd.host(), { ...sshd.env, SSH_AUTH_SOCK: agentSocket }), "login"));
  expect(await Bun.file(join(sshd.home, "seen")).text()).toBe("agent: \n");
  expect(readdirSync(sshd.top)).not.toContain("forwarded");
});

test("a login that prints without end is given up", async () => {
  await using sshd = await Sshd.start();
  writeFileSync(join(sshd.home, ".bashrc"), "exec yes");
  expect((await refusalOf(laptop.connect(on(sshd), "login"))).message).toContain("It prints too much at login.");
});

test("an agent on a host keeps its children there, and must ask to start one on the user's machine", async () => {
  await using sshd = await Sshd.start();
  await using team = new Team({ settings: { hosts: { box: sshd.host(), other: sshd.host() }, childHost: "other" } });
  Object.assign(team.env, sshd.env);
  const children = [
    child("writer", []),
    child("reader", [], { type: "explore" }),
    child("home", [], { host: "local" }),
  ];
  await team.lead(children, { host: "box", name: "root" });
  const places = (await team.client.call("list", {})).map(({ name, host, workspace }) => [name, host, workspace.kind]);
  expect(places.sort()).toEqual([
    ["reader", "box", "shared"],
    ["root", "box", "worktree"],
    ["writer", "box", "worktree"],
  ]);
  expect((await team.results()).at(-1)).toContain("start a child on the user's own machine");
});

test("a download that is not the makers' own is refused, and not kept", async () => {
  const folder = join(laptop.home, "bin");
  mkdirSync(folder);
  const npm = `#!/bin/sh\nfor last; do :; done; echo other >"\${last#*=}/package.tgz"`;
  writeFileSync(join(folder, "npm"), npm, { mode: 0o755 });
  const local = { home: laptop.home, env: { PATH: `${folder}:${process.env.PATH}` } };
  const foreign = process.arch === "x64" ? "linux-arm64" : "linux-x64";
  for (const part of [bunPart(local, foreign), await programPart(local, foreign)]) {
    expect((await refusalOf(part.archive())).message).toContain("is not what its makers published");
    expect(readdirSync(join(laptop.home, "hosts"))).not.toContain(`${part.name}.tgz`);
  }
});
