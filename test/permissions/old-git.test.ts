import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { call, parts, Scene } from "../support/scene.ts";

test("with a git too old to merge, no child starts in a worktree, and doctor says what to do", async () => {
  const script = parts({ ROOT: [{ calls: [call("agent", { task: "WORK" })] }, { text: "ok" }] });
  await using scene = new Scene(script);
  const git = `${scene.top}/bin/git`;
  scene.write(git, `#!/bin/sh\n[ "$1" = --version ] && exec echo git version 2.34.1\nexec ${Bun.which("git")} "$@"\n`);
  chmodSync(git, 0o755);
  scene.env.PATH = `${scene.top}/bin:${scene.env.PATH}`;
  await scene.run("ROOT");
  expect(JSON.stringify(scene.model.requests.at(-1).body)).toContain(
    "needs git 2.38 or later, and this is git version 2.34.1",
  );
  expect(await scene.client.call("list", {})).toHaveLength(1);
  expect((await scene.coppice("doctor")).stdout).toContain("ppa:git-core/ppa");
});
