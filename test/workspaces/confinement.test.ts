import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { until } from "../support/scene.ts";
import { scratchProjects, sh } from "./project.ts";
import { bash, child, orders, Team, WAIT } from "./team.ts";

const project = scratchProjects();

async function exitCodesOf(team, { top }, commands) {
  await team.lead([child("w", commands.map(bash)), WAIT], { folder: top });
  const [, { id }] = await team.client.call("list", { folder: top });
  return (await team.entries(id)).filter(({ kind }) => kind === "result").map(({ exitCode }) => exitCode);
}

test.if(has("bubblewrap"))("a child commits in its submodules, but cannot change their settings or hooks", async () => {
  const [root, middle, inner] = [project(), project(), project()];
  const git = "git -c protocol.file.allow=always submodule -q";
  sh(middle, `${git} add ${inner.top} inner && git commit -qm inner`);
  sh(root, `${git} add ${middle.top} vendor/lib && git commit -qm lib && ${git} update --init --recursive`);
  const lib = ".git/modules/vendor/lib";
  const refused = [
    ...["vendor/lib", "vendor/lib/inner"].map((path) => `git -C ${path} config core.fsmonitor true`),
    ...["config", "hooks/post-commit", "commondir", "modules/inner/config"].map((name) => `echo >> ${lib}/${name}`),
    ...[".git/modules", ".git/modules/vendor", lib].map((folder) => `mv ${folder} ${folder}-old`),
  ];
  const allowed = "git -C vendor/lib/inner commit --allow-empty -m next && git submodule update --init --recursive";
  await using team = new Team();
  const codes = await exitCodesOf(team, root, [...refused, allowed]);
  expect(codes.map((code) => code === 0)).toEqual([...refused.map(() => false), true]);
});

test.if(has("bubblewrap"))("a child sees the git objects of its own project only", async () => {
  await using team = new Team();
  await exitCodesOf(team, project({ "other.txt": "other" }), ["true"]);
  const held = join(team.home, "copies/history");
  const [other] = readdirSync(held);
  const root = project({ "look.sh": `test -e ${held}/${other}` });
  expect(await exitCodesOf(team, root, ["git log", "sh look.sh"])).toEqual([0, 1]);
});

test("a spawn that is refused after its copy was made leaves no copy", async () => {
  await using team = new Team({ settings: { limits: { children: 1 } } });
  await team.lead([[child("a", []), child("b", [])], WAIT]);
  expect((await team.results()).join()).toContain("limits.children");
  await until(() => readdirSync(join(team.home, "copies/own")).length === 1);
});

test.if(has("bubblewrap"))("a crash during a root's git command leaves nothing in the user's .git", async () => {
  await using team = new Team();
  const namesInGit = () => readdirSync(join(team.project, ".git")).sort();
  const before = namesInGit();
  const root = await team.start(orders(bash("git branch side && touch started && sleep 600")), { unattended: true });
  await until(() => team.has("started"));
  await team.killDaemon();
  await team.coppice("wait", root);
  expect(namesInGit()).toEqual(before);
});
