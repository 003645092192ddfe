// What a careless model, a worker and a restless user do next. `mark()` gives a text that is used nowhere else.
import { pendingWritesIn } from "../../src/workspaces/tables.ts";
import { BILL } from "../support/pauses.ts";
import { call, report } from "../support/world.ts";
import { CONTESTED } from "./project.ts";

const NAMES = ["ash", "oak", "elm"];

function budgetOf(random) {
  return random.pick([{ tokens: 300 }, { tokens: 1500 }, { minutes: 2 }, { usd: 2 }]);
}

/** A workflow whose steps run side by side and in a row, and which may merge one and ask a person. */
function scriptOf({ random, mark, mix }) {
  const step = (options) => `agent("${mark()}", ${JSON.stringify({ ...options, agentType: typeOf(random, mix) })})`;
  const lines = [
    'export const meta = { name: "flow" }',
    `const values = await parallel([() => ${step({ key: "first", isolation: "worktree" })}, () => ${step()}])`,
    random.chance(0.7) && 'if (values[0]) await merge("first")',
    random.chance(0.2) && 'await checkpoint("Go on?")',
    random.chance(0.2) && `${step()}.catch(log)`,
    random.chance(0.5) && `values.push(await ${step()})`,
    "return values",
  ];
  return lines.filter(Boolean).join("\n");
}

function typeOf(random, mix) {
  return random.chance(0.3 * mix.engines) ? "worker" : undefined;
}

const unmerged = (agents) => agents.filter(({ workspace }) => workspace.unmerged > 0);

function mergeOf(random, target) {
  return { target, onConflict: random.chance(0.8) ? "handBack" : "abort", dryRun: random.chance(0.1) };
}

export function toolCall(simulation, agent) {
  const { random, world, mark, keyed, mix } = simulation;
  const maybe = (share, value) => (random.chance(share) ? value : undefined);
  const anyone = () => random.pick([...world.read.agents.inTree(agent.rootId).map(({ id }) => id), "parent", ...NAMES]);
  const child = () => random.pick(world.read.agents.children(agent.id))?.id ?? anyone();
  const own = keyed.getOrInsert(agent.id, []);
  const withKey = (made) => {
    if (random.chance(0.2)) own.push(Object.assign(made, { input: { ...made.input, key: mark() } }));
    return made;
  };
  const spawn = () => {
    const options = {
      name: maybe(0.3, random.pick(NAMES)),
      budget: maybe(0.2, budgetOf(random)),
      fork: maybe(0.1, true),
      type: typeOf(random, mix),
    };
    return withKey(call("agent", { task: mark(), ...options }));
  };
  const send = (to) => withKey(call("agent_send", { to, text: mark(), interrupt: maybe(0.3, true) }));
  const effect = (more) => call("effect", { mark: mark(), parallel: maybe(0.5, true), ...more });
  const write = (path) => call("write", { path, content: `${mark()}\n` });
  const children = world.read.agents.children(agent.id);
  const workflow = random.pick(children.filter(({ engine }) => engine === "workflow"));
  const ready = random.pick(unmerged(children));
  const edits = mix.merges * (agent.engine === "native");
  return random.weighted([
    [2 * mix.engines, () => call("workflow", { script: scriptOf(simulation), budget: maybe(0.2, budgetOf(random)) })],
    [workflow ? 1 : 0, () => call("workflow", { resume: workflow.id })],
    [(agent.workspace.unmerged ? 15 : 35) * edits, () => write(CONTESTED)],
    [6 * edits, () => write(`${mark().slice(1, -1)}.own`)],
    [mix.merges * (ready ? 70 : 1), () => call("agent_merge", mergeOf(random, ready?.id ?? child()))],
    [mix.merges && agent.depth === 0 && children.length < 2 ? 40 : 8, spawn],
    [3, () => send(anyone())],
    [2, () => send(random.pick(["parent", child()]))],
    [1, () => random.pick(own) ?? spawn()],
    [1.5, () => call("agent_stop", { target: random.pick(world.read.jobs.of(agent.id))?.id ?? child() })],
    [1.5, () => call("agent_close", { target: child() })],
    [
      2,
      () => call("agent_resume", { target: child(), text: maybe(0.3, mark()), budget: maybe(0.2, budgetOf(random)) }),
    ],
    [0.5, () => call(random.pick(["agent_list", "no_such_tool"]))],
    [0.3, () => call("agent_hide", { target: child() })],
    [2, () => effect()],
    [2, () => effect({ ask: true })],
    [1.5, () => effect({ background: random.pick(["job", "job", "service"]) })],
    [0.5, () => call("question", { question: mark() })],
    [3, () => report(mark())],
  ])();
}

