// One way to use each command, operation and tool. A case gets a tree that has just finished: a root with one child,
// whose change is not merged. `first` lists operations that must be called on it beforehand, and `prepare` gives what
// else `input` needs, which `afterwards` takes back. A stream is timed to its first item, or with `isWhole` to its end.
import { until } from "../test/support/scene.ts";

const META = 'export const meta = { name: "one" }';
const SCRIPT = `${META}\nreturn 1`;
const guest = (root) => ({ host: "mcp", conversation: root, pid: process.pid });

export const FILES = {
  "README.md": "hello\n",
  "one.js": SCRIPT,
  ".claude/skills/s/SKILL.md": "---\nname: s\ndescription: A skill\n---\nText",
};

const stopped = ({ child }) => [["close", { target: child }]];
const undone = () => [["undo", {}]];
const workflow = () => [["startWorkflow", { script: SCRIPT }]];

const visited = ({ root }) => [["guestVisit", { ...guest(root), client: "bench" }]];

const question = ({ client }) => until(async () => (await client.call("requests", {}))[0]?.id);
async function asking({ scene }) {
  await scene.start("ASK");
  return { request: await question(scene) };
}
async function serving({ scene, name }) {
  await scene.client.call("send", { to: name, text: "SERVE", auto: true });
  return { service: (await scene.agent(name, ({ services }) => services.length > 0)).services[0].id };
}
const planned = async ({ scene }) => ({ root: (await scene.run("HELLO", { planning: true })).agent.id });
async function pausable({ scene }) {
  const script = `${META}\nreturn await checkpoint("Go on?")`;
  const { agent } = await scene.client.call("startWorkflow", { script });
  await question(scene);
  return { root: agent.id };
}
/** The tree of a guest whose process has ended. */
async function abandoned({ scene, root }) {
  const gone = Bun.spawn(["sleep", "60"]);
  const visit = { ...guest(`gone-${root}`), pid: gone.pid, client: "bench" };
  await scene.client.call("guestCall", { visit, call: { name: "agent", input: { task: "HELLO" }, id: "1" } });
  gone.kill();
  await gone.exited;
  return { tree: (await scene.client.call("list", { trees: 1 }))[0].id };
}

function withMcpServer({ scene, mcpUrl }) {
  scene.configure({ mcpServers: { s: { url: mcpUrl } } });
}
const withoutMcpServer = ({ scene }) => scene.configure({ mcpServers: undefined });
/** A worker over ACP, in the middle of its turn. */
async function working({ scene }) {
  scene.turns.length = 0;
  const root = await scene.start("Work.", { type: "worker" });
  const { server } = await until(() => scene.turns[0]);
  return { root, token: server.env.find(({ name }) => name === "COPPICE_AGENT_TOKEN").value };
}

async function watchingOpenCode({ scene, opencode }) {
  opencode.work("busy");
  const env = { OPENCODE_SERVER_PASSWORD: "secret" };
  await scene.spawn(["web", "--json", "--opencode", opencode.url], { env }).done;
}
const onOpenCode = (more) => ({
  input: ({ opencode }) => ({ server: opencode.url, ...more }),
  prepare: watchingOpenCode,
});

const onChild = { input: ({ child }) => ({ target: child }) };
const onRoot = { input: ({ root }) => ({ target: root }) };
const plain = { input: () => ({}) };
const each = (names, kind) => Object.fromEntries(names.split(" ").map((name) => [name, kind]));

