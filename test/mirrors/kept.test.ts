// Where the two copies of a worktree differ, neither side's files may be lost.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { gate, until } from "../support/scene.ts";
import { bash, merge, WAIT, write } from "../workspaces/team.ts";
import { BoxTeam, remote } from "./box.ts";

const UNCONFINED = { sandbox: false, permission: { bash: "allow", read: "allow", edit: "allow" } };
const pathOf = async (team, name) => (await team.coppice("path", name)).stdout.trim();

test("git on a host does not take a tracked file that was not sent for deleted", async () => {
  await using team = new BoxTeam({ files: { ".env.development": "committed\n" }, settings: UNCONFINED });
  team.write(".env.development", "s3cret\n");
  const work = "touch new; git add -A; git commit -qm New; git reset -q --hard; git show --name-status --format=";

  await team.lead([remote("kid", [bash(work)]), WAIT, merge("kid")]);

  expect(await team.results("kid")).toEqual(["A\tnew"]);
  expect(team.read(".env.development")).toBe("s3cret\n");
});

test("a file that a host never saw is not replaced by one of the same name, unless no merge takes it", async () => {
  await using team = new BoxTeam({ files: { ".gitignore": ".env\n" }, settings: UNCONFINED });
  const login = "//registry.test/:_authToken=s3cret\n";
  team.write(".npmrc", login);
  team.write(".env", "s3cret\n");

  await team.lead([remote("kid", [write(".npmrc", "fund=false\n"), bash("echo own > .env; touch work")]), WAIT]);
  expect(team.read(join(await pathOf(team, "kid"), ".env"))).toBe("own\n");
  await team.tell([merge("kid")]);

  expect((await team.results("kid"))[0]).toContain('Not saved: ".npmrc"');
  expect([team.read(".npmrc"), team.read(".env")]).toEqual([login, "s3cret\n"]);
});

test("a file that a person edits while a command changes it keeps both versions, on both sides", async () => {
  await using team = new BoxTeam({ settings: UNCONFINED });
  const steps = [
    bash("echo host > README.md; touch begun; until [ -e go ]; do sleep 0.05; done"),
    bash("cat README.md README.md.conflict-*"),
  ];
  const ended = team.lead([remote("kid", steps), WAIT]);
  const { id } = await team.agent("kid", ({ activity }) => activity?.includes("begun"));
  const mirror = join(team.farFolder, "mirrors", id, "files/project");
  await until(() => existsSync(join(mirror, "begun")));

  team.write(join(await pathOf(team, "kid"), "README.md"), "person\n");
  team.write(join(mirror, "go"), "");
  await ended;

  const [note, both] = await team.results("kid");
  expect(note).toMatch(/Changed on the user's machine too.*README.md.conflict-/);
  expect(both).toBe("host\nperson");
});

test("links that name the project by its whole path work on both sides", async () => {
  await using team = new BoxTeam();
  symlinkSync(join(team.project, "README.md"), join(team.project, "ours"));

  await team.lead([remote("kid", [bash('echo more >> README.md; cat ours; ln -s "$PWD/README.md" theirs')]), WAIT]);

  const top = await pathOf(team, "kid");
  expect(await team.results("kid")).toEqual(["hello\nmore"]);
  expect(readlinkSync(join(top, "theirs"))).toBe(join(top, "README.md"));
  expect(await team.unmerged("kid")).toBe(2);
});

test.if(has("git-lfs"))("a Git LFS file is committed there as a pointer, and its content kept", async () => {
  await using team = new BoxTeam({ files: { ".gitattributes": "*.bin filter=lfs -text\n" } });
  team.git("lfs", "install", "--skip-repo");
  team.write("old.bin", "old\n");
  team.git("add", "-A");
  team.git("commit", "-qm", "Old");

  await team.lead([remote("kid", [bash("echo new > new.bin; git add -A; git commit -qm New")]), WAIT]);
  expect((await team.coppice("merge", "kid", "--branch", "topic")).code).toBe(0);

  expect(team.git("diff", "--name-only", "main", "topic")).toBe("new.bin");
  expect(team.git("cat-file", "blob", "topic:new.bin")).toStartWith("version https://git-lfs");
  expect(team.git("cat-file", "--filters", "topic:new.bin")).toBe("new");
});

test("a SHA-256 repository is refused, with the reason", async () => {
  await using team = new BoxTeam({ git: false });
  team.git("init", "-q", "--object-format=sha256");
  team.git("add", "-A");
  team.git("commit", "-qm", "Start");

  await team.lead([remote("kid", [bash("true")]), WAIT]);

  expect(JSON.stringify(await team.outcome("kid"))).toContain("A host cannot hold a sha256 repository");
});

test.each([false, true])("what is too large for a snapshot is here before its mirror goes (cut: %p)", async (isCut) => {
  const ending = gate();
  await using team = new BoxTeam({ settings: UNCONFINED, hold: () => ending.pass() });
  const steps = [bash("truncate -s 257M huge; echo end >> huge"), { hold: "end" }];
  const ended = team.lead([remote("kid", steps), WAIT]);
  await ending.reached;
  if (isCut) await team.cut();
  ending.open();
  await ended;
  await until(() => team.mirrors().length === 0);

  expect(await team.results("kid")).toEqual(['[Cannot be merged: "huge" (too large).]']);
  const saved = Bun.file(join(await pathOf(team, "kid"), "huge"));
  expect(await saved.slice(257 << 20).text()).toBe("end\n");
});

test("a hook comes from a host if a call names it or git checks it out, and the agent knows its platform", async () => {
  await using team = new BoxTeam({ files: { ".husky/pre-push": "old\n" }, settings: UNCONFINED });
  team.git("config", "core.hooksPath", ".husky");
  team.write(".husky/pre-push", "new\n");
  team.git("commit", "-qam", "New");
  const steps = [
    bash("git checkout -q HEAD~"),
    write(".husky/commit-msg", "written\n"),
    bash("echo named > .husky/post-merge; cp .husky/post-merge .husky/pre-commit"),
  ];

  await team.lead([remote("kid", steps), WAIT], { auto: true });

  const { stdout, stderr } = await team.coppice("path", "kid");
  const hooks = join(stdout.trim(), ".husky");
  expect(
    readdirSync(hooks)
      .sort()
      .map((name) => team.read(join(hooks, name)))
      .join(""),
  ).toBe("written\nnamed\nold\n");
  expect(stderr).toContain("It works on box");
  expect(JSON.stringify(team.model.requests)).toContain(`Platform of your host: ${process.platform}-${process.arch}.`);
});
