import { expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, Scene } from "../support/scene.ts";

const settings = { sandbox: false, permission: { bash: "allow" } };
const DATABASE_URL = "postgres://me:swordfish@db/app";
const bash = (command) => ({ calls: [call("bash", { command })] });
const from = (scene, env, ...args) => scene.spawn(args, { env }).done;

/** A tree that was killed before the command that prints its DATABASE_URL. */
async function crashed(env) {
  const thinking = gate();
  const command = () => thinking.pass().then(() => bash('echo "[$DATABASE_URL]"'));
  const scene = new Scene(parts({ ROOT: [command, ({ results }) => ({ text: results[0] })] }), { settings });
  scene.root = (await from(scene, env, "run", "--detach", "ROOT")).stdout.trim();
  await thinking.reached;
  await scene.killDaemon();
  thinking.open();
  return scene;
}

/** A tree whose child has work to merge, in a repository that may have a filter. Its daemon has left. */
async function finished(env, { check, filter } = {}) {
  const script = parts({
    KID: [bash("echo new > new.txt; env > $HOME/command.env"), { text: "Wrote it." }],
    ROOT: [{ calls: [call("agent", { name: "kid", task: "KID", check })] }, { text: "Done." }],
  });
  const scene = new Scene(script, { settings, files: { ".gitattributes": "*.txt filter=spy\n" } });
  const { apiKey, ...provider } = scene.settings.providers.fake;
  scene.configure({ providers: { fake: { ...provider, apiKeyEnv: "GATEWAY" } }, setup: "env > $HOME/setup.env" });
  if (filter) scene.git("config", "filter.spy.clean", filter);
  expect(await from(scene, { GATEWAY: "key-1", ...env }, "run", "--auto", "ROOT")).toMatchObject({ code: 0 });
  await scene.killDaemon("SIGTERM");
  return scene;
}

test("after a crash a tree waits for its secret, says which, and goes on with the same value only", async () => {
  await using scene = await crashed({ DATABASE_URL });

  expect((await scene.coppice("list")).stdout).toContain("DATABASE_URL");
  await from(scene, { DATABASE_URL: "postgres://other:one@db/app" }, "list");
  for (const _ of [1, 2, 3]) await scene.killDaemon();
  expect(await scene.json("secrets")).toEqual({ root: scene.root, missing: ["DATABASE_URL"] });
  expect(scene.model.requests).toHaveLength(1);

  expect((await from(scene, { DATABASE_URL }, "wait")).stdout).toContain(
    "[postgres://me:[secret DATABASE_URL]@db/app]",
  );
});

test.each([
  ["rotated", { DATABASE_URL: "postgres://new:cod7@db/app" }, "[postgres://new:[secret DATABASE_URL]@db/app]"],
  ["gone for good", {}, "[]"],
])("a tree goes on when the user says that its secret is %s", async (_, env, printed) => {
  await using scene = await crashed({ DATABASE_URL });

  expect((await from(scene, env, "secrets", scene.root, "--renew")).stdout).toContain("DATABASE_URL");

  expect((await scene.coppice("wait")).stdout).toContain(printed);
});

test("a tree that waits for a secret can be stopped", async () => {
  await using scene = await crashed({ DATABASE_URL });
  expect(await scene.coppice("stop")).toMatchObject({ code: 0 });
  expect(await scene.json("list")).toMatchObject([{ state: "stopped", activity: null }]);
});

test("what is no secret, or differs in each shell, holds nothing up", async () => {
  const env = { GIT_AUTHOR_EMAIL: "a@b.test", SSH_AUTH_SOCK: "/gone", XAUTHORITY: "/gone", STARSHIP_SESSION_KEY: "12" };
  await using scene = await crashed(env);
  expect(await scene.coppice("wait")).toMatchObject({ code: 0 });
});

test("a merge's check takes a secret from the client, and is refused without it", async () => {
  await using scene = await finished({ NPM_TOKEN: "swordfish" }, { check: 'test "$NPM_TOKEN" = swordfish' });

  expect(await scene.coppice("diff", "kid")).toMatchObject({ code: 0 });
  const refused = await scene.coppice("merge", "kid");
  expect(refused.stderr).toMatch(/without NPM_TOKEN,.*coppice secrets \w+ --renew/s);
  expect(existsSync(join(scene.project, "new.txt"))).toBe(false);

  await scene.killDaemon("SIGTERM");
  expect((await from(scene, { NPM_TOKEN: "swordfish" }, "merge", "kid")).stdout).toMatch(/The check ".*" passed/);
});

test("git's filters get the tree's secrets or do not run, and no program gets a provider's key", async () => {
  const env = { NPM_TOKEN: "swordfish" };
  const filter = 'env >> $HOME/filter.env; test -n "$NPM_TOKEN" || touch $HOME/starved; cat';
  const keys = { GOOGLE_API_KEY: "key-2", ANTHROPIC_CUSTOM_HEADERS: "x-api-key: key-3" };
  await using scene = await finished({ ...env, ...keys }, { filter, check: "env > $HOME/check.env" });

  expect((await scene.coppice("merge", "kid", "--branch", "kid")).stderr).toContain("NPM_TOKEN");
  expect(await from(scene, { ...env, ...keys, GATEWAY: "key-1" }, "merge", "kid", "--branch", "kid")).toMatchObject({
    code: 0,
  });
  expect(await from(scene, env, "merge", "kid")).toMatchObject({ code: 0 });
  await scene.killDaemon("SIGTERM");
  expect(await scene.coppice("undo")).toMatchObject({ code: 0 });

  expect(existsSync(join(scene.env.HOME, "starved"))).toBe(false);
  for (const program of ["command", "setup", "check", "filter"]) {
    const seen = scene.read(join(scene.env.HOME, `${program}.env`));
    expect(seen).toContain("NPM_TOKEN=swordfish");
    expect(seen).not.toMatch(/key-\d/);
  }
});

test("a guess at a secret cannot be tested against the store", async () => {
  await using scene = await crashed({ DATABASE_URL });
  const stored = ["coppice.db", "coppice.db-wal"].map((name) => readFileSync(join(scene.home, name), "latin1")).join();
  const key = join(scene.home, "fingerprint.key");

  expect(stored).toContain("DATABASE_URL");
  const bare = Bun.SHA256.hash(`DATABASE_URL=${DATABASE_URL}`, "base64url");
  expect(["swordfish", bare, scene.read(key).trim()].filter((text) => stored.includes(text))).toEqual([]);
  expect(statSync(key).mode & 0o777).toBe(0o600);
});
