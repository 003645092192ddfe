import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { has } from "../support/needs.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { bash, doing, resultsOf } from "./support.ts";

test.if(has("bubblewrap"))("a command sees neither the daemon, nor its home, nor a provider's key", async () => {
  const byWord = {};
  await using scene = new Scene(parts(byWord));
  const { pid } = await scene.client.call("status", {});
  // Variables keep the paths from the rules, so that it is the sandbox that answers.
  const looks = [
    'ls -A "$COPPICE_HOME"',
    'find "$COPPICE_HOME" "$TMPDIR" /tmp -type s',
    `test -e /proc/${pid} && echo daemon`,
    "printenv OPENAI_API_KEY",
  ];
  const calls = looks.map((look) => bash(`(${look}) 2>/dev/null; true`, { network: true }));
  byWord.ROOT = doing([...calls, call("read", { path: `${scene.home}/config.json` })]);
  await scene.spawn(["run", "--auto", "ROOT"], { env: { OPENAI_API_KEY: "unused" } }).done;
  const refused = expect.stringContaining("Coppice's own folder");
  expect(resultsOf(scene, "ROOT")).toEqual([...looks.map(() => "(no output)"), refused]);
});

test.if(has("bubblewrap"))("a child reads and runs the files of the user's skill without asking", async () => {
  const byWord = { ROOT: doing(call("agent", { task: "CHILD" })) };
  await using scene = new Scene(parts(byWord));
  const folder = `${scene.home}/skills/greet`;
  scene.write(`${folder}/SKILL.md`, "---\ndescription: Greets\n---\nRun greet.sh.");
  scene.write(`${folder}/greet.sh`, "echo greetings");
  byWord.CHILD = doing([
    call("skill", { name: "greet" }),
    call("read", { path: `${folder}/greet.sh` }),
    bash(`sh ${folder}/greet.sh; ls "$COPPICE_HOME"`),
  ]);
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "CHILD")).toEqual([
    expect.stringContaining(folder),
    expect.stringContaining("echo greetings"),
    "greetings\ncopies\nskills\nworktrees",
  ]);
});

test.if(has("bubblewrap"))(
  "with every folder behind a symlink, the sandbox starts and the keys stay hidden",
  async () => {
    const byWord = {};
    await using scene = new Scene(parts(byWord));
    const alias = `${scene.top}/alias`;
    symlinkSync(scene.top, alias);
    const env = {
      COPPICE_HOME: `${alias}/data`,
      HOME: `${alias}/home`,
      TMPDIR: `${alias}/tmp`,
      PWD: `${alias}/project`,
    };
    byWord.ROOT = doing([
      call("read", { path: `${alias}/data/config.json` }),
      call("read", { path: `${scene.home}/config.json` }),
      call("read", { path: `${alias}/project/README.md` }),
      bash(`touch made "$TMPDIR/made" && git config user.name && home=${scene.top}/da && ls -A "$home"ta`),
    ]);
    await scene.spawn(["run", "--auto", "ROOT"], { env, cwd: env.PWD }).done;
    const refused = expect.stringContaining("Coppice's own folder");
    expect(resultsOf(scene, "ROOT")).toEqual([
      refused,
      refused,
      "1\thello",
      expect.stringMatching(/^Test\n.*No such file/),
    ]);
  },
);
