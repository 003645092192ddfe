import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { has, PYTHON } from "../support/needs.ts";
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
    const allowed = [
      "touch new",
      "touch $TMPDIR/a /tmp/b",
      "ls /tmp/a $TMPDIR/b",
      "mkdir -p $npm_config_cache",
      `touch ${checkout}/by-name ${worktree("child")}/by-own-name`,
    ];
    const refused = [`touch ${worktree("sibling")}/new`, "touch ~/new", "mv .git moved"];
    expect(await succeeding(agent("child"), [...allowed, ...refused])).toEqual(allowed);
    expect([worktree("child"), checkout].map((folder) => existsSync(`${folder}/by-name`))).toEqual([true, false]);
  });

  test("a root cannot write .coppice or its children's files", async () => {
    const refused = ["touch .coppice/config.json", `touch ${worktree("child")}/x`, "mv .coppice x", "rm -r .git/refs"];
    expect(await succeeding(agent("root"), ["touch by-root", ...refused])).toEqual(["touch by-root"]);
  });

  test("a root's command can read a child's worktree that it names, and no other", async () => {
    const root = agent("root");
    expect((await root.run(`cat ${worktree("child")}/notes.txt; ls ${home}/worktrees`)).output).toBe("notes\nchild\n");
  });

  test("a worktree that is not mounted cannot write the project", async () => {
    const commands = ["touch own", `touch ${checkout}/new`];
    expect(await succeeding(agent("child", { isMounted: false }), commands)).toEqual(["touch own"]);
  });

  test("what was too large to copy is lent, read-only", async () => {
    write("project/data/rows", "rows");
    mkdirSync(`${worktree("child")}/data`);
    const commands = ["grep rows data/rows", "touch data/rows"];
    expect(await succeeding(agent("child", { lent: [`${checkout}/data`] }), commands)).toEqual(["grep rows data/rows"]);
  });

  test("keys, logins and denied files are out of sight", async () => {
    const reader = agent("child", { rules: rules("read deny secrets/*") });
    const { output } = await reader.run(`cat notes.txt ${home}/* ~/.ssh/* ~/.netrc secrets/* ${checkout}/secrets/*`);
    expect(output).toContain("notes");
    expect(output).not.toContain("-secret");
  });

  test("a temporary folder inside COPPICE_HOME works, and uncovers nothing", async () => {
    const { output } = await agent("child", { temp: `${home}/tmp/a` }).run("touch $TMPDIR/x && ls $TMPDIR/../..");
    expect(output).toBe("tmp\nworktrees\n");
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

  test("a child and a root commit and branch, but cannot redirect git", async () => {
    const commit = "echo more >> notes.txt && git diff && git commit -qam More && git log -1";
    const branching = "git switch -qc topic && git switch -q - && git branch -d topic && git stash -u && git stash pop";
    const refused = [
      "git config core.fsmonitor x",
      "git add -n .; touch .git/hooks/pre-commit",
      "git add -n .; echo x > .git/commondir",
    ];
    const ofRoot = ["git add -n .; mv .git/refs .git/moved", "git add -n .; touch .git/objects/pack/x"];
    expect(await succeeding(agent("child"), [commit, branching, ...refused])).toEqual([commit, branching]);
    expect(git("log", "--format=%s")).toBe("First");
    expect(await succeeding(agent("root"), [commit, branching, ...refused, ...ofRoot])).toEqual([commit, branching]);
    expect(existsSync(`${checkout}/.git/commondir`)).toBe(false);
    expect([git("log", "--format=%s"), git("-C", worktree("child"), "log", "--format=%s")]).toEqual([
      "More\nFirst",
      "More\nFirst",
    ]);
    git("fsck");
  });

  test("a query of git beside other commands leaves the user's .git closed", async () => {
    const probe = `test -w ${checkout}/.git/objects`;
    const opening = [`git add -n . && ${probe}`, `nice git add -n . && ${probe}`];
    const closed = [`git ls-files | xargs touch && ${probe}`, `echo git commit && ${probe}`];
    expect(await succeeding(agent("root"), [...opening, ...closed])).toEqual(opening);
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

  test.if(Bun.semver.order(release().replace(/^(\d+\.\d+).*/, "$1.0"), "6.12.0") >= 0 && has("python"))(
    "the host's abstract sockets are closed to a command with `network`, which starts like any other",
    async () => {
      using place = site();
      const name = crypto.randomUUID();
      using _server = Bun.listen({ unix: `\0${name}`, socket: { data: () => undefined } });
      const agent = place.agent("child");
      const script = (first) =>
        `${PYTHON} -c "from socket import *; ${first}; socket(AF_UNIX).connect(chr(0) + '${name}' + own)"`;
      const ownServer = `own = '2'; s = socket(AF_UNIX); s.bind(chr(0) + '${name}2'); s.listen()`;
      const start = "grep ^Sig[BI] /proc/self/status; ls /proc/self/fd; echo $LOADED";
      place.write(`${agent.scope.root}/.env`.slice(place.top.length), "LOADED=yes");

      expect((await agent.run(script("own = ''"), { network: true })).output).toContain("Operation not permitted");
      expect(await agent.run(script(ownServer), { network: true })).toMatchObject({ exitCode: 0 });
      expect(await agent.run(start, { network: true })).toEqual(await agent.run(start));
    },
  );

  test("Bun's variables reach a command with `network`, and do not affect its start", async () => {
    using place = site();
    Object.assign(place.env, { BUN_OPTIONS: "--preload ./missing.ts", BUN_JSC_unknown: "é 1" });

    const { output } = await place.agent("child").run("env | grep -E 'BUN_(OPT|JSC)' | sort", { network: true });

    expect(output).toBe("BUN_JSC_unknown=é 1\nBUN_OPTIONS=--preload ./missing.ts\n");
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

test.if(has("bubblewrap"))("a child's unsandboxed command runs its own code through a venv's script", async () => {
  using place = site();
  const copy = place.worktree("child");
  for (const top of [place.checkout, copy]) {
    mkdirSync(`${top}/.venv`);
    writeFileSync(`${top}/.venv/pyvenv.cfg`, "");
    writeFileSync(`${top}/.venv/tool`, `cat ${place.checkout}/notes.txt`);
  }
  writeFileSync(`${copy}/notes.txt`, "the child's\n");
  const { output } = await place.agent("child").run("sh .venv/tool; pwd -P", { unsandboxed: true });
  expect(output).toBe(`the child's\n${copy}\n`);
});