export const OPERATIONS = {
  ...each(
    "trees requests models types settings trustWanted trust doctor prune savedWorkflows guestTools status hub",
    plain,
  ),
  ...each("open mcpServers chatgptLogin chatgptLogout probe web", plain),
  ...each("agent transcript unread interrupt stop close hide diff review merge path shell", onChild),
  ...each("planPullRequest openPullRequest", onChild),
  ...each("wait timeline watch follow contextUsage rewindPoints secrets renewSecrets", onRoot),
  ...each("plan carryOutPlan", { ...onRoot, prepare: planned }),
  export: { ...onRoot, isWhole: true },
  runCommand: { input: ({ root }) => ({ target: root, command: "true" }), isWhole: true },
  rename: { input: ({ root }) => ({ target: root, title: "Renamed" }) },
  delete: { input: ({ root }) => ({ target: root, force: true }) },
  rewind: { input: ({ root }) => ({ target: root, seq: 1, files: true }) },
  answer: { input: ({ request }) => ({ request, answer: { kind: "no" } }), prepare: asking },
  serviceLog: { input: ({ service }) => ({ target: service }), prepare: serving },
  addServer: { input: ({ scene }) => ({ baseUrl: `${scene.model.url}/v1`, model: "m" }) },
  pauseWorkflow: { ...onRoot, prepare: pausable },
  ...each("workflowProgress workflowLog", { ...plain, first: workflow }),
  ...each("mcpLogin mcpLogout", {
    input: () => ({ server: "s" }),
    prepare: withMcpServer,
    afterwards: withoutMcpServer,
  }),
  workerTools: { input: ({ token }) => ({ token }), prepare: working },
  workerCall: { input: ({ token }) => ({ token, call: { name: "agent_list", input: {} } }), prepare: working },
  ...each("opencode forgetOpenCode", onOpenCode()),
  openCodeTranscript: onOpenCode({ id: "done" }),
  steerOpenCode: onOpenCode({ id: "busy", action: "stop" }),
  commands: plain,
  expandCommand: { input: () => ({ text: "/s now" }) },
  start: { input: () => ({ prompt: "HELLO" }) },
  continue: plain,
  list: { input: () => ({ trees: 1 }) },
  send: { input: ({ name }) => ({ to: name, text: "More." }) },
  resume: { ...onChild, first: stopped },
  configure: { input: ({ root }) => ({ target: root, effort: "low" }) },
  entry: { input: ({ root }) => ({ target: root, seq: 1 }) },
  search: { input: () => ({ query: "parser" }) },
  useModel: { input: () => ({ model: "fake/m" }) },
  login: { input: () => ({ provider: "deepseek" }) },
  undo: plain,
  redo: { ...plain, first: undone },
  startWorkflow: { input: () => ({ script: SCRIPT }) },
  resumeWorkflow: { ...plain, first: workflow },
  saveWorkflow: { input: () => ({ file: "one.js", home: true, force: true }) },
  guests: { input: () => ({ host: "mcp", pid: process.pid }) },
  guestVisit: { input: ({ root }) => ({ ...guest(root), client: "bench" }) },
  guestMail: { input: ({ root }) => guest(root) },
  guestAdopt: { input: ({ root, tree }) => ({ ...guest(root), tree }), prepare: abandoned },
  guestContinue: { input: ({ root }) => ({ ...guest(root), client: "bench", tool: "agent_list" }) },
  guestAcknowledge: { input: ({ tree }) => ({ tree, seq: 0 }), prepare: abandoned },
  guestNews: { input: () => ({ host: "mcp" }), first: visited },
  guestPrompts: { input: ({ root }) => guest(root), first: visited },
  guestCall: {
    input: ({ root }) => ({
      visit: { ...guest(root), client: "bench" },
      call: { name: "agent_list", input: {}, id: "1" },
    }),
  },
};

const bare = { input: () => [] };
const initialize = (params) => `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`;
const MCP_CLIENT = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

export const COMMANDS = {
  ...each("--version --help list show wait stop prune models types trust doctor daemon undo export secrets demo", bare),
  ...each("close diff merge path", { input: ({ child }) => [child] }),
  shell: { input: ({ child }) => [child], env: { SHELL: "true" } },
  "pr --yes": { input: ({ child }) => [child] },
  "delete --force": { input: ({ root }) => [root] },
  answer: { input: ({ request }) => [request, "no"], prepare: asking },
  logs: { input: ({ service }) => [service], prepare: serving },
  "completions bash": bare,
  "setup codex --dry-run": bare,
  mcp: { ...bare, stdin: initialize(MCP_CLIENT) },
  acp: { ...bare, stdin: initialize({ protocolVersion: 1 }) },
  run: { input: () => ["HELLO"] },
  "run --continue": bare,
  search: { input: () => ["parser"] },
  send: { input: ({ name }) => [name, "More."] },
  resume: { input: ({ child }) => [child], first: stopped },
  redo: { ...bare, first: undone },
  "login --remove": { input: () => ["deepseek"] },
  "web --json": bare,
  "workflow run": { input: () => ["one.js"] },
  "workflow list": bare,
};

export const TOOLS = {
  ...each("agent_stop agent_close agent_hide agent_merge", onChild),
  read: { input: () => ({ path: "one.js" }) },
  write: { input: ({ root }) => ({ path: "written.txt", content: root }) },
  edit: { input: ({ root }) => ({ path: "turn.txt", old: "turn", new: root }) },
  apply_patch: {
    input: ({ root }) => ({ input: `*** Begin Patch\n*** Add File: ${root}.txt\n+new\n*** End Patch` }),
  },
  webfetch: { input: ({ page }) => ({ url: page }) },
  question: {
    input: () => ({ question: "Which?" }),
    meanwhile: async (scene) =>
      scene.client.call("answer", { request: await question(scene), answer: { kind: "text", text: "This." } }),
  },
  context: { input: () => ({ action: "correct", reason: "It was early.", from: "Done.", text: "Not yet." }) },
  glob: { input: () => ({ pattern: "*.js" }) },
  grep: { input: () => ({ pattern: "meta" }) },
  bash: { input: () => ({ command: "cat one.js" }) },
  todo: { input: () => ({ items: [{ text: "Do it", status: "pending" }] }) },
  skill: { input: () => ({ name: "s" }) },
  recall: { input: () => ({ query: "CHILD" }) },
  workflow: { input: () => ({ script: SCRIPT }) },
  agent: { input: () => ({ task: "HELLO" }) },
  agent_list: plain,
  agent_send: { input: ({ name }) => ({ to: name, text: "More." }) },
  agent_resume: { ...onChild, first: stopped },
};

/** These rows are timed in ways of their own, which `interfaces.ts` has. The command without a name is the terminal UI. */
export const TIMED_APART = { commands: [""], operations: ["shutdown"], tools: ["agent_report"] };
