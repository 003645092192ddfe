// To an agent in a worktree, the project's path means its copy.
import { describe, expect, test } from "bun:test";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { call, gate } from "../support/scene.ts";
import { addBallast, fingerprint, WAYS } from "./project.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

const files = { "src/a.txt": "parent\n", ".gitignore": "*.local\n" };
const read = (path) => call("read", { path });

describe.if(has("bubblewrap")).each(WAYS.filter((way) => way !== "clone"))("under the sandbox (%s)", (way) => {
  function teamOf(options) {
    const team = new Team({ files, ...options });
    if (way === "overlay") addBallast(team.project);
    return team;
  }

  test("commands and file tools agree on the copy, by either name, and the parent is untouched", async () => {
    await using team = teamOf();
    const { project } = team;
    symlinkSync(join(project, "src/a.txt"), join(project, "link.local"));
    const before = fingerprint({ top: project, env: team.env });
    const steps = [
      write(`${project}/src/a.txt`, "child\n"),
      bash(`pwd && cd ${project}/src && cat a.txt && echo more >> ${project}/src/a.txt`),
      read("link.local"),
      call("grep", { pattern: "more", path: project }),
      bash("git stash -q && git checkout -qb mine && git stash pop -q && git mv src lib && git commit -qam Work"),
      call("glob", { pattern: `${project}/lib/*` }),
    ];

    await team.lead([child("w", steps)]);

    const [, ...results] = await team.results("w");
    expect(results).toEqual([
      `${project}\nchild`,
      expect.stringContaining("more"),
      "src/a.txt:2:more",
      "(no output)",
      "lib/a.txt",
    ]);
    expect(team.model.requests.some(({ prompts }) => prompts.join().includes(`Directory: ${project} (your own`))).toBe(
      true,
    );
    expect(fingerprint({ top: project, env: team.env })).toBe(before);
    expect((await team.json("merge", "w")).files).toEqual(["lib/a.txt", "src/a.txt"]);
  });

  test("work goes on after a crash, through a grandchild, a check and a hand-back", async () => {
    const held = gate();
    await using team = teamOf({ hold: () => held.pass() });
    const leaf = child("leaf", [bash("cat src/a.txt > leaf.txt")], { check: "grep middle leaf.txt" });
    const steps = [write("src/a.txt", "middle\n"), { hold: true }, WAIT, leaf, WAIT, merge("leaf")];
    team.root = await team.start(orders(child("middle", steps)));
    await held.reached;
    await team.killDaemon();
    held.open();
    await team.client.call("wait", { target: team.root });
    await team.tell([call("agent_send", { to: "middle", text: "Go on." }), WAIT]);
    await team.tell([call("agent_send", { to: "middle", text: "Go on." }), WAIT]);
    expect((await team.results("middle")).at(-1)).toMatch(/The check ".*" passed/);

    team.write("src/a.txt", "user\n");
    expect((await team.json("merge", "middle", "--hand-back")).status).toBe("handedBack");
    await team.coppice("wait", "middle");
    expect((await team.json("diff", "middle")).patch).toContain("+<<<<<<<");
  });

  test("a parent can read the worktree of a child that has finished, and start a review of it", async () => {
    await using team = teamOf();
    await team.lead([child("w", [write("new.txt", "work\n")])]);
    const { directory } = (await team.agent("w")).workspace;
    await team.tell([
      child("judge", [bash("cat new.txt")], { type: "review", directory }),
      WAIT,
      read(`${directory}/new.txt`),
    ]);
    expect([await team.results("judge"), (await team.results()).at(-1)]).toEqual([["work"], "1\twork"]);
  });

  test("a command that leaves the sandbox runs in the copy, and may not name the project", async () => {
    await using team = teamOf({ settings: { permission: { unsandboxed: "allow" } } });
    const outside = (command) => call("bash", { command, unsandboxed: true });
    await team.lead([
      child("w", [outside("touch made && git status -s"), outside(`cd ${team.project} && touch made`)]),
    ]);
    expect(await team.results("w")).toEqual(["?? made", expect.stringContaining("is not your copy here")]);
    expect(team.has("made")).toBe(false);
  });
});

test("with no sandbox, file tools map the project's path, and a command that names it is told the right one", async () => {
  await using team = new Team({ files, settings: { sandbox: false, permission: { bash: "allow" } } });
  const { project } = team;
  const naming = [
    `cd ${project} && true`,
    `python3 -c 'open("${project}/x", "w")'`,
    `cat ../../../../project/src/a.txt`,
  ];
  await team.lead([
    child("w", [write(`${project}/new.txt`, "x"), bash(`cat new.txt; echo ${project}-other`), ...naming.map(bash)]),
  ]);

  const { directory } = (await team.agent("w")).workspace;
  const refusal = expect.stringContaining(`Write ${directory} in its place`);
  expect((await team.results("w")).slice(1)).toEqual([`x${project}-other`, refusal, refusal, refusal]);
  expect([existsSync(join(directory, "new.txt")), team.has("new.txt")]).toEqual([true, false]);
});
