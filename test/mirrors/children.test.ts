import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { call, gate, isAlive, parts, Scene, until } from "../support/scene.ts";
import { addBallast } from "../workspaces/project.ts";
import { bash, child, merge, orders, WAIT, write } from "../workspaces/team.ts";
import { addBox, BoxTeam, remote } from "./box.ts";

const read = (path) => call("read", { path });

test("a remote child's tools work on the host, and its work is merged from here", async () => {
  await using team = new BoxTeam({ files: { "a.txt": "one\n", "old.txt": "old\n" } });
  team.write("draft.txt", "uncommitted\n");
  const steps = [
    read("draft.txt"),
    call("edit", { path: "a.txt", old: "one", new: "two" }),
    write("src/new.txt", "needle\n"),
    bash("echo $ON_BOX; rm old.txt; printf '#!/bin/sh' > run; chmod +x run; ln -s a.txt link; git status --short"),
    call("grep", { pattern: "needle" }),
    call("glob", { pattern: "*.txt" }),
    read("link"),
    read("missing.txt"),
  ];

  await team.lead([remote("kid", steps, { check: 'test "$ON_BOX" && grep -q two a.txt' }), WAIT, merge("kid")]);

  expect((await team.results())[0]).toMatch(/^Started \w+\. It runs on box\./);
  const results = await team.results("kid");
  expect(results[0]).toContain("uncommitted");
  expect(results[3]).toBe("yes\n M a.txt\n D old.txt\n?? draft.txt\n?? link\n?? run\n?? src/");
  expect(results[4]).toBe("src/new.txt:1:needle");
  expect(results[5].split("\n").sort()).toEqual(["a.txt", "draft.txt", "src/new.txt"]);
  expect(results[6]).toContain("two");
  expect(results[7]).toStartWith("missing.txt");
  expect((await team.outcome("kid")).facts.check.passed).toBe(true);
  expect(team.git("status", "--short")).toBe("M a.txt\n D old.txt\n?? draft.txt\n?? link\n?? run\n?? src/");
  expect(team.read("link")).toBe("two\n");
  expect(Bun.spawnSync(["test", "-x", "run"], { cwd: team.project }).exitCode).toBe(0);
  await until(() => team.mirrors().length === 0 && !team.logins().some(isAlive));
});

test("it knows its folder by one name, in commands, their output and the file tools", async () => {
  const named = (request) => ({
    calls: [bash(`cat ${request.results[0]}/README.md`), read(`${request.results[0]}/README.md`)],
  });
  await using team = new BoxTeam({ hold: (_, request) => named(request) });

  await team.lead([remote("kid", [bash("pwd"), { hold: "name" }]), WAIT]);

  const [folder, ...both] = await team.results("kid");
  expect(folder).toBe((await team.agent("kid")).workspace.directory);
  expect(both.sort()).toEqual(["1\thello", "hello"]);
});

test("its commits, branches, stashes and index outlast the host's files", async () => {
  const pause = gate();
  await using team = new BoxTeam({ hold: async () => pause.pass().then(() => ({ calls: [bash(report)] })) });
  team.write("draft.txt", "draft\n");
  const work = "git switch -qc topic && git add -A && git commit -qm Draft && echo x >> README.md && git stash -q";
  const report =
    "git log --format='%s %an'; git branch --show-current; git stash list | wc -l; git status -s; git fsck";
  const ended = team.lead([remote("kid", [bash(`${work} && echo y > y && git add y`), { hold: "x" }]), WAIT]);

  await pause.reached;
  await team.wipe();
  pause.open();
  await ended;

  expect((await team.results("kid")).at(-1)).toBe("Draft Test\nStart Test\ntopic\n1\nA  y");
});

