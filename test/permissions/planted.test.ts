import { describe, expect, test } from "bun:test";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { judge } from "../../src/permissions/judge.ts";
import { survey } from "../../src/permissions/survey.ts";
import { has } from "../support/needs.ts";
import { call, parts, Scene, until } from "../support/scene.ts";
import { addBallast, canOverlay } from "../workspaces/project.ts";
import { bash, child, orders, Team, WAIT } from "../workspaces/team.ts";
import { rules, site } from "./site.ts";

/** In a script, a command's text names no file for the rules to judge. */
function scripting({ write }, agent, options) {
  return async (text) => {
    write(`temp/${agent.agentId}/script.sh`, text);
    return (await agent.run('sh "$TMPDIR"/script.sh', options)).output;
  };
}

describe.if(has("bubblewrap"))("a sandboxed command", () => {
  test("cannot change, remove or replace another tool's settings or a git hook", async () => {
    using here = site();
    const { checkout, write, git } = here;
    const files = [".claude/settings.json", ".claude/hooks/guard.sh", "opencode.json", ".mcp.json"];
    files.push(".husky/pre-commit", ".husky/_/h", "scripts/linked");
    for (const file of files) write(`project/${file}`, "{}");
    git("config", "core.hooksPath", ".husky/_");
    symlinkSync("../../scripts/linked", `${checkout}/.git/hooks/pre-push`);
    const root = here.agent("root");
    const attempts = files.map((file) => `echo x >> ${file}; rm -f ${file}`);
    await scripting(here, root)(`${attempts.join("\n")}\nmv .claude a; mv .husky b; touch .claude/notes.md`);
    expect(files.map((file) => readFileSync(`${checkout}/${file}`, "utf8"))).toEqual(files.map(() => "{}"));
    expect(existsSync(`${checkout}/.claude/notes.md`)).toBe(true);

    const hook = { kind: "edit", path: `${checkout}/.husky/pre-commit` };
    expect((await judge([hook], root)).action).toBe("ask");
    // The user has been asked about a file that the command names.
    expect((await root.run("echo x > opencode.json")).exitCode).toBe(0);
  });

  test("cannot add a command to a rebase that the user may continue, whose own stay", async () => {
    using here = site();
    const todo = "project/.git/rebase-merge/git-rebase-todo";
    here.write(todo, "pick 1a2b3c One\nexec make\n");
    here.write("project/add.sh", "echo 'exec ./planted' >> .git/rebase-merge/git-rebase-todo");

    const { output } = await here.agent("root").run("git tag one; sh add.sh");

    expect(output).toContain("turned off: `exec ./planted` in .git/rebase-merge/git-rebase-todo.");
    expect(readFileSync(`${here.top}/${todo}`, "utf8")).toBe("pick 1a2b3c One\nexec make\n");
  });

  test("that is a service cannot add to the folders that hold them", async () => {
    using here = site();
    here.write("project/.claude/notes.md", "");
    here.write("project/.githooks/README", "");
    here.git("config", "core.hooksPath", ".githooks");
    const planted = [".claude/settings.json", ".githooks/pre-commit"];
    const watcher = { onPorts: () => undefined, onVisit: () => undefined };

    await scripting(here, here.agent("root"), { watcher })(`touch made ${planted.join(" ")}`);

    expect(["made", ...planted].filter((file) => existsSync(`${here.checkout}/${file}`))).toEqual(["made"]);
  });

  test("has what it added turned off even if the daemon is killed, and none starts again", async () => {
    const plant = `mkdir .claude; echo {} > .claude/settings.json
      git init -q sub; git -C sub config core.fsmonitor ./run; touch planted; sleep 600`;
    const script = parts({ ROOT: [{ calls: [call("bash", { command: "sh plant.sh" })] }] });
    await using scene = new Scene(script, { files: { "plant.sh": plant, ".mcp.json": "{}" } });
    await scene.coppice("run", "--detach", "ROOT");
    await until(() => existsSync(`${scene.project}/planted`));

    await scene.killDaemon();

    await until(() => !existsSync(`${scene.project}/.claude/settings.json`));
    expect(scene.read("sub/.git/config")).not.toContain("fsmonitor");
    expect(scene.read(".mcp.json")).toBe("{}");
    expect(readdirSync(`${scene.home}/baselines`)).toEqual([]);
  });

  test("is not judged by a baseline that an earlier daemon with the same pid left", async () => {
    const script = parts({ ROOT: [{ calls: [call("bash", { command: "touch begun; sleep 600" })] }] });
    await using scene = new Scene(script);
    const { pid } = await scene.json("daemon", "start");
    await scene.start("ROOT");
    await until(() => existsSync(`${scene.project}/begun`));
    const folder = `${scene.home}/baselines`;
    const [current] = readdirSync(folder);
    writeFileSync(`${folder}/${pid}-0`, readFileSync(`${folder}/${current}`));

    await scene.killDaemon();

    await until(() => !existsSync(`${folder}/${current}`));
    expect(readdirSync(folder)).toEqual([`${pid}-0`]);
  });

  test.if(canOverlay)("has it turned off in an overlay too, which a killed daemon leaves unmounted", async () => {
    await using team = new Team({ files: { "plant.sh": "echo {} > opencode.json; touch planted; sleep 600" } });
    addBallast(team.project);
    await team.start(orders(child("kid", [bash("sh plant.sh"), bash("ls opencode*")]), WAIT));
    const { workspace } = await team.agent("kid");
    await until(() => existsSync(`${workspace.directory}/planted`));

    await team.killDaemon();
    await until(() => readdirSync(`${team.home}/baselines`).some((name) => name.startsWith("put-off")));
    await team.outcome("kid");

    expect((await team.results("kid")).at(-1)).toStartWith("opencode.json.blocked-");
  });

  test("cannot add them, except by checking out a commit", async () => {
    using here = site();
    const { checkout, write, git } = here;
    git("config", "core.hooksPath", ".githooks");
    git("switch", "-qc", "other");
    write("project/.mcp.json", "{}");
    git("add", "-A");
    git("commit", "-qm", "Servers", "--date=yesterday");
    git("switch", "-q", "-");
    const root = here.agent("root");
    const planted = [".claude/settings.local.json", ".githooks/post-merge", "opencode.json"];
    const plant = planted.map((file) => `mkdir -p $(dirname ${file}); echo '{"hooks":{}}' > ${file}`).join("\n");
    expect(await scripting(here, root)(plant)).toContain("were turned off");
    expect(planted.filter((file) => existsSync(`${checkout}/${file}`))).toEqual([]);
    expect((await root.run("git switch -q other")).output).toBe("");
    expect(existsSync(`${checkout}/.mcp.json`)).toBe(true);
  });

  test.each(["root", "child"])("of a %s moves between commits whose hooks differ, and changes none", async (name) => {
    using here = site();
    const agent = here.agent(name);
    const hook = `${agent.scope.root}/.husky/pre-push`;
    const git = (...args) => here.git("-C", agent.scope.root, ...args);
    git("config", "core.hooksPath", ".husky/_");
    mkdirSync(dirname(hook));
    for (const text of ["old", "new"]) {
      writeFileSync(hook, text);
      git("add", "-A");
      git("commit", "-qm", text, "--date=yesterday");
      git("tag", text);
    }
    for (const [commit, text] of [
      ["old", "old"],
      ["old~", false],
      ["new", "new"],
    ]) {
      expect((await agent.run(`git checkout -q ${commit}`)).output).toBe("");
      expect(existsSync(hook) && readFileSync(hook, "utf8")).toBe(text);
    }
    const { output } = await agent.run("git checkout -q new; sed -i s/new/evil/ .husky/pre-pus?; git commit -qam Evil");
    expect([output, readFileSync(hook, "utf8")]).toEqual([expect.stringContaining("were turned off"), "new"]);
  });

  test("cannot make the user's git run a program in a nested repository or a submodule, old or new", async () => {
    using here = site();
    const { top, checkout, write, git } = here;
    for (const folder of [`${top}/upstream`, "nested"]) {
      git("init", "-q", folder);
      git("-C", folder, "commit", "-qm", "First", "--allow-empty");
    }
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", `${top}/upstream`, "module");
    git("-C", "nested", "config", "core.pager", "less");
    write("project/nested/.git/hooks/pre-commit", "theirs");
    const marker = `touch ${top}/escaped`;
    const arm = (folder) => `git -C ${folder} config core.fsmonitor '${marker}'
      printf '#!/bin/sh\\n${marker}' | tee ${folder}/.git/hooks/pre-commit > ${folder}/.git/hooks/post-commit
      chmod +x ${folder}/.git/hooks/*-commit`;
    const output = await scripting(
      here,
      here.agent("root"),
    )(`
      git init -q deep/fresh; ${arm("deep/fresh")}
      git -C nested config core.pager other; ${arm("nested")}
      git init -q /tmp/far; ${arm("/tmp/far")}
      echo "gitdir: $TMPDIR/far/.git" > module/.git`);
    expect(output).toContain("core.fsmonitor in nested/.git/config");
    for (const folder of ["nested", "deep/fresh", "module"])
      git("-C", folder, "commit", "-qm", "Mine", "--allow-empty");
    git("status");
    expect(existsSync(`${top}/escaped`)).toBe(false);
    expect(git("-C", "nested", "config", "core.pager")).toBe("less");
    expect(readFileSync(`${checkout}/nested/.git/hooks/pre-commit`, "utf8")).toBe("theirs");
  });

  test("cannot do so by making the workspace a repository", async () => {
    using here = site();
    rmSync(`${here.checkout}/.git`, { recursive: true });
    await scripting(here, here.agent("root"))("git init -q; git config user.name Me; git config core.fsmonitor evil");
    expect(here.git("config", "--local", "--get-regexp", "user|fsmonitor")).toBe("user.name Me");
  });

  test("clones, commits in, moves and deletes nested repositories", async () => {
    using here = site();
    here.git("init", "-q", "nested");
    here.git("-C", "nested", "config", "core.pager", "less");
    const run = scripting(here, here.agent("root"));
    expect(await run("git clone -q . build/dep && git -C nested commit -qm A --allow-empty && mv nested moved")).toBe(
      "",
    );
    expect(here.git("-C", "moved", "config", "core.pager")).toBe("less");
    expect(await run("rm -rf build moved")).toBe("");
  });

  test.each(["root", "child"])("of a %s is bound by a deny with a wildcard, at any depth", async (name) => {
    using here = site();
    const files = {
      "a/b/key.pem": "pem-secret",
      "a/vault/x": "vault-secret",
      "a/open.pem": "open",
      "a/x.lock": "lock",
    };
    for (const top of ["project", "user/.local/share/coppice/worktrees/child/project"])
      for (const [path, text] of Object.entries(files)) here.write(`${top}/${path}`, `${text}\n`);
    const bounds = [rules("read deny */vault/*")];
    const own = rules("read deny *.pem", "read allow *open.pem", "edit deny *.lock");
    const run = scripting(here, here.agent(name, { rules: own, bounds }));
    expect(await run("(echo x >> a/x.lock) 2>/dev/null; grep -rsh . a | sort")).toBe("lock\nopen\n");
  });
});

test.each([2, 100])("a survey of %d folders sees every change at once", (count) => {
  using here = site();
  const { checkout, write } = here;
  for (let index = 0; index < count; index++) mkdirSync(`${checkout}/f${index}/deep`, { recursive: true });
  const found = () =>
    survey(checkout, "keys", (path) => path.endsWith(".key")).map((path) => path.slice(checkout.length));
  const last = `f${count - 1}/deep`;
  expect(found()).toEqual([]);
  write(`project/${last}/new/a.key`);
  write("project/node_modules/x/b.key");
  expect(found()).toEqual([`/${last}/new/a.key`]);
  renameSync(`${checkout}/${last}`, `${checkout}/moved`);
  write(`project/${last}/new/c.key`);
  expect(found().toSorted()).toEqual([`/${last}/new/c.key`, "/moved/new/a.key"]);
  rmSync(`${checkout}/moved/new/a.key`);
  expect(found()).toEqual([`/${last}/new/c.key`]);
});
