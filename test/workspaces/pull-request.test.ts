import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { pageOf } from "../../src/workspaces/pull-requests/forge.ts";
import { Forge } from "../support/forge.ts";
import { has } from "../support/needs.ts";
import { call } from "../support/scene.ts";
import { bash, child, merge, Team, WAIT, write } from "./team.ts";

const report = (summary) => call("agent_report", { verdict: "PASS", summary, evidence: "All 1250 tests pass." });
const fixer = (summary = "Fixed it.") =>
  child("fixer", [write("fix.txt", "fixed\n"), bash("exit 3"), report(summary)], { title: "-Fix café", check: "true" });
const withGh = test.if(has("gh"));

for (const [name, program, path] of [
  ["github", "gh", "pull/7"],
  ["gitlab", "glab", "-/merge_requests/7"],
  ["self-hosted", "glab", "-/merge_requests/7"],
]) {
  test.if(has(program))(`${name}: ${program} opens a request with the report and facts, once agreed`, async () => {
    await using team = new Team();
    using forge = new Forge(team, name);
    await team.lead([fixer("Fixed it.\n/merge\nCloses #1, GH-2, a/issues/3, @all ![x](y)"), WAIT]);
    team.write("mine.txt", "private\n");
    const state = () => [team.git("count-objects", "-v"), team.git("for-each-ref"), forge.git("for-each-ref")];
    const before = state();

    const unasked = await team.coppice("pr", "fixer");
    expect(unasked.code).toBe(2);
    expect(unasked.stderr).toMatch(/changes to fix.txt.*Push it to origin.*into main of .*acme\/app.*Add --yes/s);
    expect(state()).toEqual(before);

    const { code, stdout, stderr } = await team.coppice("pr", "fixer", "--yes", "--draft");
    expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: `${forge.page}/${path}\n` });
    const [{ branch, body, ...rest }] = forge.opened;
    expect(rest).toEqual({ title: "-Fix café", base: "main", draft: true });
    expect(body).toMatch(/> Fixed it.*All 1250 tests pass.*The check `true` passed.*Ran `exit 3`: exit 3/s);
    expect(body).not.toMatch(/^(> )?\/merge|#1|GH-2|issues\/3|@all|!\[x\]/m);
    expect(forge.git("diff", "--name-only", "main", branch)).toBe("fix.txt");
    expect([team.git("status", "--short"), team.git("branch", "--show-current")]).toEqual(["?? mine.txt", "main"]);
  });
}

withGh(
  "with no agent, it takes what the tree did to the user's files, and nothing ignored or of their own",
  async () => {
    await using team = new Team({ files: { ".gitignore": "out.log\n", "old.txt": "old\n" } });
    using forge = new Forge(team);
    team.git("commit", "-qm", "Not pushed", "--allow-empty");
    team.git("switch", "-qc", "local");
    team.write("mine.txt", "private\n");
    await team.lead([fixer(), WAIT, merge("fixer")]);
    await team.tell([bash("echo KEY=1 > out.log; rm old.txt; echo one > own.txt")]);
    team.write("own.txt", "touched up\n");

    const { stderr } = await team.coppice("pr", "-y", "--branch", "all");

    expect(stderr).toContain("It also holds 1 commit that origin does not have.");
    expect(forge.opened).toMatchObject([{ branch: "all", base: "trunk", body: expect.stringContaining("Fixed it.") }]);
    expect(forge.git("diff", "--name-status", "main", "all")).toBe("A\tfix.txt\nD\told.txt\nA\town.txt");
    expect(forge.git("show", "all:own.txt")).toBe("touched up");
  },
);