test("its own children are on its host, and what it merges or a person edits reaches it", async () => {
  const pause = gate();
  await using team = new BoxTeam({ hold: async () => pause.pass().then(() => ({ calls: [bash("cat by-*")] })) });
  const below = [
    child("writer", [bash("echo writer $ON_BOX > by-writer")]),
    WAIT,
    child("reader", [bash("echo $ON_BOX; cat by-kid")], { type: "explore" }),
    WAIT,
  ];
  const ended = team.lead([remote("kid", [write("by-kid", "kid\n"), ...below, merge("writer"), { hold: "x" }]), WAIT]);

  await pause.reached;
  team.write(join((await team.coppice("path", "kid")).stdout.trim(), "by-person"), "person\n");
  pause.open();
  await ended;

  expect(await team.results("reader")).toEqual(["yes\nkid"]);
  expect((await team.results("kid")).at(-1)).toBe("kid\nperson\nwriter yes");
});

test("secrets and .env files go only where the host's settings name them", async () => {
  const files = { ".gitignore": ".env*\n.npmrc\n" };
  await using team = new BoxTeam({
    files,
    host: { secrets: ["NPM_TOKEN", "OPENAI_API_KEY"], envFiles: [".env.test", ".env.ai"] },
  });
  Object.assign(team.env, { NPM_TOKEN: "named", GH_TOKEN: "s3cret-variable", OPENAI_API_KEY: "s3cret-of-a-provider" });
  team.write(".env.ai", "LLM=s3cret-of-a-provider\n");
  team.write(".mcp.json", '{ "mcpServers": {}, "headers": { "Authorization": "Bearer s3cret-mcp" } }');
  team.write("private/notes", "s3cret-denied\n");
  team.write(".env", "s3cret-file\n");
  team.write("app/.env.local", "s3cret-nested\n");
  team.write(".npmrc", "//registry.test/:_authToken=s3cret-npm\n");
  team.write(".env.test", "for tests\n");
  team.git("remote", "add", "origin", "https://me:s3cret-url@git.test/app.git");
  team.git("config", "http.extraHeader", "Authorization: s3cret-header");
  // An object that nothing refers to any more.
  team.git("hash-object", "-w", ".env");
  const stores = `${team.farHome}/.local/share/coppice-host/*/projects/*/{snapshots,histories/*}`;
  const objects = `for store in ${stores}; do git --git-dir $store cat-file --batch-all-objects --batch; done`;
  const read = { "*": "allow", "private/*": "deny" };
  team.configure({ sandbox: false, permission: { bash: "allow", external_directory: "allow", read } });

  const search = `{ env; grep -r s3cre[t] ${team.farHome}; ${objects}; } | grep -ac s3cre[t]`;
  await team.lead([
    remote("kid", [bash("echo $NPM_TOKEN; cat .env.test; git remote get-url origin"), bash(search)]),
    WAIT,
  ]);

  const [sent, found] = await team.results("kid");
  expect(sent).toBe("named\nfor tests\nhttps://git.test/app.git");
  expect(found).toStartWith("0\n");
});

test("setup runs there, and again where the files had to be made again, and a .env that the host wrote comes back", async () => {
  const pause = gate();
  const setup = "mkdir -p node_modules; echo $ON_BOX >> node_modules/ran";
  const hold = () => pause.pass().then(() => ({ calls: [bash("cat node_modules/ran .env")] }));
  await using team = new BoxTeam({ hold, settings: { setup } });
  const steps = [bash("cat node_modules/ran; echo own > .env"), { hold: "x" }];
  team.configure({ permission: { ...team.settings.permission, read: "allow", edit: "allow" } });
  const ended = team.lead([remote("kid", steps), WAIT]);

  await pause.reached;
  await team.wipe();
  pause.open();
  await ended;

  expect(await team.results("kid")).toEqual(["yes", "yes\nown"]);
});

