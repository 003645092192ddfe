import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { Instructions } from "../../src/config/instructions.ts";
import { describeSkills, loadSkills, readSkill } from "../../src/config/skills.ts";
import { sites } from "./site.ts";

const site = sites();
const load = ({ lookup, at }, root = "repo", below = "") =>
  new Instructions(lookup, { root: at(root), directory: at(`${root}/${below}`) }).text();

test("instructions run from the home down, once each, and are the same in every worktree", () => {
  const made = site({ "home/.claude/CLAUDE.md": "Mine" });
  for (const root of ["repo", "worktrees/a/repo"]) {
    made.write(`${root}/AGENTS.md`, "See @docs/style.md, not `@docs/no.md`\r\n```\r\n@docs/no.md\r\n```");
    made.write(`${root}/CLAUDE.md`, "@AGENTS.md");
    made.write(`${root}/docs/style.md`, "Style @../AGENTS.md");
    made.write(`${root}/docs/no.md`, "No");
    made.write(`${root}/pkg/CLAUDE.md`, "Package");
  }
  const text = load(made, "repo", "pkg");
  expect(text.match(/(?<=^Instructions from ).*(?=:)/gm)).toEqual([
    "the user's CLAUDE.md",
    "AGENTS.md",
    "docs/style.md",
    "pkg/CLAUDE.md",
  ]);
  expect(load(made, "worktrees/a/repo", "pkg")).toBe(text);
});

test("a project cannot pull in secrets or outside files", () => {
  const made = site({
    "home/key": "secret 1",
    "repo/.env.local": "secret 2",
    "repo/.git/config": "secret 3",
    "repo/data/auth.json": "secret 4",
    "repo/AGENTS.md": "Hello @~/key @../home/key @.env.local @link.md @.git/config @data/auth.json",
  });
  symlinkSync(made.at("home/key"), made.at("repo/CLAUDE.md"));
  symlinkSync(".env.local", made.at("repo/link.md"));
  const text = load({ ...made, lookup: { ...made.lookup, home: made.at("repo/data") } });
  expect(text).toContain("Hello");
  expect(text).not.toContain("secret");
});

test("long instructions are cut, visibly, and the nearest survive", () => {
  const text = load(
    site({ "data/AGENTS.md": "a".repeat(150_000), "repo/AGENTS.md": "b".repeat(150_000), "repo/CLAUDE.md": "Near" }),
  );
  expect(text.length).toBeLessThan(201_000);
  expect(text).toContain("Cut short");
  expect(text).toEndWith("Near");
});

test("skills are listed by name, nearest first, and read on demand", () => {
  const { lookup, at } = site({
    "home/.claude/skills/pdf/SKILL.md": "---\ndescription: Far\n---\nFar",
    "repo/.agents/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Use for: PDFs\n---\nRun fill.py",
    "repo/.claude/skills/deploy/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip",
  });
  const skills = loadSkills(lookup);
  expect(describeSkills(lookup)).toBe("- pdf: Use for: PDFs");
  expect(readSkill(skills[0], lookup)).toEndWith(`${at("repo/.agents/skills/pdf")}\n\nRun fill.py`);
});

test("files above the repository, rules and OpenCode's list are instructions too", () => {
  const made = site({
    "CLAUDE.md": "Above",
    "home/.claude/rules/style.md": "Style",
    "home/.config/opencode/opencode.json": { instructions: ["~/team.md", "CONTRIBUTING.md"] },
    "home/team.md": "Team",
    "home/private.md": "secret",
    "repo/CONTRIBUTING.md": "Contribute",
    "repo/opencode.json": {
      instructions: ["docs/*/rules.md", "~/private.md", "../home/*.md", "https://a.test/?key=1"],
    },
    "repo/docs/a/rules.md": "Listed",
    "repo/.claude/rules/deep/test.md": "---\ndescription: Tests\n---\nRule",
    "repo/.claude/rules/api.md": "---\npaths: src/**/*.{ts,js}, lib/\n---\nApi",
  });
  const open = () => new Instructions(made.lookup, { root: made.at("repo"), directory: made.at("repo") });
  expect(
    open()
      .text()
      .match(/(?<=:\n\n).*/g),
  ).toEqual(["Style", "Team", "Contribute", "Above", "Rule", "Listed"]);
  expect(open().text()).toContain("from ../CLAUDE.md:");
  expect(
    open()
      .losses()
      .map(({ name }) => name),
  ).toEqual(["../home/private.md", "https://a.test?***"]);
  const touched = ["src/a/b.js", "lib/c", "src/d.md"].map((path) => open().touch(made.at(`repo/${path}`)));
  expect(touched.map((sections) => sections.map(({ text }) => text))).toEqual([["Api"], ["Api"], []]);
});