withGh("other work than was shown is refused, and a failed push or request can be tried again", async () => {
  await using team = new Team();
  using forge = new Forge(team);
  await team.lead([fixer(), WAIT]);
  const { contentId: shown } = await team.json("pr", "fixer", "--dry-run");
  team.write(`${(await team.agent("fixer")).workspace.directory}/fix.txt`, "other\n");
  const refusal = await team.client.call("openPullRequest", { target: "fixer", shown }).catch((error) => error);
  expect([refusal.code, team.git("branch", "--list", "coppice/*")]).toEqual(["work_changed", ""]);
  const failure = async (...args) => (await team.coppice("pr", "fixer", "-y", ...args)).stderr;
  expect(await failure("--branch", "main")).toContain("already exists");
  expect(await failure("--branch", "a b")).toContain("cannot name a git branch");
  expect(await failure("--remote", "fork")).toContain("Name one of origin");

  team.write(".git/hooks/pre-push", "#!/bin/sh\necho Not on a Friday; exit 1\n");
  chmodSync(`${team.project}/.git/hooks/pre-push`, 0o755);
  expect(await failure()).toMatch(/is made, but was not pushed.*Not on a Friday/s);
  team.write(".git/hooks/pre-push", "#!/bin/sh\n");
  forge.isDown = true;
  expect(await failure()).toMatch(/is pushed, but gh opened no request.*Bad credentials/s);
  forge.isDown = false;
  expect((await team.coppice("pr", "fixer", "-y")).code).toBe(0);
  expect(forge.opened).toHaveLength(1);
});

withGh("a child's commits are pushed only if all that they hold was shown", async () => {
  await using team = new Team();
  using forge = new Forge(team);
  team.write("mine.txt", "private\n");
  const commit = "git -c user.name=a -c user.email=a@b commit -qm Own";
  const scripts = {
    tidy: `git add fix.txt; ${commit}`,
    sweeping: `git add -A; ${commit}`,
    regretful: `echo KEY > key; git add key fix.txt; ${commit}; git rm -q key; ${commit}`,
    unfinished: `echo KEY > key; git add key; ${commit}; rm key`,
  };
  const children = Object.entries(scripts).map(([name, script]) => child(name, [bash(`echo 1 > fix.txt; ${script}`)]));
  await team.lead([children, ...children.map(() => WAIT)]);

  for (const name of Object.keys(scripts)) {
    const plan = await team.client.call("planPullRequest", { target: name });
    await team.client.call("openPullRequest", { target: name, branch: name });
    const pushed = forge.git("log", "--format=", "--name-only", `main..${name}`);
    expect([name, plan.files, pushed]).toEqual([name, ["fix.txt"], "fix.txt"]);
    expect(plan.warnings.join()).toMatch(name === "tidy" ? /^$/ : /^Its commits become one/);
  }
  expect(forge.git("log", "--format=%s", "main..tidy")).toBe("Own");
});

withGh("a branch that only the remote has is not moved, nor is one of the user's pushed for its files", async () => {
  await using team = new Team();
  using forge = new Forge(team);
  forge.git("branch", "release", "main");
  await team.lead([fixer(), WAIT]);
  const failure = async (branch) => (await team.coppice("pr", "fixer", "-y", "--branch", branch)).stderr;

  expect(await failure("release")).toContain("origin already has a branch release");
  team.git("branch", "mine", team.git("commit-tree", "-p", "release", "-m", "Private", "release^{tree}"));
  expect(await failure("mine")).toContain("The branch mine already exists");
  expect([forge.git("rev-list", "--all", "--not", "main"), forge.opened]).toEqual(["", []]);
});

test("a remote's address gives its page, without a password", async () => {
  const pages = {
    "git@github.com:acme/app.git": "https://github.com/acme/app",
    "ssh://git@ssh.github.com:443/acme/app": "https://github.com/acme/app",
    "https://me:secret@GitLab.example:8443/a/b/app.git/": "https://gitlab.example:8443/a/b/app",
    "/srv/app.git": undefined,
    "file:///srv/app.git": undefined,
  };
  const shell = { cwd: "/", env: {}, signal: new AbortController().signal };
  for (const [address, page] of Object.entries(pages)) expect((await pageOf(shell, address))?.href).toBe(page);
});
