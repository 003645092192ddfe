// The rules that hold after every transition. Each yields a sentence for each breach.
import { tokensOf } from "../../src/base/message.ts";

const isActive = ({ state }) => ["starting", "running", "needs_input"].includes(state);
const isAtWork = (agent) => isActive(agent) || agent.state === "waiting";
/** A guest has no runs, and may call whenever it is not stopped. */
const mayCall = (agent) => (agent.engine === "guest" ? agent.latch === null : isActive(agent));

/** The rows at one moment, read with plain SQL so that no rule is checked by the code that implements it. */
export function snapshotOf(store) {
  const rows = (table, ...json) =>
    store.db
      .query(`SELECT * FROM ${table}`)
      .all()
      .map((row) => ({ ...row, ...Object.fromEntries(json.map((column) => [column, JSON.parse(row[column])])) }));
  const agents = rows("agents", "usage", "total", "budget", "report");
  const owned = {
    mailbox: rows("mailbox", "mail"),
    calls: rows("calls"),
    requests: rows("requests"),
    jobs: rows("jobs"),
  };
  const byId = new Map(agents.map((agent) => [agent.id, agent]));
  for (const agent of agents) {
    for (const [name, all] of Object.entries(owned)) agent[name] = all.filter(({ agentId }) => agentId === agent.id);
    agent.parent = byId.get(agent.parentId);
    agent.children = agents.filter(({ parentId }) => parentId === agent.id);
    agent.isOwed = agent.children.some(({ owes }) => owes) || agent.jobs.some(({ kind }) => kind === "job");
  }
  return { byId, lastEntry: store.db.query("SELECT max(id) id FROM entries").get().id ?? 0 };
}

const below = (agent) => agent.children.flatMap((child) => [child, ...below(child)]);
const lineage = (agent) => (agent ? [agent, ...lineage(agent.parent)] : []);
const endsIn = (written) => written.flatMap((body) => (body.kind === "end" ? body.outcome : []));

