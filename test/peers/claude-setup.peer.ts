// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of users' files.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { call, Scene } from "../support/scene.ts";
import { Peer } from "./programs.ts";

const SERVER = `
for await (const line of console) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "ping", description: "Pings", inputSchema: { type: "object" } }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
}`;

const PLUGIN = {
  ".claude-plugin/plugin.json": JSON.stringify({ name: "kit" }),
  ".mcp.json": JSON.stringify({
    mcpServers: { db: { command: process.execPath, args: ["${CLAUDE_PLUGIN_ROOT}/db.js"] } },
  }),
  "db.js": SERVER,
  "agents/auditor.md": "---\nname: auditor\ndescription: Audits\nskills: ledger\n---\nYou audit.",
  "skills/ledger/SKILL.md": "---\ndescription: Reads ledgers\n---\n<<Ledger $0 in ${CLAUDE_SKILL_DIR}>>",
  "commands/git/sync.md":
    "---\narguments: [from, to]\n---\n<<$to $from|$ARGUMENTS|$1 $ARGUMENTS[0] $7|${CLAUDE_PLUGIN_ROOT}>>",
};

test("a plugin that Claude Code installed gives Coppice the same prompts, agents and tools", async () => {
  const delegate = { calls: [call("agent", { task: "CHILD", type: "kit:auditor" })] };
  const done = { text: "Done." };
  await using scene = new Scene(({ prompts, replies }) =>
    prompts[0].includes("DELEGATE") && replies === 0 ? delegate : done,
  );
  await using claude = new Peer("claude", scene.model.url);
  const plugins = [{ name: "kit", source: "./kit" }];
  claude.write("shop/.claude-plugin/marketplace.json", JSON.stringify({ name: "shop", owner: { name: "T" }, plugins }));
  for (const [path, text] of Object.entries(PLUGIN)) claude.write(`shop/kit/${path}`, text);
  await claude.run(["plugin", "marketplace", "add", join(claude.home, "shop")]);
  await claude.run(["plugin", "install", "kit"]);
  await claude.run([
    "mcp",
    "add",
    "--scope",
    "user",
    "mine",
    "--",
    process.execPath,
    join(claude.home, "shop/kit/db.js"),
    "mine",
  ]);
  scene.env.HOME = claude.home;

  const lastRequest = () => scene.model.requests.findLast(({ tools }) => tools.length > 0);
  const lastPrompt = () => /<<.*>>/.exec(lastRequest().prompts.join("\n"))[0];
  for (const line of ['/kit:git:sync "a b" c', "/kit:ledger 2026"]) {
    await claude.run(["-p", line]);
    const theirs = lastPrompt();
    expect(await scene.coppice("run", line)).toMatchObject({ code: 0 });
    expect(lastPrompt()).toBe(theirs);
  }
  // Claude Code's names for them. Its own first request does not always have them, so it is not compared.
  expect(lastRequest().tools).toEqual(expect.arrayContaining(["mcp__mine__ping", "mcp__plugin_kit_db__ping"]));
  await scene.coppice("run", "DELEGATE");
  expect(scene.requestsOf("CHILD")[0].system).toMatch(/You audit\..*<<Ledger/s);
}, 120_000);
