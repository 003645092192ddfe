import { expect, test } from "bun:test";
import { join } from "node:path";
import { describeMatches } from "../../src/config/catalogue.ts";
import { loadSkills } from "../../src/config/skills.ts";
import { loadTypes } from "../../src/config/types.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { largeCollection } from "./collection.ts";

const done = { text: "Done." };
const use = (name, input) => ({ calls: [call(name, input)] });

test("with hundreds of types and skills the first request stays small, and the model can reach any", async () => {
  const root = [
    use("agent_list", { types: "topic-of-expert199" }),
    use("skill", { search: "craft187" }),
    use("skill", { name: "craft187" }),
    use("skill", { name: "craft3" }),
    use("agent", { task: "CHILD", type: "expert199" }),
    done,
  ];
  const files = { ".claude/agents/zebra.md": "---\ndescription: The project's own\n---\nStripes" };
  const settings = { permission: { skill: { "pack0:craft3": "deny" } } };
  await using scene = new Scene(parts({ ROOT: root, CHILD: [done] }), { files, settings });
  for (const [path, text] of Object.entries(largeCollection(scene.env.HOME))) scene.write(path, text);
  await scene.run("ROOT");

  const requests = scene.requestsOf("ROOT");
  expect(Buffer.byteLength(JSON.stringify(requests[0].body))).toBeLessThanOrEqual(16_000);
  expect(requests[0].system).toContain("- zebra: The project's own");
  const [types, skills, loaded, denied] = requests.at(-1).results;
  expect(types).toStartWith("- pack49:expert199: ");
  expect(skills).toStartWith("- pack46:craft187: ");
  expect(loaded).toContain("Act as craft187.");
  expect(denied).toStartWith("Not allowed");
  expect(scene.requestsOf("CHILD")[0].system).toContain("Act as expert199.");
  const commands = await scene.client.call("commands", {});
  expect(commands.filter(({ name }) => name.startsWith("pack"))).toHaveLength(300);

  const lookup = { home: scene.home, folder: scene.project, env: scene.env };
  for (const all of [loadTypes(lookup), loadSkills(lookup)]) {
    const everyName = describeMatches(all, "*");
    for (const { name } of all) {
      expect(everyName).toContain(name);
      expect(describeMatches(all, name)).toStartWith(`- ${name}:`);
    }
  }
});

test("a subfolder's instructions and rules for a path come once, after the cached prefix", async () => {
  const files = {
    "api/CLAUDE.md": "API-NOTES",
    "api/a.ts": "",
    "api/b.sql": "",
    "node_modules/x/AGENTS.md": "FOREIGN",
    ".claude/rules/always.md": "ALWAYS",
    ".claude/rules/sql.md": '---\npaths:\n  - "**/*.{sql,ddl}"\n---\nSQL-RULE',
  };
  const reads = ["api/a.ts", "node_modules/x/AGENTS.md", "api/b.sql"].map((path) => use("read", { path }));
  await using scene = new Scene(parts({ ROOT: [...reads, done, reads[2], done] }), { files });
  const id = await scene.start("ROOT");
  await scene.client.call("wait", { target: id });
  await scene.killDaemon();
  await scene.client.call("send", { to: id, text: "Again" });
  await scene.client.call("wait", { target: id });

  const { requests } = scene.model;
  expect(new Set(requests.map(({ system }) => system)).size).toBe(1);
  expect(requests[0].system.match(/ALWAYS|API-NOTES|SQL-RULE/g)).toEqual(["ALWAYS"]);
  const told = requests.map(({ prompts }) =>
    prompts
      .join()
      .match(/API-NOTES|SQL-RULE|FOREIGN|paths:/g)
      ?.join(" "),
  );
  const both = "API-NOTES SQL-RULE";
  expect(told).toEqual([undefined, "API-NOTES", "API-NOTES", both, both, both]);
});

test("a tool list binds no child, and a spawn names the tools that a deny takes away", async () => {
  const files = {
    ".opencode/agents/lead.md": "---\ntools: { edit: false }\n---\nLead",
    ".opencode/agents/strict.md": "---\npermission: { edit: deny }\n---\nLead",
  };
  const lead = (task) => [use("agent", { task, isolation: "none" }), done];
  await using scene = new Scene(parts({ LEAD: lead("FREE"), STRICT: lead("BOUND"), FREE: [done], BOUND: [done] }), {
    files,
  });
  await scene.run("LEAD", { type: "lead" });
  await scene.run("STRICT", { type: "strict" });
  const canEdit = (word) => JSON.stringify(scene.requestsOf(word)[0].tools).includes('"write"');
  expect(["LEAD", "FREE", "BOUND"].map(canEdit)).toEqual([false, true, false]);
  expect(scene.requestsOf("LEAD")[1].results[0]).toMatch(/^Started \w+\.$/);
  expect(scene.requestsOf("STRICT")[1].results[0]).toContain("It has no write, edit");
});

test("a run names the guards that do not hold, and doctor lists all that it found", async () => {
  const files = {
    "AGENTS.md": "x".repeat(250_000),
    ".claude/commands/go.md": "Go",
    ".claude/skills/bare/SKILL.md": "No header",
    ".mcp.json": JSON.stringify({ mcpServers: { db: { command: "db" } } }),
    ".opencode/plugin/env.js": 'export default () => ({ "tool.execute.before"() {} })',
    "opencode.json": JSON.stringify({ agent: { build: { permission: { edit: "ask" } } } }),
  };
  await using scene = new Scene(() => done, { files });
  scene.write(join(scene.env.HOME, ".codex/config.toml"), 'sandbox_mode = "read-only"');
  const { stderr } = await scene.coppice("run", "Hello");
  expect(stderr.match(/(?<=the guard )\S+/g)).toEqual(["sandbox_mode", "agent.build", "env.js"]);
  expect(stderr).toContain("cut after 200000 characters");

  const checks = await scene.json("doctor");
  const items = checks.flatMap((check) =>
    (check.items ?? []).map(({ name, status }) => `${check.name} ${name} ${status}`),
  );
  expect(items).toEqual(
    expect.arrayContaining([
      "commands go used",
      "skills bare unused",
      "servers db untrusted",
      "plugins env.js unused",
      "guards sandbox_mode unused",
    ]),
  );
  expect((await scene.coppice("doctor")).stdout).toMatch(/Not used: bare \(.*SKILL.md\): it has no header/);
});
