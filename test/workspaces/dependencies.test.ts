import { expect, test } from "bun:test";
import { join } from "node:path";
import { relocateEnv } from "../../src/workspaces/copies/relocate.ts";
import { has, PYTHON } from "../support/needs.ts";
import { attempt, filesOf, free, read, scratchProjects, sh, spawn, workOf, write } from "./project.ts";
import { bash, child, Team, WAIT } from "./team.ts";

const project = scratchProjects();
const json = JSON.stringify;
const hasBubblewrap = has("bubblewrap");

/** Runs a command as a child would: only its own worktree is writable, and there is no network. */
function confined(child, command) {
  const wrapper = `bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --bind ${child.env.HOME} ${child.env.HOME} --bind ${child.top} ${child.top}`;
  return attempt(
    { ...child, env: { ...child.env, TMPDIR: child.env.HOME } },
    command,
    hasBubblewrap ? wrapper.split(" ") : [],
  );
}

/** Where copies are not mounted, at depths 1 to 3 and each with its parent gone: the tests pass, and fail when `file` is broken. */
async function expectOwnCodeTested(root, file, command) {
  expect(attempt(root, command)).toMatchObject({ ok: true });
  const sound = read(root, file);
  let parent = root;
  for (let depth = 1; depth <= 3; depth++) {
    const child = await spawn(parent, false);
    if (parent !== root) expect(await free(parent)).toEqual({ removed: true });
    const run = () => confined({ ...child, env: relocateEnv(root.env, root.top, child.top) }, command);
    write(child, { [file]: sound.replace("42", "666") });
    expect(run()).toEqual({ ok: false, output: expect.stringContaining("666") });
    write(child, { [file]: sound });
    expect(run()).toEqual({ ok: true, output: expect.any(String) });
    expect((await workOf(child)).changes).toEqual([]);
    parent = child;
  }
}

/** The same through a real agent and its sandbox, where a request would be denied. */
async function expectBreakSeen(root, file, command) {
  await using team = new Team();
  team.env.PATH = root.env.PATH;
  const steps = [bash(command), bash(`echo "$(sed s/42/666/ ${file})" > ${file}`), bash(command)];
  await team.lead([child("w", steps), WAIT, bash(command)], { folder: root.top });
  const [, worker] = await team.client.call("list", { folder: root.top });
  const results = async (id) => (await team.entries(id)).filter(({ kind }) => kind === "result");
  expect(await results(worker.id)).toMatchObject([
    { exitCode: 0 },
    { exitCode: 0 },
    { isError: true, text: expect.stringContaining("666") },
  ]);
  expect((await results(team.root)).at(-1)).toMatchObject({ exitCode: 0 });
  expect((await team.outcome(worker.id)).facts.files).toEqual([file]);
}

/** `app` uses `lib`, and runs its test through the launcher of a package that is installed from a tarball. */
function monorepo(libVersion, files) {
  const root = project(
    {
      ".gitignore": "node_modules/\n",
      "packages/lib/package.json": json({ name: "@demo/lib", version: "1.0.0" }),
      "packages/lib/index.js": "module.exports = 42;\n",
      "packages/app/package.json": json({
        name: "app",
        version: "1.0.0",
        scripts: { test: "runner check.js" },
        dependencies: { "@demo/lib": libVersion, runner: "file:../../runner.tgz" },
      }),
      "packages/app/check.js": 'require("assert").equal(require("@demo/lib"), 42);\n',
      "package/package.json": json({ name: "runner", version: "1.0.0", bin: { runner: "cli.js" } }),
      "package/cli.js": '#!/usr/bin/env node\nrequire(require("path").resolve(process.argv[2]));\n',
      ...files,
    },
    { commit: false },
  );
  sh(
    root,
    "tar czf runner.tgz package && sed -i.old s/runner/extra/g package/package.json && tar czf extra.tgz package && rm -r package",
  );
  return root;
}

const NPM = "npm --offline --no-audit --no-fund";

test("an npm workspace tests the child's code, and the child can install without touching its parent", async () => {
  const root = monorepo("*", { "package.json": json({ private: true, workspaces: ["packages/*"] }) });
  sh(root, `${NPM} install && git add -A && git commit -qm first`);
  await expectOwnCodeTested(root, "packages/lib/index.js", "npm test -w app");

  const before = filesOf(root);
  const child = await spawn(root, false);
  expect(confined(child, `${NPM} install ./extra.tgz && npm test -w app`)).toMatchObject({ ok: true });
  const grandchild = await spawn(child, false);
  expect(await free(child)).toEqual({ removed: true });
  expect(confined(grandchild, "node_modules/.bin/extra packages/app/check.js")).toEqual({ ok: true, output: "" });

  write(await spawn(root, false), { "node_modules/runner/cli.js": "patched" });
  expect(filesOf(root)).toEqual(before);
}, 120_000);

