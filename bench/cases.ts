// One way to use each command, operation and tool. A case gets a tree that has just finished: a root with one child,
// whose change is not merged. `first` lists operations that must be called on it beforehand.
const SCRIPT = 'export const meta = { name: "one" }\nreturn 1';
const guest = (root) => ({ host: "mcp", conversation: root, pid: process.pid });

export const FILES = { "one.js": SCRIPT, ".claude/skills/s/SKILL.md": "---\nname: s\ndescription: A skill\n---\nText" };

const stopped = ({ child }) => [["close", { target: child }]];
const undone = () => [["undo", {}]];
const workflow = () => [["startWorkflow", { script: SCRIPT }]];

const onChild = { input: ({ child }) => ({ target: child }) };
const onRoot = { input: ({ root }) => ({ target: root }) };
const plain = { input: () => ({}) };
const each = (names, kind) => Object.fromEntries(names.split(" ").map((name) => [name, kind]));

export const OPERATIONS = {
  ...each(
    "trees requests models types settings trustWanted trust doctor prune savedWorkflows guestTools status hub",
    plain,
  ),
  ...each("agent transcript interrupt stop close hide diff merge", onChild),
  ...each("wait timeline watch follow", onRoot),
  ...each("workflowProgress workflowLog", { ...plain, first: workflow }),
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
  guestCall: {
    input: ({ root }) => ({
      visit: { ...guest(root), client: "bench" },
      call: { name: "agent_list", input: {}, id: "1" },
    }),
  },
};

const bare = { input: () => [] };

export const COMMANDS = {
  ...each("--version --help list show answer wait stop prune models types trust doctor daemon undo", bare),
  ...each("close diff merge", { input: ({ child }) => [child] }),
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