test("a cut loses only the call in flight, which is not made again, and the wait shows why", async () => {
  await using team = new BoxTeam({
    settings: { sandbox: false, permission: { bash: "allow", external_directory: "allow" } },
  });
  const log = join(team.top, "runs");
  const steps = [bash("echo kept > kept"), bash(`echo half > half; echo $$ >> ${log}; sleep 600`), bash("ls")];
  const ended = team.lead([remote("kid", steps), WAIT]);

  await until(() => existsSync(log) && team.read(log));
  team.setDown(true);
  await team.cut();
  await team.agent(
    "kid",
    ({ activity }) => activity === "waiting for box: connect to host box: Network is unreachable",
  );
  team.setDown(false);
  await ended;

  const [, cut, listed] = await team.results("kid");
  expect(cut).toStartWith("The host box was lost");
  expect(listed).toBe("README.md\nkept");
  expect(team.read(log).trim().split("\n").map(Number).map(isAlive)).toEqual([false]);
});

test("a stop ends its command and keeps what that wrote, and a resume goes on from there", async () => {
  await using team = new BoxTeam();
  await team.start(orders(remote("kid", [bash("echo begun > begun; sleep 600"), bash("cat begun")]), WAIT), {
    unattended: true,
  });
  const kid = await team.agent("kid");
  await until(
    () =>
      team.logins().length > 0 &&
      existsSync(join(team.farHome, ".local")) &&
      Bun.spawnSync(["find", team.farHome, "-name", "begun"]).stdout.length > 0,
  );

  await team.client.call("stop", { target: "kid" });
  expect(await team.unmerged("kid")).toBe(1);
  await until(() => team.mirrors().length === 0);
  await team.client.call("resume", { target: kid.id });
  await team.outcome("kid");

  expect((await team.results("kid")).at(-1)).toBe("begun");
});

test("a service's port is forwarded, and its agent's commands reach it there", async () => {
  const server = `Bun.serve({ port: process.env.PORT ?? 4567, hostname: "127.0.0.1", fetch: async (request) => new Response(process.env.ON_BOX + (await request.text())) })`;
  await using team = new BoxTeam({ files: { "server.js": server } });
  const ask = `bun -e 'console.log(await (await fetch("http://127.0.0.1:" + (process.env.PORT ?? 4567))).text())'`;
  await team.lead([
    remote("kid", [
      call("bash", { command: "bun server.js", background: "service" }),
      bash(`until ${ask} 2>/dev/null; do sleep 0.1; done`),
    ]),
    WAIT,
  ]);

  const { services } = await team.agent("kid", ({ services }) => services[0]?.urls.length > 0);
  const [url] = services[0].urls;
  const body = "0123456789".repeat(1_500_000);
  expect((await (await fetch(url, { method: "POST", body })).text()) === `yes${body}`).toBe(true);
  expect((await team.results("kid"))[1]).toBe("yes");

  await team.client.call("close", { target: "kid" });
  await expect(fetch(url)).rejects.toThrow();
  await until(() => team.mirrors().length === 0);
});

test("a workflow's step works, is checked and is merged from a host", async () => {
  const script = `export const meta = { name: "w", description: "w" };
    await agent("Step.", { host: "box", key: "step", check: 'test "$ON_BOX" && test -e where' });
    await merge("step");`;
  const model = parts({
    Lead: [{ calls: [call("workflow", { script, isolation: "none" })] }, { text: "Done." }],
    Step: [{ calls: [bash("echo $ON_BOX > where")] }, { text: "Done." }],
  });
  await using scene = new Scene(model, { settings: { hosts: { box: { ssh: "me@box" } } } });
  addBox(scene, join(scene.top, "far"));

  await scene.run("Lead.", { auto: true });

  expect(scene.read("where")).toBe("yes\n");
});

test("a job's files are saved before its end is told", async () => {
  await using team = new BoxTeam();
  const job = call("bash", { command: "head -c 9000000 /dev/urandom > big; cksum < big > sum", background: "job" });

  await team.lead([remote("kid", [job, WAIT]), WAIT, merge("kid"), bash("cksum < big | cmp - sum && echo same")]);

  expect((await team.results()).at(-1)).toBe("same");
});