test.if(has("pnpm"))(
  "a pnpm workspace tests the child's code",
  async () => {
    const root = monorepo("workspace:*", {
      "package.json": json({ private: true }),
      "pnpm-workspace.yaml": "packages: [packages/*]\n",
    });
    sh(root, "pnpm install --offline && git add -A && git commit -qm first");
    await expectOwnCodeTested(root, "packages/lib/index.js", "pnpm -r test");
  },
  120_000,
);

const MANAGERS = [
  ["npm", "*", `${NPM} install`, { "package.json": json({ private: true, workspaces: ["packages/*"] }) }],
  ...(has("pnpm")
    ? [
        [
          "pnpm",
          "workspace:*",
          "pnpm install --offline",
          { "package.json": "{}", "pnpm-workspace.yaml": "packages: [packages/*]\n" },
        ],
      ]
    : []),
];

test.each(MANAGERS)(
  "with %s, an installed plugin of the project's own package gets the child's version of it",
  async (tool, version, install, files) => {
    const root = monorepo(version, {
      ...files,
      "package/package.json": json({
        name: "runner",
        version: "1.0.0",
        bin: { runner: "cli.js" },
        peerDependencies: { "@demo/lib": "*" },
      }),
      "package/cli.js": '#!/usr/bin/env node\nrequire("assert").equal(require("@demo/lib"), 42);\n',
    });
    sh(root, `${install} && git add -A && git commit -qm first`);
    await expectOwnCodeTested(root, "packages/lib/index.js", `cd packages/app && ${tool} test`);
  },
  120_000,
);

test.if(hasBubblewrap).each(MANAGERS)(
  "in the product, with %s and no settings, a child's break fails its tests and nobody is asked",
  async (tool, version, install, files) => {
    const root = monorepo(version, files);
    sh(root, `${install} && git add -A && git commit -qm first`);
    // The sandbox has a /tmp of its own, so it cannot start a pnpm that is installed there.
    const runner = Bun.which(tool).startsWith("/tmp/") ? "npm" : tool;
    await expectBreakSeen(root, "packages/lib/index.js", `cd packages/app && ${runner} test`);
  },
  120_000,
);

test.if(hasBubblewrap)("the root's test run does not collect a worktree's tests", async () => {
  await using team = new Team({ files: { "test/a.test.js": "" } });
  await team.lead([child("w", [bash("echo 'throw 1' > test/a.test.js")])]);
  await team.tell([bash("node --test --test-reporter=tap")]);
  expect([team.worktrees().length, (await team.results()).at(-1)]).toEqual([1, expect.stringContaining("# tests 1\n")]);
});

const hasPython = has("python");

// The first is installed through a .pth file, the second through an import hook, in a venv that git does not ignore.
test.if(hasPython).each([
  ["src/demo", "", ".venv/\n"],
  ["code", '[tool.setuptools]\npackages = ["demo"]\npackage-dir = { demo = "code" }\n', ""],
])(
  "an editable install of %s tests the child's code",
  async (folder, settings, ignored) => {
    const root = project({
      ".gitignore": `${ignored}*.egg-info/\n`,
      "pyproject.toml": `[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "demo"\nversion = "1"\nscripts = { check = "pytest:console_main" }\n${settings}`,
      [`${folder}/__init__.py`]: "ANSWER = 42\n",
      "tests/test_demo.py": "import demo\ndef test_answer():\n    assert demo.ANSWER == 42\n",
    });
    sh(
      root,
      `${PYTHON} -m venv --system-site-packages .venv && .venv/bin/pip install -q --no-index --no-build-isolation -e .`,
    );
    const activated = { ...root, env: { ...root.env, PATH: `${join(root.top, ".venv/bin")}:${root.env.PATH}` } };
    await expectOwnCodeTested(activated, `${folder}/__init__.py`, "check -q");
    expect(sh(activated, "check -q")).toContain("1 passed");
    if (hasBubblewrap) await expectBreakSeen(activated, `${folder}/__init__.py`, "check -q");
  },
  120_000,
);

test.if(hasPython)(
  "an activated venv that lies outside the project tests the child's code",
  async () => {
    const root = project({
      ".gitignore": "*.egg-info/\n",
      "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n',
      "src/demo/__init__.py": "ANSWER = 42\n",
      "tests/test_demo.py": "import demo\ndef test_answer():\n    assert demo.ANSWER == 42\n",
    });
    const venv = `${root.top}-venv`;
    const activated = { ...root, env: { ...root.env, VIRTUAL_ENV: venv, PATH: `${venv}/bin:${root.env.PATH}` } };
    sh(root, `${PYTHON} -m venv --system-site-packages --without-pip ${venv}`);
    sh(activated, "python -m pip install -q --no-index --no-build-isolation -e .");
    await expectOwnCodeTested(activated, "src/demo/__init__.py", "python -m pytest -q");
  },
  120_000,
);
