// The rules that are checked over a whole history, once the calm phase is over.
import { callsOf } from "../../src/base/message.ts";
import { BILL } from "../support/pauses.ts";

const count = (items, matches) => items.filter(matches).length;

/** Each tool call of a transcript, with all the results that it got before anything else was written. */
function exchangesOf(agentId, bodies) {
  return bodies.flatMap((body, index) => {
    if (body.kind !== "reply") return [];
    const rest = bodies.slice(index + 1);
    const end = rest.findIndex(({ kind }) => kind !== "result");
    const batch = end === -1 ? rest : rest.slice(0, end);
    return callsOf(body).map((call) => ({ agentId, call, results: batch.filter(({ callId }) => callId === call.id) }));
  });
}

export const OF_HISTORIES = {
  *"every tree settles"({ agents }) {
    for (const { id, state, needsCleanup, owes } of agents) {
      if (needsCleanup || owes || !["idle", "stopped", "interrupted", "closed"].includes(state))
        yield `${id} is ${state}`;
    }
  },

  *"nothing is left running"({ world }) {
    for (const { kind, agentId } of world.pauses.open) yield `${agentId} still has a ${kind}`;
    if (!world.supervisor.isIdle) yield "the supervisor is busy";
  },

  *"each call has exactly one result, and no mail comes before it"({ exchanges }) {
    for (const { agentId, call, results } of exchanges) {
      if (results.length !== 1) yield `${call.name} of ${agentId} has ${results.length}`;
    }
  },

  *"accepted mail arrives exactly once"({ mail, accepted, exchanges }) {
    const copies = (text) => count(mail, (each) => each.text === text);
    for (const text of accepted) if (copies(text) !== 1) yield `${text} arrived ${copies(text)} times`;
    for (const { text, kind } of mail) {
      if (["user", "message", "brief"].includes(kind) && copies(text) > 1) yield `${text} arrived twice`;
    }
    const posts = exchanges.filter(({ call }) => call.name === "agent_send" || call.name === "agent");
    for (const [text, tries] of Map.groupBy(posts, ({ call }) => call.input.text ?? call.input.task)) {
      const isSent = tries.some(({ results }) => !results[0]?.isError);
      const found = count(mail, (each) => each.text?.endsWith(text) && each.kind !== "notice");
      if (found !== Number(isSent)) yield `${text} was ${isSent ? "accepted" : "refused"} and arrived ${found} times`;
    }
  },

  *"mail arrives in order"({ agents, world }) {
    for (const { id } of agents) {
      const numbers = world.mailOf(id).flatMap(({ kind, text }) => (kind === "user" ? Number(/\d+/.exec(text)) : []));
      if (numbers.some((number, index) => number < numbers[index - 1])) yield `${id} got ${numbers}`;
    }
  },

  *"an effect happens at most once, and its result is true"({ world, exchanges }) {
    for (const { call, results } of exchanges.filter(({ call }) => call.name === "effect")) {
      const times = count(world.effects, (mark) => mark === call.input.mark);
      const text = results[0]?.text ?? "";
      const [least, most] = text.startsWith("Did") ? [1, 1] : /unknown|^Started/.test(text) ? [0, 1] : [0, 0];
      if (times < least || times > most) yield `${call.input.mark} happened ${times} times: ${text}`;
    }
  },

  *"what a person refuses does not happen"({ world, refused }) {
    for (const mark of refused) if (world.effects.includes(mark)) yield mark;
  },

  *"every cost counts, once"({ agents, billed }) {
    const counted = agents.reduce((sum, { usage }) => sum + usage.usd, 0) / BILL.usd;
    if (counted < billed.surely || counted > billed.atMost) yield `${counted} of ${JSON.stringify(billed)}`;
  },

  *"each request extends the last"({ world }) {
    for (const [id, calls] of Map.groupBy(world.calls, ({ agentId }) => agentId)) {
      const texts = calls.map(({ request }) => `${request.cacheKey}${JSON.stringify(request.messages).slice(0, -1)}`);
      if (texts.some((text, index) => !text.startsWith(texts[index - 1] ?? ""))) yield `${id} rewrote its history`;
    }
  },
};

export function* breachesOfHistory(world, ledger) {
  const agents = world.agents();
  const bodiesOf = (id) => world.read.transcripts.after(id, 0).map(({ body }) => body);
  const exchanges = agents.flatMap(({ id }) => exchangesOf(id, bodiesOf(id)));
  const facts = { ...ledger, world, agents, exchanges, mail: agents.flatMap(({ id }) => world.mailOf(id)) };
  for (const name in OF_HISTORIES) for (const how of OF_HISTORIES[name](facts)) yield `${name}: ${how}`;
}
