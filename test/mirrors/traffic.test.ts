import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { call, gate, until } from "../support/scene.ts";
import { bash, orders, WAIT, write } from "../workspaces/team.ts";
import { BoxTeam, remote } from "./box.ts";

const read = (path) => call("read", { path });

test("each read, edit and command is one call to the host, with its judging and its changes", async () => {
  const names = ["a", "b", "c", "d", "e"];
  const files = Object.fromEntries(names.map((name) => [`src/${name}.txt`, name]));
  await using team = new BoxTeam({ files });
  const step = [
    ...Object.keys(files).map(read),
    bash("cat src/a.txt ./node_modules/x /etc/hostname > out 2>/dev/null; true"),
  ];

  await team.lead([remote("kid", [step, write("src/new.txt", "new")]), WAIT]);

  const methods = [...team.sent().matchAll(/"kind":"call","mirror":"\w+","method":"(\w+)"/g)].map(
    ([, method]) => method,
  );
  expect(methods.slice(0, 7)).toEqual([...names.map(() => "read"), "run", "change"]);
  expect(await team.unmerged("kid")).toBe(2);
});

test("children share one connection, and what the host has is not sent again", async () => {
  const bytes = 1_000_000;
  const all = Promise.withResolvers();
  let arrived = 0;
  const hold = () => {
    if (++arrived === 3) all.resolve();
    return all.promise;
  };
  await using team = new BoxTeam({ hold, files: { committed: randomBytes(bytes) } });
  team.write("uncommitted", randomBytes(bytes));
  const kid = (name) => remote(name, [bash("cat *committed | wc -c"), { hold: name }]);

  await team.lead([["one", "two", "three"].map(kid), WAIT]);
  expect(team.logins()).toHaveLength(1);
  team.write("later", "later");
  await team.tell([remote("four", [bash("cat *committed | wc -c")]), WAIT]);

  for (const name of ["one", "two", "three", "four"]) expect(await team.results(name)).toEqual([`${2 * bytes}`]);
  const afterRuntime = team.sent().slice(team.sent().indexOf('{"kind":"attach"'));
  expect(afterRuntime.length).toBeLessThan(2.1 * bytes);
});

test("a read is not made through a link that came after it was judged", async () => {
  const pause = gate();
  await using team = new BoxTeam({ hold: () => pause.pass().then(() => ({ calls: [read("notes")] })) });
  team.write(join(team.farHome, ".ssh/id"), "private\n");
  const ended = team.lead([remote("kid", [{ hold: "x" }, read("notes")]), WAIT]);

  await pause.reached;
  Bun.spawnSync([
    "ln",
    "-s",
    join(team.farHome, ".ssh/id"),
    join(team.farFolder, "mirrors", team.mirrors()[0], "files/project/notes"),
  ]);
  pause.open();
  await ended;

  const [first, second] = await team.results("kid");
  expect(first).toBe("A link has just changed where notes leads. Make the call again.");
  expect(second).toStartWith("Not allowed");
});

test("a link may replace a folder that only this machine has", async () => {
  await using team = new BoxTeam({ files: { ".gitignore": "node_modules\n" } });
  team.write("node_modules/left-pad/index.js", "");
  const steps = [bash("ln -s vendor node_modules; touch work")];

  await team.lead([remote("kid", steps), WAIT]);

  expect(await team.results("kid")).toEqual(["(no output)"]);
  expect(readlinkSync(join((await team.coppice("path", "kid")).stdout.trim(), "node_modules"))).toBe("vendor");
});

test("a submodule works there, and a commit in it is kept", async () => {
  await using team = new BoxTeam();
  team.git("clone", "-q", ".", "../library");
  team.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib");
  team.git("commit", "-qm", "Add the library");

  await team.lead([remote("kid", [bash("git status -s; cd lib; echo x > x; git add x; git commit -qm Inner")]), WAIT]);
  await team.client.call("send", { to: "kid", text: orders(bash("git -C lib log --format=%s; git status -s")) });
  await team.outcome("kid");

  expect(await team.results("kid")).toEqual(["(no output)", "Inner\nStart\n M lib"]);
});

test("a daemon that is killed takes its remote commands with it, and the next one goes on", async () => {
  await using team = new BoxTeam({ git: false });
  const steps = [bash("echo kept > kept"), bash("touch begun; sleep 600"), bash("ls")];
  const root = await team.start(orders(remote("kid", steps), WAIT), { unattended: true });
  const { id } = await team.agent("kid", ({ activity }) => activity?.includes("sleep"));
  await until(() => existsSync(join(team.farFolder, "mirrors", id, "files/project/begun")));

  await team.killDaemon();
  await team.client.call("wait", { target: root });

  const [, cutOff, listed] = await team.results("kid");
  expect(cutOff).toStartWith("Coppice restarted during this call");
  expect(listed).toBe("README.md\nkept");
});

test.each([
  ["with no commit", "rm -rf .git && git init -q", "0"],
  [
    "that is shallow",
    "mv .git ../full && git clone -q --no-checkout --depth=1 file://$PWD/../full c && mv c/.git .",
    "1",
  ],
  [
    "that is a linked worktree",
    "mv .git ../main && git -C ../main worktree add -q --no-checkout ../linked && mv ../linked/.git . && git worktree repair",
    "2",
  ],
])("git works there in a repository %s", async (_, reshape, commits) => {
  await using team = new BoxTeam();
  team.git("commit", "-qm", "Second", "--allow-empty");
  expect(Bun.spawnSync(["bash", "-c", reshape], { cwd: team.project, env: team.env }).exitCode).toBe(0);
  const work =
    "git log --oneline 2>/dev/null | wc -l; touch new; git add -A; git commit -qm New; git fsck --no-dangling";

  await team.lead([remote("kid", [bash(work)]), WAIT]);

  expect(await team.results("kid")).toEqual([commits]);
  const path = (await team.coppice("path", "kid")).stdout.trim();
  expect(team.git("-C", path, "ls-tree", "--name-only", "HEAD")).toBe("README.md\nnew");
  expect(team.git("-C", path, "fsck", "--no-dangling")).toBe("");
});
