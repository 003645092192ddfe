// What a user does in their own project while children work, and what they find there afterwards.
import { expect, test } from "bun:test";
import { has } from "../support/needs.ts";
import { gate } from "../support/scene.ts";
import { addBallast, filesOf, fingerprint, read, scratchProjects, sh, write } from "../workspaces/project.ts";
import { bash, child, orders, Team, WAIT } from "../workspaces/team.ts";

const project = scratchProjects();
const each = test.if(has("bubblewrap")).each(["small", "large"]);

function projectOf(size, files) {
  const root = project(files);
  if (size === "large") addBallast(root.top);
  return root;
}

/** Runs `coppice ARGS` in the project, and gives what it printed. */
async function coppice(team, { top }, ...args) {
  const { code, stdout, stderr } = await team.spawn(args, { cwd: top }).done;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

each("a child outlives its user's git clean and git gc, and has their ignored instructions (%s)", async (size) => {
  const root = projectOf(size, {
    ".gitignore": "node_modules/\nCLAUDE.local.md\n",
    "CLAUDE.local.md": "Say pineapple.\n",
    "node_modules/a/index.js": "console.log('installed');\n",
  });
  sh(root, "git checkout -qb side && git commit -q --allow-empty -m unpushed && git checkout -q main");
  const working = gate();
  await using team = new Team({ hold: async () => ({ calls: [await working.pass()] }) });
  const steps = [bash("echo work > new.txt"), { hold: "working" }];
  const running = coppice(team, root, "run", orders(child("w", steps), WAIT));
  await working.reached;
  sh(root, "git clean -qffdx && git branch -qD side && git reflog expire --expire=now --all && git gc -q --prune=now");
  working.open(bash("node -e 'require(\"a\")' && git log -1 --format=%s side && git fsck --no-dangling"));
  await running;
  const last = team.model.requests.findLast(({ prompts }) => prompts[0].includes("<coppice:brief"));
  expect([JSON.stringify(last).includes("Say pineapple."), last.results.at(-1)]).toEqual([
    true,
    expect.stringMatching(/^installed\nunpushed\s*$/),
  ]);
  await coppice(team, root, "merge", "w");
  expect(read(root, "new.txt")).toBe("work\n");
});

each("a merge keeps line endings, takes renames and submodules' edits, and leaves .git alone (%s)", async (size) => {
  const lib = project({ "lib.txt": "old\n" });
  const root = projectOf(size, { "run.sh": "echo 1\n", "Button.js": "button\n", "old/a.js": "a\n" });
  sh(root, `git -c protocol.file.allow=always submodule -q add ${lib.top} lib && git commit -qm lib`);
  sh(root, "git config core.autocrlf true");
  write(root, { "secret.txt": "untracked\n" });
  const git = { ...root, top: `${root.top}/.git` };
  const [files, repository] = [filesOf(root), fingerprint(git)];
  await using team = new Team();
  const work = "echo 'echo 2' >> run.sh && git mv Button.js button.js && git mv old new && echo new > lib/lib.txt";
  await coppice(team, root, "run", orders(child("w", [bash(`${work} && git commit -qam work`)]), WAIT));
  expect(filesOf(root)).toEqual(files);

  await coppice(team, root, "merge", "w");
  expect(filesOf(root)).toEqual({
    ...files,
    ...{ "Button.js": undefined, "button.js": "button\n", "old/a.js": undefined, "new/a.js": "a\n" },
    ...{ "run.sh": "echo 1\necho 2\n", "lib/lib.txt": "new\n" },
  });
  await coppice(team, root, "undo");
  expect([filesOf(root), fingerprint(git)]).toEqual([files, repository]);
});

each("undo brings back what a root's git clean, branch -D and stash clear took (%s)", async (size) => {
  const many = Array.from({ length: size === "large" ? 1500 : 0 }, (_, index) => [`src/${index % 20}/${index}`, ""]);
  const root = project({ ...Object.fromEntries(many), ".gitignore": ".env\ndata/\n", "a.txt": "1\n" });
  sh(root, "git branch side $(git commit-tree -m unpushed HEAD^{tree}) && echo 2 > a.txt && git stash -q");
  write(root, { ".env": "KEY=1\n", "data/dev.db": "rows", "data/large": "x".repeat(11_000_000) });
  const files = filesOf(root);
  await using team = new Team();
  const destroy = "git clean -fdx && git branch -D side && git stash clear && git reflog expire --expire=now --all";
  await coppice(team, root, "run", orders(bash("touch made"), bash("rm made"), bash(`${destroy} && git prune`)));
  expect(sh(root, "ls -A | grep -v src; git branch --list side")).toBe(".git\n.gitignore\na.txt");
  await coppice(team, root, "undo");
  expect(Bun.deepEquals(filesOf(root), files)).toBe(true);
  expect(sh(root, "git log -1 --format=%s side && git show stash:a.txt")).toBe("unpushed\n2");
});