/** Each gets one agent as it is `now`, as it `was` before the transition, and what was `written` to its transcript. */
export const OF_TRANSITIONS = {
  *"no wake-up is lost"({ now }) {
    // A guest fetches its own mail.
    if (now.engine !== "guest" && !isActive(now) && now.latch === null && now.mailbox.some(({ wakes }) => wakes))
      yield `is ${now.state} with mail`;
  },

  *"waiting means that something is owed"({ now }) {
    if (now.state === "waiting" ? !now.isOwed : now.state === "idle" && now.isOwed) yield `is ${now.state}`;
  },

  *"nobody waits for an agent that is not at work"({ now }) {
    if (now.owes && !isAtWork(now) && now.engine !== "guest") yield `owes an outcome and is ${now.state}`;
  },

  *"a delegation gets exactly one outcome"({ now, was, writtenTo }) {
    if (!now.parent || !was) return;
    const newest = Math.max(0, ...was.parent.mailbox.map(({ id }) => id));
    const isOutcome = ({ id, mail }) => id > newest && mail.kind === "outcome" && mail.from.id === now.id;
    const mailed = now.parent.mailbox.filter(isOutcome).length;
    const settled = was.owes && !now.owes;
    const isStop = (body) => body.tool === "agent_stop" && body.agentId === now.id;
    const isClose = ({ tool, state }) => tool === "agent_close" && state === "started";
    const isByCall = writtenTo(now.parentId).some(isStop) || (now.state === "closed" && now.parent.calls.some(isClose));
    // The other engines store a call later than they make it, or not at all.
    const asked =
      now.parent.engine === "native"
        ? isByCall
        : now.latch !== null && (now.parent.engine === "guest" || isActive(now.parent));
    if (mailed > Number(settled) || (settled && mailed === 0 && !asked)) yield `settled: ${settled}, mailed: ${mailed}`;
  },

  *"an agent completes only after reading its children's outcomes"({ now, written }) {
    const unread = now.mailbox.some(({ mail }) => mail.kind === "outcome");
    if (endsIn(written).some(({ status }) => status === "completed") && (now.isOwed || unread)) yield "completed early";
  },

  *"a report that was accepted reaches the parent"({ now, was, written }) {
    if (!was?.report || now.report) return;
    if (!JSON.stringify([now.undelivered, endsIn(written)]).includes(was.report.summary)) yield "lost its report";
  },

  *"a stop latches"({ now }) {
    if (isActive(now) && now.latch !== null) yield "runs though it is latched";
    if (!isAtWork(now) && now.state !== "idle" && now.latch === null) yield `is ${now.state} with no latch`;
  },

  *"a stop takes the whole subtree"({ now, was }) {
    if (!was || now.latch === null || now.latch === was.latch) return;
    // Late mail moves an agent that is held already to its parent's stop. That is no new stop.
    if (was.latch !== null && !isAtWork(was)) return;
    for (const agent of below(now)) if (isAtWork(agent) || agent.latch === null) yield `left ${agent.id} free`;
  },

  *"nothing starts to work below a stopped agent unless the user woke it"({ now, was, before, underWay }) {
    if (!now.parent?.latch || now.latch !== null || was?.latch === null) return;
    const isNew = ({ id }) => !was?.mailbox.some((old) => old.id === id);
    const isWrittenTo = now.mailbox.some((unread) => unread.mail.kind === "user" && isNew(unread));
    const isResumed = [...underWay].some(({ name, target }) => name.startsWith("resume") && target === now.id);
    // The user woke it once, a later stop from higher up cut it off, and the resume of that stop continues it.
    const isContinued = lineage(now.parent).some(({ id, latch }) => latch === null && before.byId.get(id).latch);
    if (!isWrittenTo && !isResumed && !isContinued) yield `is ${now.state}, and its parent ${now.parent.state}`;
  },

  *"all below a closed agent is closed"({ now }) {
    if (now.parent?.state === "closed" && now.state !== "closed") yield `is ${now.state}`;
  },

  *"late engine writes are refused"({ now, was, written, attemptOf }) {
    for (const body of written) {
      if (body.kind !== "reply" || now.engine === "guest") continue;
      const isLate = now.engine === "native" ? attemptOf(body) !== was.attempt : !isActive(was);
      if (isLate) yield "kept a reply from a revoked run";
    }
    if (!was && now.parent && !mayCall(now.parent)) yield "was started by an agent that is not running";
  },

  *"only a run has calls and requests"({ now }) {
    if (now.engine === "guest") return;
    if (!isActive(now) && now.calls.length + now.requests.length > 0) yield `is ${now.state}`;
    const mayServe = now.state === "idle";
    if (!isAtWork(now) && now.jobs.some(({ kind }) => kind === "job" || !mayServe))
      yield `is ${now.state} and has a background command`;
  },

  *"needs_input means that a request waits"({ now }) {
    if (now.engine === "guest") return;
    if ((now.state === "needs_input") !== now.requests.some(({ answer }) => answer === null)) yield `is ${now.state}`;
  },

  *"limits hold"({ now, was, limits }) {
    if (now.depth > limits.depth || now.steps > limits.steps) yield `is ${now.depth} deep after ${now.steps} steps`;
    if (was || !now.parent || now.parent.engine === "workflow") return;
    if (now.parent.children.filter(({ owes }) => owes).length > limits.children) yield "is one child too many";
  },

  *"a spent budget admits no step"({ now, was }) {
    const isSpent = ({ budget, total }) => tokensOf(total) >= budget?.tokens;
    if (now.steps > was?.steps && lineage(now).some(isSpent)) yield "began a step";
  },

  *"totals add up"({ now }) {
    const parts = [now.usage.usd, ...now.children.map(({ total }) => total.usd)];
    const sum = parts.includes(null) ? null : parts.reduce((usd, part) => usd + part);
    if (sum !== now.total.usd) yield `has a total of ${now.total.usd}, not ${sum}`;
  },
};

export function* breachesOfTransition(store, before, after, context) {
  const entries = store.db.query("SELECT agentId, body FROM entries WHERE id > ?").all(before.lastEntry);
  const writtenTo = (id) => entries.filter(({ agentId }) => agentId === id).map(({ body }) => JSON.parse(body));
  for (const [id, now] of after.byId) {
    const facts = { ...context, before, now, was: before.byId.get(id), written: writtenTo(id), writtenTo };
    for (const name in OF_TRANSITIONS) for (const how of OF_TRANSITIONS[name](facts)) yield `${name}: ${id} ${how}`;
  }
}
