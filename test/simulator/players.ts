// What a careless model and a restless user do next. `mark()` gives a text that is used nowhere else.
import { call, report } from "../support/world.ts";

const NAMES = ["ash", "oak", "elm"];

function budgetOf(random) {
  return random.pick([{ tokens: 300 }, { tokens: 1500 }, { minutes: 2 }, { usd: 2 }]);
}

function toolCall({ random, world, mark, keyed }, agent) {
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
    };
    return withKey(call("agent", { task: mark(), ...options }));
  };
  const send = (to) => withKey(call("agent_send", { to, text: mark(), interrupt: maybe(0.3, true) }));
  const effect = (more) => call("effect", { mark: mark(), parallel: maybe(0.5, true), ...more });
  return random.weighted([
    [8, spawn],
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

/** Returns an operation's name and input. */
export function playUser({ random, world, mark }) {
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
  return random.weighted([
    [agents.length < 6 ? 0.5 : 0, start],
    [4, () => ["send", { to: target, text: mark(), interrupt: random.chance(0.3), ...manner }]],
    [1, () => ["interrupt", { target }]],
    [1.5, () => ["stop", { target }]],
    [0.7, () => ["close", { target }]],
    [4, () => ["resume", { target: halted, budget, ...manner }]],
    [1, () => ["continue", manner]],
    [request ? 6 : 0, () => ["answer", { request: request.id, answer: answerTo(random, request) }]],
  ])();
}

export function answerTo(random, { ask }) {
  if (random.chance(0.3)) return { kind: "no" };
  return ask.kind === "question" ? { kind: "text", text: "Yes." } : { kind: random.pick(["once", "always"]) };
}
