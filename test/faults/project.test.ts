// What a user may do to the files and to git while agents are at work.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, Scene } from "../support/scene.ts";

const write = (path) => call("write", { path, content: `${path}\n` });
const filesOf = (scene) => readdirSync(scene.project).filter((name) => !name.startsWith("."));

/** A child that has written a.txt, and is held before it does `next`. Merging is left to the user. */
async function atWork(next = { calls: [write("b.txt")] }, prepare = () => undefined) {
  const held = gate();
  const scene = new Scene(
    parts({
      ROOT: [{ calls: [call("agent", { task: "KID", name: "kid" })] }, { text: "Heard." }],
      KID: [{ calls: [write("a.txt")] }, () => held.pass().then(() => next), { text: "Wrote." }],
    }),
  );
  prepare(scene);
  const root = await scene.start("ROOT");
  await held.reached;
  const kid = (await scene.agent("kid")).id;
  const outside = (...args) => scene.spawn(args, { cwd: scene.top }).done;
  const worktree = (await scene.agent("kid")).workspace.directory;
  return {
    scene,
    root,
    kid,
    worktree,
    outside,
    open: held.open,
    [Symbol.asyncDispose]: () => scene[Symbol.asyncDispose](),
  };
}

async function resumeAndMerge({ scene, kid }) {
  await scene.coppice("resume", kid);
  expect(await scene.coppice("wait", kid)).toMatchObject({ code: 0 });
  expect(await scene.coppice("merge", kid)).toMatchObject({ code: 0 });
  return filesOf(scene).sort();
}

test("a project that is moved under a running child is not made again, and the work is there when it is back", async () => {
  await using work = await atWork();
  const { scene, root, kid, outside } = work;
  scene.expectsFaults = true;
  renameSync(scene.project, `${scene.project}-moved`);
  work.open();

  await outside("wait", root);
  const message = `${scene.project} has been moved or deleted. Put it back`;
  expect(await outside("wait", kid)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(await outside("wait", root)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(existsSync(scene.project)).toBe(false);

  renameSync(`${scene.project}-moved`, scene.project);
  expect(await resumeAndMerge(work)).toEqual(["README.md", "a.txt"]);
});

test.each([true, false])("a root whose folder is deleted writes nothing, and is told why (git: %p)", async (git) => {
  const held = gate();
  const calls = [write("deep/a.txt"), call("bash", { command: "mkdir -p $PWD" })];
  const ROOT = [() => held.pass().then(() => ({ calls })), ({ results }) => ({ text: results.join("\n") })];
  await using scene = new Scene(parts({ ROOT }), { git });
  const { done } = scene.spawn(["run", "--auto", "ROOT"]);
  await held.reached;
  rmSync(scene.project, { recursive: true });
  held.open();

  expect((await done).stdout).toBe(
    `The folder ${scene.project} has been moved or deleted. Put it back, then resume.\n`.repeat(2),
  );
  expect(existsSync(scene.project)).toBe(false);
  mkdirSync(scene.project);
});

test("a resume after the project has moved fails with no model call, and works once it is back", async () => {
  await using work = await atWork();
  const { scene, root, outside } = work;
  scene.expectsFaults = true;
  await scene.coppice("stop", root);
  await scene.agent("kid", ({ state }) => state === "stopped");
  await scene.killDaemon("SIGTERM");
  renameSync(scene.project, `${scene.project}-moved`);
  work.open();
  const requests = scene.model.requests.length;

  await outside("resume", root);
  expect(await outside("wait", root)).toMatchObject({ code: 1, stderr: expect.stringContaining("Put it back") });
  expect(scene.model.requests).toHaveLength(requests);

  renameSync(`${scene.project}-moved`, scene.project);
  expect(await resumeAndMerge(work)).toEqual(["README.md", "a.txt", "b.txt"]);
});

test.each([
  ["writes", { calls: [write("b.txt")] }],
  ["answers", { text: "Wrote." }],
])("a child that %s after its worktree is deleted fails, and no merge takes the user's files", async (_, next) => {
  await using work = await atWork(next);
  rmSync(work.worktree, { recursive: true });
  work.open();

  const ended = await work.scene.coppice("wait", work.kid);
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining("has been deleted") });
  expect(await resumeAndMerge(work)).toEqual(["README.md"]);
});

test.each(["running", "stopped"])(
  "a worktree that is deleted and made again while %s deletes nothing",
  async (state) => {
    await using work = await atWork();
    const { scene, kid, worktree } = work;
    if (state === "stopped") await scene.coppice("stop", kid);
    await scene.agent("kid", (agent) => agent.state === state);
    rmSync(worktree, { recursive: true });
    scene.write(join(worktree, "late.txt"), "From a command that was still running.\n");
    work.open();

    const saved = state === "stopped" ? ["a.txt"] : [];
    expect(await resumeAndMerge(work)).toEqual(["README.md", ...saved, "b.txt", "late.txt"]);
  },
);

test("a worktree whose folder has gone, as after a crash in its removal, is merged from its snapshot", async () => {
  await using work = await atWork();
  work.open();
  await work.scene.coppice("wait");
  rmSync(work.worktree, { recursive: true });

  await work.scene.coppice("merge", work.kid);

  expect(filesOf(work.scene).sort()).toEqual(["README.md", "a.txt", "b.txt"]);
});

test("git's locks hold nothing up, and are left to whoever holds them", async () => {
  const locks = ["index", "HEAD", "config", "packed-refs", "refs/heads/main"];
  const lock = (scene, name) => scene.write(`.git/${name}.lock`, "");
  await using work = await atWork(undefined, (scene) => locks.map((name) => lock(scene, name)));
  const { scene, kid } = work;
  lock(scene, "refs/heads/next");
  work.open();

  await scene.coppice("wait");
  const refused = await scene.coppice("merge", kid, "--branch", "next");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("next.lock") });
  expect((await scene.coppice("merge", kid)).code).toBe(0);
  expect(filesOf(scene).sort()).toEqual(["README.md", "a.txt", "b.txt"]);
  expect((await scene.coppice("undo")).code).toBe(0);
  expect(filesOf(scene)).toEqual(["README.md"]);
  expect(locks.filter((name) => !existsSync(join(scene.project, `.git/${name}.lock`)))).toEqual([]);
});

test("without git on PATH, a root still works, and a child that needs a worktree is refused with the cause", async () => {
  const calls = [write("a.txt"), call("agent", { task: "KID" })];
  await using scene = new Scene(parts({ ROOT: [{ calls }, ({ results }) => ({ text: results[1] })] }));
  scene.expectsFaults = true;
  const PATH = join(scene.top, "bin");
  mkdirSync(PATH);
  for (const name of ["mkdir", "uname"]) symlinkSync(Bun.which(name), join(PATH, name));

  const { stdout } = await scene.spawn(["run", "ROOT"], { env: { PATH } }).done;

  expect([stdout, scene.read("a.txt")]).toEqual([expect.stringContaining("git is not on PATH"), "a.txt\n"]);
});
