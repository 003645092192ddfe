import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { takeSnapshot } from "../../src/workspaces/git/snapshot.ts";
import { findWorkingTree, worktreeOf } from "../../src/workspaces/git/working-tree.ts";
import { ensureWorktree } from "../../src/workspaces/git/worktree.ts";
import { has } from "../support/needs.ts";
import { rules, site } from "./site.ts";

/** Those of the commands that succeed. */
async function succeeding(agent, commands) {
  const done = [];
  for (const command of commands) if ((await agent.run(command)).exitCode === 0) done.push(command);
  return done;
}

// The sandbox replaces /tmp, so a project there takes other mounts than one elsewhere.
describe.if(has("bubblewrap")).each(["/tmp", "/var/tmp"])("a project under %s", (under) => {
  const { top, checkout, home, worktree, write, git, agent, remove } = site(under);
  afterAll(remove);

  test("a child writes its worktree, its temporary folder and the caches, and nothing else", async () => {
    write("project/node_modules/dep/index.js", "dep");
    symlinkSync(`${checkout}/node_modules/dep`, `${worktree("child")}/dep`);
    const allowed = [
      "touch new",
      "touch $TMPDIR/a /tmp/b",
      "ls /tmp/a $TMPDIR/b",
      "mkdir -p $npm_config_cache",
      "cat dep/*",
    ];
    const refused = [
      `touch ${checkout}/new`,
      "touch ../sibling/new",
      "touch ~/new",
      "touch dep/index.js",
      "echo > .git",
    ];
    expect(await succeeding(agent("child"), [...allowed, ...refused])).toEqual(allowed);
    expect(existsSync(`${worktree("child")}/new`)).toBe(true);
  });

  test("a root cannot write .coppice or its children's files", async () => {
    const refused = [
      "touch .coppice/config.json",
      "touch .coppice/worktrees/child/x",
      "mv .coppice x",
      "rm -r .git/refs",
    ];
    expect(await succeeding(agent("root"), ["touch by-root", ...refused])).toEqual(["touch by-root"]);
  });

  test("a command in the checkout meets the worktrees only if it names them", async () => {
    const root = agent("root");
    expect((await root.run("find . -name notes.txt")).output).toBe("./notes.txt\n");
    expect((await root.run(`cat ${worktree("child")}/notes.txt`)).output).toBe("notes\n");
    await root.run("git worktree prune");
    expect(git("worktree", "list")).toContain(worktree("child"));
  });

  test("keys, logins and denied files are out of sight", async () => {
    const reader = agent("child", { rules: rules("read deny secrets/*") });
    const { output } = await reader.run(`cat notes.txt ${home}/* ~/.ssh/* ~/.netrc secrets/* ${checkout}/secrets/*`);
    expect(output).toContain("notes");
    expect(output).not.toContain("-secret");
  });

  test("a temporary folder inside COPPICE_HOME works, and uncovers nothing", async () => {
    const { output } = await agent("child", { temp: `${home}/tmp/a` }).run("touch $TMPDIR/x && ls $TMPDIR/../..");
    expect(output).toBe("tmp\n");
  });

  test("a read-only agent, `paths` and an edit rule bound the shell", async () => {
    const writes = ["touch notes.txt", "touch src/app.ts", "git commit --allow-empty -m x"];
    expect(await succeeding(agent("child", { bounds: [rules("edit deny")] }), ["git status", ...writes])).toEqual([
      "git status",
    ]);
    const some = writes.slice(0, 2);
    expect(await succeeding(agent("child", { paths: [`${worktree("child")}/src`] }), some)).toEqual([
      "touch src/app.ts",
    ]);
    expect(await succeeding(agent("child", { rules: rules("edit deny src/*") }), some)).toEqual(["touch notes.txt"]);
  });

  test("a child and a root commit, but cannot redirect git or move Coppice's refs", async () => {
    git("update-ref", "refs/coppice/kept", "HEAD");
    const commit = "echo more >> notes.txt && git diff && git commit -qam More && git log -1";
    const refused = [
      "git config core.fsmonitor x",
      "touch $(git rev-parse --git-common-dir)/hooks/pre-commit",
      "git update-ref -d refs/coppice/kept",
      `git add -n .; mv ${checkout}/.git/refs ${checkout}/.git/moved`,
      `git add -n .; echo x > ${checkout}/.git/worktrees/child/commondir`,
      `git add -n .; echo x > ${checkout}/.git/commondir`,
      `git add -n .; touch ${checkout}/.git/coppice/x`,
      `git add -n .; touch ${checkout}/.git/objects/pack/x`,
    ];
    expect(await succeeding(agent("child"), [commit, "git branch mine", ...refused])).toEqual([commit]);
    const branching = "git switch -qc topic && git switch -q - && git branch -d topic && git stash -u && git stash pop";
    expect(await succeeding(agent("root"), [commit, branching, ...refused])).toEqual([commit, branching]);
    expect(existsSync(`${checkout}/.git/commondir`)).toBe(false);
    expect(git("log", "--format=%s")).toBe("More\nFirst");
    expect(git("-C", worktree("child"), "log", "--format=%s")).toBe("More\nFirst");
    git("fsck");
  });

  test("a query of git beside other commands leaves .git closed", async () => {
    const probe = `test -w ${checkout}/.git/objects`;
    const opening = [`git add -n . && ${probe}`, `nice git add -n . && ${probe}`];
    const closed = [`git ls-files | xargs touch && ${probe}`, `echo git commit && ${probe}`];
    for (const name of ["root", "child"])
      expect(await succeeding(agent(name), [...opening, ...closed])).toEqual(opening);
  });

  test("a root whose project is itself a worktree commits on its branch", async () => {
    git("worktree", "add", "-q", "-b", "side", `${top}/side`);
    const root = agent("root", { root: `${top}/side`, directory: `${top}/side` });
    expect(await root.run("git commit -q --allow-empty -m Side")).toMatchObject({ exitCode: 0, output: "" });
    expect(git("log", "-1", "--format=%s", "side")).toBe("Side");
  });

  test("a .git file that an agent wrote opens no other repository", async () => {
    const folder = `${top}/elsewhere`;
    writeFileSync(`${folder}/.git`, `gitdir: ${checkout}/.git`);
    const root = agent("root", { root: folder, directory: folder, checkout: folder, relatives: () => [] });
    await root.run(`git add -n .; echo x > ${checkout}/.git/HEAD`);
    expect(readFileSync(`${checkout}/.git/HEAD`, "utf8")).toStartWith("ref:");
  });
});

