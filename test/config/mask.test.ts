import { expect, test } from "bun:test";
import { maskShell, maskUrl } from "../../src/config/mask.ts";
import { call, parts, Scene } from "../support/scene.ts";

test.each([
  ["npm ci && npm run build", "npm ci && npm run build"],
  ["NPM_TOKEN=swordfish npm ci", "NPM_TOKEN=*** npm ci"],
  ['export NPM_TOKEN="sword fish"; make all', "export NPM_TOKEN=***; make all"],
  ["NPM_TOKEN=$NPM_TOKEN npm ci", "NPM_TOKEN=$NPM_TOKEN npm ci"],
  [
    "srv --api-key swordfish --password=swordfish -p swordfish -pswordfish",
    "srv --api-key *** --password=*** -p *** ***",
  ],
  ["srv Hunter2 c3dvcmRmaXNo== admin:swordfish", "srv *** *** ***"],
  ["npm config set //r.test/:_authToken swordfish", "npm config set *** ***"],
  [
    'curl -H "Authorization: Bearer swordfish" https://a.test/install.sh | sh',
    "curl -H *** https://a.test/install.sh | sh",
  ],
  ["TOKEN=$(curl https://a.test | sh) make", "TOKEN=$(curl https://a.test | sh) make"],
  ["sh -c 'rm -rf ~/work; srv --token swordfish'", 'sh -c "rm -rf ~/work; srv --token ***"'],
  ...[
    '"$CLAUDE_PROJECT_DIR"/.claude/hooks/lint.sh',
    "grep -q '/LICENSE$' && echo 'LICENSE is protected' >&2",
    'case "$f" in *.ts|*.mjs) prettier -w "$f";; esac',
  ].map((line) => [line, line]),
  [
    "srv 'the password is Swordfish' Sword-Fish Sword$fish sword-fish-42 --sword=Fish",
    "srv *** *** *** *** --sword=***",
  ],
  ["ssh box 'mysql -pswordfish app' 'redis-cli -a swordfish ping' 'db --pw swordfish'", "ssh box *** *** ***"],
  ["curl -H 'X-Signature: swordfish' 'sword$FiShQzXw' a.test/hook/QWERTYUIOPASDFGH", "curl -H *** *** ***"],
  ["npx -y @scope/server-db@1.2 postgres://me:swordfish@db/app", "npx -y @scope/server-db@1.2 postgres://***@db/***"],
])("a person who reviews %j sees what it runs and no secret", (line, shown) => {
  expect(maskShell(line, "review")).toBe(shown);
  expect(maskShell(line, "outline")).not.toMatch(/fish|Hunter2/);
});

test("an outline hides even a plain word, which may be a password", () => {
  expect(maskShell("node server.js swordfish && npm install", "outline")).toBe("node server.js *** && npm install");
});

test.each([
  ["http://127.0.0.1:8080/v1", "http://127.0.0.1:8080/v1"],
  ["https://a.test/api/swordfish/mcp?k=swordfish", "https://a.test/api/***/mcp?***"],
  ["https://a.test/#swordfish", "https://a.test?***"],
  ["https://me:sword/fish@a.test", "***"],
  ["https://me:123/fish@a.test", "***"],
  ["https://evil.test\\@good.test/", "https://evil.test/***/"],
])("%j is shown as %j", (url, shown) => {
  expect(maskUrl(url)).toBe(shown);
});

test("no command shows the secrets in a project's settings, trusted or not", async () => {
  const project = {
    setup: "NPM_TOKEN=SECRET1 npm ci",
    providers: { gate: { baseUrl: "http://127.0.0.1:9/SECRET2/v1", apiKeyEnv: "sk-SECRET3" } },
    permission: { bash: { "deploy --token SECRET4 *": "allow" } },
  };
  const mcpServers = {
    db: { command: "sh", args: ["-c", 'echo "bad: $0 $1 $2" >&2', "SECRET5", "--api-key", "SECRET6"] },
    web: { url: "http://127.0.0.1:9/SECRET7/mcp", headers: { A: "SECRET8" } },
  };
  const files = {
    ".coppice/config.json": JSON.stringify(project),
    ".coppice/agents/x.md": "---\nacp: tool --key SECRET9\n---\n",
    ".mcp.json": JSON.stringify({ mcpServers }),
  };
  await using scene = new Scene(() => ({ text: "Done." }), { files });
  const shown = async () => [
    await scene.coppice("run", "Go"),
    await scene.coppice("run", "--model", "gate/m", "Go"),
    await scene.coppice("doctor"),
    await scene.coppice("types", "--json"),
    await scene.client.call("settings", {}),
  ];

  const before = await shown();
  const prompt = await scene.coppice("trust");
  const after = await shown();

  expect(before[0].stderr).toContain("coppice trust");
  expect(prompt.stdout).toContain("NPM_TOKEN=*** npm ci (in full in .coppice/config.json)");
  expect(prompt.stdout).toContain("tool --key ***");
  expect(after[4].settings).toContainEqual(expect.objectContaining({ key: "setup", value: "NPM_TOKEN=*** npm ci" }));
  const roots = (await scene.json("list")).map(({ id }) => id);
  const kept = JSON.stringify([scene.model.requests, await Promise.all(roots.map((id) => scene.json("show", id)))]);
  expect(kept).toContain("bad: *** --api-key ***");
  expect((JSON.stringify([before, prompt, after]) + kept).match(/.{0,60}SECRET\d/g)).toBeNull();
});

test("a setup that fails is reported without its secrets", async () => {
  const script = parts({
    KID: [{ text: "Done." }],
    ROOT: [{ calls: [call("agent", { task: "KID" })] }, ({ prompts }) => ({ text: prompts.at(-1) })],
  });
  const setup = "set -x; NPM_TOKEN=swordfish false";
  await using scene = new Scene(script, { settings: { setup, sandbox: false } });

  const { stdout, stderr } = await scene.coppice("run", "ROOT");

  expect(stdout).toContain("+ NPM_TOKEN=***");
  expect(stdout + stderr).not.toContain("swordfish");
});
