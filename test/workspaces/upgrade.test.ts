// What format 1 kept in the user's repository moves to Coppice's own storage.
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { Stage } from "../acp/stage.ts";
import { restore } from "../store/format-1/restore.ts";
import { call, parts } from "../support/scene.ts";

const HOURS_AGO_MS = 2 * 60 * 60_000;
const WORKTREE = ".coppice/worktrees/h4ydf2e";

function former() {
  const look = { calls: [call("bash", { command: "cat notes.local; git status --porcelain; git log --format=%s" })] };
  const native = parts({
    UNMERGED: ({ results }) => (results.at(-1)?.includes("??") ? { text: results.at(-1) } : look),
    FAMILY: () => ({ text: "Noted." }),
  });
  const settings = { sandbox: false, permission: { bash: "allow" } };
  const stage = new Stage(() => ({ text: "" }), { native, settings, git: false, files: {} });
  stage.env.DEPLOY_TOKEN = "deploy-0123456789";
  stage.env.PATH = `${stage.top}/bin:${stage.env.PATH}`;
  restore(stage, HOURS_AGO_MS);
  stage.write(".git/info/exclude", "*.local\n");
  stage.write(`${WORKTREE}/notes.local`, "ignored\n");
  stage.write(`${WORKTREE}/late.txt`, "after the last snapshot\n");
  return stage;
}

async function expectUpgraded(stage) {
  const { files } = await stage.json("diff", "unmerged");
  expect(files.map(({ path }) => path)).toEqual(["late.txt", "unmerged.txt"]);
  const ours = [".coppice/worktrees", ".git/coppice", ".git/worktrees", ".git/refs/coppice"];
  expect(ours.filter((path) => existsSync(join(stage.project, path)))).toEqual([]);
  expect([stage.git("for-each-ref", "refs/coppice"), stage.git("fsck", "--no-dangling")]).toEqual(["", ""]);
}

test("unsaved and ignored files come along, every old snapshot is kept, and the repository is left clean", async () => {
  await using stage = former();
  const refs = stage.git("for-each-ref", "refs/coppice");
  await expectUpgraded(stage);
  stage.git("gc", "-q", "--prune=now");

  await stage.client.call("send", { to: "unmerged", text: "Look." });
  await stage.wait("unmerged");
  expect(stage.requestsOf("UNMERGED").at(-1).results.at(-1)).toMatch(
    /^ignored\n.*\?\? late.txt\n.*\?\? unmerged.txt\n\w/s,
  );
  const [archive] = readdirSync(join(stage.home, "format-1"));
  expect(stage.git("--git-dir", join(stage.home, "format-1", archive), "for-each-ref", "refs/coppice")).toBe(refs);
});

test("an upgrade that is killed again and again loses nothing", async () => {
  await using stage = former();
  const count = join(stage.top, "count");
  // Each daemon gets a few more of git's processes than the last, so the kills fall all along the way.
  const script = `read life used < ${count}; used=$((used + 1))
    if [ $used -gt $life ] && [ $life -lt 90 ]; then echo $((life + 7)) 0 > ${count}; kill -9 $PPID; exit 1; fi
    echo $life $used > ${count}; exec ${Bun.which("git")} "$@"`;
  stage.write(count, "3 0\n");
  stage.write(
    join(stage.top, "bin/git"),
    `#!/bin/sh\ncase "$*" in *core.hooksPath*) ${script};; esac\nexec ${Bun.which("git")} "$@"\n`,
  );
  chmodSync(join(stage.top, "bin/git"), 0o755);

  while ((await stage.coppice("list")).code !== 0);

  expect(Number.parseInt(stage.read(count), 10)).toBeGreaterThan(20);
  stage.write(count, "90 0\n");
  await expectUpgraded(stage);
});

test("a repository that is away is upgraded once it is back", async () => {
  await using stage = former();
  renameSync(join(stage.project, ".git"), join(stage.top, "away"));
  expect((await stage.coppice("diff", "unmerged")).stderr).toContain("Put that back");
  await stage.killDaemon("SIGTERM");
  renameSync(join(stage.top, "away"), join(stage.project, ".git"));
  await expectUpgraded(stage);
});