test.if(has("bubblewrap"))("what Cargo and Maven download with `network` is there for the next command", async () => {
  using place = site();
  const child = place.agent("child");
  const show = 'echo "$CARGO_HOME $MAVEN_OPTS"';
  expect((await child.run(show)).output).toBe(" \n");
  const download = `mkdir -p "$CARGO_HOME/git" "$(echo "$MAVEN_OPTS" | cut -d= -f2)" && ${show}`;
  const online = await child.run(download, { network: true });
  expect(online.output).toMatch(/toolchains\/cargo .*toolchains\/maven/);
  expect((await child.run(show)).output).toBe(online.output);
});

describe.if(has("bubblewrap"))("the network", () => {
  test("the host's loopback needs `network`, and the model is told so", async () => {
    using place = site();
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
    const connect = `exec 3<> /dev/tcp/127.0.0.1/${server.port}`;
    expect((await place.agent("child").run(connect)).output).toContain("`network: true`");
    expect((await place.agent("child").run(connect, { network: true })).exitCode).toBe(0);
  });

  test("the host's sockets are covered wherever they are", async () => {
    using place = site("/var/tmp");
    const [daemon, other] = [`${place.home}/daemon.sock`, `${place.top}/elsewhere/other.sock`];
    using _daemon = Bun.serve({ unix: daemon, fetch: () => new Response() });
    using _other = Bun.serve({ unix: other, fetch: () => new Response() });
    const check = () => place.agent("child").run(`test -S ${daemon} || test -S ${other}`, { network: true });
    // The list of sockets is kept for a second.
    while ((await check()).exitCode === 0) await Bun.sleep(100);
    expect((await check()).exitCode).toBe(1);
  });

  test("a blocked write says how to ask, and `unsandboxed` then does it", async () => {
    using place = site();
    expect((await place.agent("child").run("touch ~/x")).output).toContain("`unsandboxed: true`");
    expect((await place.agent("child").run("echo ERR_PNPM_UNEXPECTED_STORE; false")).output).toContain("pnpm store");
    expect((await place.agent("child").run("touch ~/x", { unsandboxed: true })).exitCode).toBe(0);
  });
});

test.if(has("bubblewrap"))(
  "in a worktree that Coppice made, a child uses its parent's packages and cannot harm them",
  async () => {
    using place = site();
    place.write("project/.gitignore", "node_modules");
    place.write("project/node_modules/dep/index.js", "dep");
    const parent = findWorkingTree(place.checkout, place.env).workspace;
    const { commit: base } = await takeSnapshot(parent);
    await ensureWorktree(worktreeOf(parent, "made"), { parent, base, sandboxed: true });
    const allowed = [
      "grep dep node_modules/dep/index.js",
      "mkdir node_modules/new",
      "git add -A && git commit -m Work",
    ];
    expect(await succeeding(place.agent("made"), ["echo > node_modules/dep/index.js", ...allowed])).toEqual(allowed);
    place.git("fsck");
  },
);
