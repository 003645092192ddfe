import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { has } from "../support/needs.ts";
import { until } from "../support/scene.ts";
import { rules, site } from "./site.ts";

/** A site whose project has the remote `origin`, with the branches `main` and `feature`. */
function cloned() {
  const place = site();
  const { git, checkout, write } = place;
  write("project/.git/info/exclude", "/remote.git\n");
  git("branch", "-M", "main");
  git("init", "-q", "--bare", "remote.git");
  git("remote", "add", "origin", `${checkout}/remote.git`);
  git("push", "-q", "origin", "main", "main:feature");
  const hook = (name, text) => {
    write(`project/.git/hooks/${name}`, `#!/bin/sh\n${text}\n`);
    chmodSync(`${checkout}/.git/hooks/${name}`, 0o755);
  };
  const settings = () => git("config", "--local", "--list").match(/^branch\..*/gm) ?? [];
  return { ...place, hook, settings, root: place.agent("root") };
}

describe.if(has("sandbox"))("a root's git", () => {
  test("sets upstreams, which the rest of the command sees", async () => {
    using place = cloned();
    const command = "git checkout -q --track origin/feature && git switch -qc new && git push -qu origin new";
    expect(await place.root.run(`${command} && git status -sb`)).toMatchObject({ output: "## new...origin/new\n" });
    expect(place.settings()).toEqual([
      "branch.feature.remote=origin",
      "branch.feature.merge=refs/heads/feature",
      "branch.new.remote=origin",
      "branch.new.merge=refs/heads/new",
    ]);
  });

  test("renames and deletes packed branches and tags, with their settings", async () => {
    using place = cloned();
    const { git, root } = place;
    git("branch", "--track", "old", "origin/feature");
    git("branch", "-u", "origin/main");
    git("tag", "v1");
    git("gc", "-q");
    const command = "git branch -m trunk && git commit -q --allow-empty -m Second && echo old | xargs git branch -qd";
    expect(await root.run(`${command} && git tag -d v1 >/dev/null`)).toMatchObject({ exitCode: 0, output: "" });
    expect([git("branch"), git("tag"), git("log", "--format=%s")]).toEqual(["* trunk", "", "Second\nFirst"]);
    expect(place.settings()).toEqual(["branch.trunk.remote=origin", "branch.trunk.merge=refs/heads/main"]);
  });

  test("keeps no setting that could run a program, and says so", async () => {
    using place = cloned();
    const { output } = await place.root.run("git push -qu ./remote.git main && git config core.fsmonitor x");
    expect(output).toContain("not kept: core.fsmonitor, branch.main.remote.");
    expect(readFileSync(`${place.checkout}/.git/config`, "utf8")).not.toMatch(/fsmonitor|remote = /);
  });

  test("lets Husky install after a checkout that sets an upstream", async () => {
    using place = cloned();
    place.write("project/.husky/_/h", "");
    place.write("project/prepare", "git config core.hooksPath .husky/_ || exit 0; echo new > .husky/_/h");
    place.git("config", "core.hooksPath", ".husky/_");
    expect((await place.root.run("git checkout -q feature && sh prepare")).exitCode).toBe(0);
    expect((await place.root.run("sh prepare")).output).toContain("hooks are on already");
  });

  test.each([
    ["Husky", "git config core.hooksPath .husky/_; exit 0"],
    ["an installer that writes hooks", "node -e 'fs.writeFileSync(`.git/hooks/pre-commit`, ``)' 2>&1 | grep EROFS"],
  ])("says why %s turned no hooks on, and what to do", async (_, installer) => {
    using place = cloned();
    place.write("project/prepare", installer);
    expect(await place.root.run("sh prepare")).toMatchObject({
      exitCode: 0,
      output: expect.stringMatching(/no git hooks were turned on\. .*`unsandboxed: true`/),
    });
  });

  test("tells a child that the user must install the hooks, since no merge carries them", async () => {
    using place = cloned();
    const child = place.agent("child");
    await child.run("echo 'git config core.hooksPath .husky/_; exit 0' > prepare");
    expect((await child.run("sh prepare")).output).toContain("the user must run their installer after the merge");
  });

  test("updates submodules that are current, and says how to update others", async () => {
    using place = cloned();
    const { git, root, checkout } = place;
    const update = "git submodule update --init --recursive";
    git("-c", "protocol.file.allow=always", "submodule", "add", "-b", "main", `${checkout}/remote.git`, "module");
    expect(await root.run(update)).toMatchObject({ exitCode: 0, output: "" });
    git("-C", "module", "commit", "-qm", "Ahead", "--allow-empty");
    expect(await root.run(update)).toMatchObject({ exitCode: 1, output: expect.stringContaining("was not run") });
  });

  test("runs hooks, which can use other repositories", async () => {
    using place = cloned();
    place.hook("pre-push", "cd $TMPDIR && git init -q other && cd other && git rev-parse --git-common-dir; exit 1");
    expect(await place.root.run("git push -u origin main")).toMatchObject({
      exitCode: 1,
      output: expect.stringMatching(/^\.git\n/),
    });
    expect(place.settings()).toEqual([]);
  });

  test("stashes and cleans around an untracked file that is protected", async () => {
    using place = cloned();
    const { git, write, root } = place;
    git("clean", "-qfdx", ".coppice");
    for (const name of [".coppice/config.json", "new.txt", "notes.txt"]) write(`project/${name}`, "{}");
    const before = git("status", "--short");
    const { exitCode, output } = await root.run("git stash -qu && git clean -qfd");
    expect([exitCode, output.match(/leaves \.coppice\/config\.json in place/g).length]).toEqual([0, 2]);
    expect(git("status", "--short")).toBe("?? .coppice/");
    expect((await root.run("git stash pop")).exitCode).toBe(0);
    expect(git("status", "--short")).toBe(before);
  });

  test("changes nothing where it could only do half", async () => {
    using place = cloned();
    const { git, write } = place;
    git("switch", "-qc", "other");
    for (const name of [".coppice/config.json", "src/app.ts"]) write(`project/${name}`, "{}");
    git("add", "-f", ".coppice/config.json", "src");
    git("commit", "-qm", "Settings");
    git("push", "-q", "origin", "other");
    git("switch", "-q", "main");
    write("project/notes.txt", "changed");
    const state = () => [git("status", "-sb"), git("for-each-ref"), git("remote")];
    const before = state();
    const root = place.agent("root", { rules: rules("read deny secrets/*") });
    const moves = ["switch other", "checkout -", "merge other", "rebase other", "reset --hard other"];
    const others = [
      "pull origin other",
      "cherry-pick other",
      "stash",
      "stash -a",
      "clean -fdx",
      "add -A",
      "commit -am x",
    ];
    for (const command of [...moves, ...others, "remote remove origin", "gc"]) {
      const { output } = await root.run(`git ${command}`);
      expect([command, output, state()]).toEqual([command, expect.stringMatching(/not run.*unsandboxed/), before]);
    }
    expect((await root.run("git add notes.txt && git commit -m Notes && git switch -c next")).exitCode).toBe(0);
  });

  test.each([false, true])("keeps the history, whatever runs beside it (network: %p)", async (network) => {
    using place = cloned();
    place.git("gc", "-q");
    place.write("project/notes.txt", "loose");
    place.git("commit", "-qam", "Loose");
    const objects = () => readdirSync(`${place.checkout}/.git/objects`, { recursive: true }).sort();
    const before = objects();
    place.write(
      "project/clean.sh",
      "cd .git/objects; find . -type f -delete; for d in ??; do rmdir $d; ln -s ../.. $d; done",
    );

    await place.root.run("git tag kept; sh clean.sh", { network });

    expect(objects()).toEqual(before);
    expect(place.git("fsck", "--no-dangling")).toBe("");
  });

  test("links no object for a plain commit, and keeps them from a hook that it runs", async () => {
    using place = cloned();
    const commit = `git add -A && git commit -q --allow-empty -m "$(cat <<'E'\nTwo\nE\n)" 2>&1; ls .git/objects/info`;
    expect(await place.root.run(commit)).toMatchObject({ exitCode: 0, output: "" });

    place.hook("pre-commit", "rm -rf .git/objects/??; exit 1");
    await place.root.run(commit);

    expect(place.git("log", "-1", "--format=%s")).toBe("Two");
  });

  test.each([false, true])("leaves the user's gc as it ended, if that ran meanwhile (network: %p)", async (network) => {
    using place = cloned();
    place.git("gc", "-q");
    place.write("project/notes.txt", "loose");
    place.git("commit", "-qam", "Loose");
    const running = place.root.run("git tag kept; touch begun; until [ -e packed ]; do sleep 0.02; done", { network });
    await until(() => existsSync(`${place.checkout}/begun`));

    place.git("gc", "-q");
    const counts = () => place.git("count-objects", "-v").match(/^(count|packs):.*/gm);
    const packed = counts();
    place.write("project/packed");
    await running;

    expect(counts()).toEqual(packed);
  });

  test("clears away the links to objects that a power cut left, and not those of a command under way", async () => {
    using place = cloned();
    const [stale, inUse] = [Bun.spawnSync(["true"]).pid, process.pid].map((pid) => `coppice-links-${pid}`);
    for (const name of [stale, inUse]) place.write(`project/.git/objects/info/${name}/ab-cdef`);

    await place.root.run("git tag kept");

    expect(readdirSync(`${place.checkout}/.git/objects/info`)).toEqual([inUse]);
  });

  test("leaves no lock when it is killed in a hook, and takes none of the user's", async () => {
    using place = cloned();
    place.hook("pre-commit", "kill -9 $PPID");
    place.write("project/notes.txt", "changed");
    expect((await place.root.run("git commit -am x")).exitCode).not.toBe(0);
    place.git("add", "-A");
    place.write("project/.git/index.lock");
    await place.root.run("git commit -am x");
    expect(existsSync(`${place.checkout}/.git/index.lock`)).toBe(true);
  });

  test("leaves no lock when the daemon is killed during a hook", async () => {
    using place = cloned();
    place.hook("pre-commit", "echo hooked; sleep 60");
    place.write("project/notes.txt", "changed");
    const { scope, env, authority } = place.root;
    const program = `
      import { LocalHost } from "${import.meta.dir}/../../src/host/local/host.ts";
      import { runCommand } from "${import.meta.dir}/../../src/tools/command.ts";
      const context = { ...${JSON.stringify({ scope, env, authority })}, host: new LocalHost(), signal: new AbortController().signal };
      context.scope.relatives = () => [];
      await runCommand({ command: "git commit -am x", context, onOutput: () => process.kill(process.pid, "SIGKILL") });`;
    const daemon = Bun.spawn([process.execPath, "-e", program], { env });
    await daemon.exited;
    expect(daemon.signalCode).toBe("SIGKILL");
    while (existsSync(`${place.checkout}/.git/index.lock`)) await Bun.sleep(20);
    place.git("add", "-A");
  });

  test("says to leave the sandbox for what needs a login", async () => {
    using place = cloned();
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("", { status: 401 }) });
    const pushed = await place.root.run(`git push ${server.url}x.git main`, { network: true });
    const signed = await place.root.run("git -c gpg.program=false commit -S --allow-empty -m Signed");
    for (const { output } of [pushed, signed]) expect(output).toMatch(/keys and logins.*`unsandboxed: true`/);
  });

  test.if(has("git-lfs"))("compares, commits and checks out files in LFS", async () => {
    using place = cloned();
    const { git, write, root } = place;
    git("lfs", "install");
    git("lfs", "track", "*.bin");
    write("project/a.bin", "one");
    git("add", "-A");
    git("commit", "-qm", "One");
    write("project/a.bin", "two");
    expect(await root.run("git status --short && git diff --stat")).toMatchObject({
      exitCode: 0,
      output: expect.stringMatching(/^ M a.bin/),
    });
    const command = "git switch -qc two && git commit -qam Two && git switch -q main && cat a.bin";
    expect(await root.run(command)).toMatchObject({ exitCode: 0, output: "one" });
    git("switch", "-q", "two");
    expect(readFileSync(`${place.checkout}/a.bin`, "utf8")).toBe("two");
  });
});

test.if(has("bubblewrap"))("a child renames its branch in its own repository", async () => {
  using place = site();
  expect(await place.agent("child").run("git branch -m mine && git branch")).toMatchObject({ output: "* mine\n" });
  expect(place.git("branch")).not.toContain("mine");
});