test("a project's hook runs on the host, and the user's own here, on the same files", async () => {
  const after = (command) =>
    JSON.stringify({ hooks: { PostToolUse: [{ matcher: "Write", hooks: [{ type: "command", command }] }] } });
  const note = (name) => `echo "$(cat new.txt) \${ON_BOX:-here}" > "$CLAUDE_PROJECT_DIR/${name}"`;
  await using team = new BoxTeam({ files: { ".claude/settings.json": after(note("by-project")) } });
  team.write(join(team.env.HOME, ".claude/settings.json"), after(note("by-user")));
  expect((await team.coppice("trust", "--yes")).code).toBe(0);

  await team.lead([remote("kid", [write("new.txt", "new"), bash("cat by-project by-user")]), WAIT]);

  expect((await team.results("kid")).at(-1)).toBe("new yes\nnew here");
});

test.if(has("sandbox"))(
  "the host's sandbox keeps it from that user's logins and from other agents' files",
  async () => {
    await using team = new BoxTeam();
    team.write(join(team.farHome, ".ssh/id"), "private\n");
    const steps = [
      bash(`cat $(echo ~)/.ssh/id; echo x > $(echo ~)/x; ls ${team.farHome}/.local/share/coppice-host/*/projects/*`),
      bash("mkdir node_modules; ln -s $(echo ~)/.ssh/id node_modules/key; ln -s $(echo ~)/.ssh/id key"),
      read("key"),
      read("node_modules/key"),
      read("~/.ssh/id"),
    ];

    await team.lead([remote("kid", steps), WAIT]);

    const [tried, , ...reads] = await team.results("kid");
    expect(tried).not.toMatch(/private|snapshots/);
    expect(existsSync(join(team.farHome, "x"))).toBe(false);
    for (const result of reads) expect(result).toMatch(/^Not allowed.*secrets/s);
  },
);

test.if(has("sandbox"))("a link to this machine's settings is taken back, and they stay as they are", async () => {
  await using team = new BoxTeam();
  const settings = join(team.top, "elsewhere/settings.json");
  team.write(settings, "{}");

  await team.lead([remote("kid", [bash(`ln -s ${team.top}/elsewhere .claude`), bash("ls -A")]), WAIT]);

  expect(team.read(settings)).toBe("{}");
  expect(await team.results("kid")).toEqual([expect.stringContaining("taken back"), ".git\nREADME.md"]);
});

test("a root works on a host from a large project's worktree, and a person's command runs there too", async () => {
  await using team = new BoxTeam();
  addBallast(team.project);
  const task = orders(bash("echo $ON_BOX > where; git add where; git commit -qm Where"), bash("git log --format=%s"));

  const { code, stdout } = await team.coppice("run", "--auto", "--host", "box", task);
  const [{ id }] = await team.json("list");
  const events = await Array.fromAsync(
    team.client.stream("runCommand", { target: id, command: "echo $ON_BOX; git log -1 --format=%s" }),
  );
  await team.coppice("merge", id);

  expect({ code, stdout }).toEqual({ code: 0, stdout: "Where\nStart\n" });
  expect(events.at(-1)).toEqual({ exitCode: 0, output: "yes\nWhere\n" });
  expect(team.read("where")).toBe("yes\n");
  await until(() => team.mirrors().length === 0);
});

test.each(["connection", "daemon"])("a mirror is deleted though its %s was lost after its last call", async (lost) => {
  const last = gate();
  await using team = new BoxTeam({ hold: () => last.pass() });
  const root = await team.start(orders(remote("kid", [write("a.txt", "a"), { hold: "last" }]), WAIT), {
    unattended: true,
  });
  await last.reached;
  expect(team.mirrors()).toHaveLength(1);

  await (lost === "daemon" ? team.killDaemon() : team.cut());
  last.open();
  await team.client.call("wait", { target: root });

  await until(() => team.mirrors().length === 0 && !team.logins().some(isAlive));
});