/** Answers a model call. `tag` goes into the reply. */
export function playModel(simulation, asked, tag) {
  const { random, world, mark } = simulation;
  const agent = world.read.agents.get(asked.agentId);
  const calls = () => Array.from({ length: random.pick([1, 1, 2, 3]) }, () => toolCall(simulation, agent));
  random.weighted([
    [12, () => asked.use(...calls().map((made) => ({ ...made, signature: tag })))],
    [6, () => asked.say(mark(), { api: tag })],
    [0.3, () => asked.say(mark(), { api: tag, truncated: true })],
    [1, () => asked.fail()],
  ])();
}

/** Returns the next step of a worker's turn. Some turns end with no price. */
export function playWorker(simulation, { agentId }) {
  const { random, world, mark } = simulation;
  return random.weighted([
    [8, () => ({ call: toolCall(simulation, world.read.agents.get(agentId)) })],
    [4, () => ({ text: mark(), usd: BILL.usd })],
    [3, () => ({ text: mark() })],
    [0.5, () => ({ text: mark(), stopReason: "max_tokens" })],
    [0.5, () => ({ fails: true })],
    [1, () => ({ dies: true })],
  ])();
}

/** Returns an operation's name and input. */
export function playUser(simulation) {
  const { random, world, mark, mix } = simulation;
  const agents = world.agents();
  const manner = random.weighted([
    [8, {}],
    [1, { auto: true }],
    [1, { unattended: true }],
  ]);
  const budget = random.chance(0.15) ? budgetOf(random) : undefined;
  const start = () => ["start", { prompt: mark(), budget, ...manner }];
  if (agents.length === 0) return start();
  const target = random.pick(agents).id;
  const halted = random.pick(agents.filter(({ latch }) => latch !== null))?.id ?? target;
  const request = random.pick(world.read.requests.unanswered());
  const workflow = random.pick(agents.filter(({ engine }) => engine === "workflow"))?.id;
  const ready = random.pick(unmerged(agents))?.id;
  const queue = [ready, ...unmerged(agents).map(({ id }) => id)].slice(0, 3);
  const mayStart = Number(agents.length < 6);
  return random.weighted([
    [0.5 * mayStart, start],
    [mayStart * mix.engines, () => ["startWorkflow", { script: scriptOf(simulation), budget, ...manner }]],
    [0.5 * mayStart * mix.engines, () => ["start", { prompt: mark(), type: "worker", ...manner }]],
    [workflow ? 0.5 : 0, () => ["pauseWorkflow", { target: workflow }]],
    [workflow ? 1 : 0, () => ["resumeWorkflow", { target: workflow, budget, ...manner }]],
    [ready ? 3 : 0, () => ["merge", mergeOf(random, queue)]],
    [4, () => ["send", { to: target, text: mark(), interrupt: random.chance(0.3), ...manner }]],
    [1, () => ["interrupt", { target }]],
    [1.5, () => ["stop", { target }]],
    [0.7, () => ["close", { target }]],
    [4, () => ["resume", { target: halted, budget, ...manner }]],
    [1, () => ["continue", manner]],
    [request ? 6 : 0, () => ["answer", { request: request.id, answer: answerTo(random, request) }]],
  ])();
}

/** The weight of cutting an agent off in the middle of a merge, and that operation. Chance alone would seldom do it. */
export function spoilMerge({ random, world, mix }) {
  const isMerging = ({ tool }) => tool === "agent_merge";
  const agent = mix.merges && world.agents().find(({ id }) => world.read.calls.of(id).some(isMerging));
  if (!agent) return [0];
  const isHandingBack = pendingWritesIn(world.read)
    .all()
    .some(({ purpose }) => purpose.kind === "handBack");
  return [isHandingBack ? 60 : 3, [random.pick(["stop", "stop", "close", "interrupt"]), { target: agent.id }]];
}

export function answerTo(random, { ask }) {
  if (random.chance(0.3)) return { kind: "no" };
  return ask.kind === "question" ? { kind: "text", text: "Yes." } : { kind: random.pick(["once", "always"]) };
}
