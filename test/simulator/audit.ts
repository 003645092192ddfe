// The rules that are checked over a whole history, once the calm phase is over.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { callsOf } from "../../src/base/message.ts";
import { BILL } from "../support/pauses.ts";
import { CONTESTED } from "./project.ts";

const count = (items, matches) => items.filter(matches).length;
/** A player wrote it, so it is used once. Coppice's own texts recur. */
const hasMark = (text) => /\[\d+\]$/.test(text);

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
    for (const { id, state, needsCleanup, owes, engine } of agents) {
      if (needsCleanup || (owes && engine !== "guest") || !["idle", "stopped", "interrupted", "closed"].includes(state))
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

  *"accepted mail arrives exactly once"({ world, mail, accepted, exchanges }) {
    const isWorker = (id) => world.agent(id).engine === "acp";
    const copies = (text) => count(mail, (each) => each.text === text);
    for (const text of accepted) if (copies(text) !== 1) yield `${text} arrived ${copies(text)} times`;
    for (const { text, kind } of mail) {
      if (["user", "message", "brief"].includes(kind) && hasMark(text) && copies(text) > 1)
        yield `${text} arrived twice`;
    }
    const posts = exchanges.filter(({ call }) => call.name === "agent_send" || call.name === "agent");
    for (const [text, tries] of Map.groupBy(posts, ({ call }) => call.input.text ?? call.input.task)) {
      const isSent = tries.some(({ results }) => !results[0]?.isError);
      const found = count(mail, (each) => each.text?.endsWith(text) && each.kind !== "notice");
      // A worker's call is stored from what its program says, which a stop or a crash can cut off.
      const isUnsure = tries.some(({ agentId, results }) => isWorker(agentId) && /unknown/.test(results[0]?.text));
      if (found !== Number(isSent) && !(isUnsure && found === 1))
        yield `${text} was ${isSent ? "accepted" : "refused"} and arrived ${found} times: ${tries.map(({ results }) => results[0]?.text)}`;
    }
  },

  *"mail arrives in order"({ agents, world }) {
    for (const { id } of agents) {
      const numbers = world
        .mailOf(id)
        .flatMap(({ kind, text }) => (kind === "user" && hasMark(text) ? Number(/\d+/.exec(text)) : []));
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
    const counted =
      agents.filter(({ engine }) => engine !== "acp").reduce((sum, { usage }) => sum + usage.usd, 0) / BILL.usd;
    if (counted < billed.surely || counted > billed.atMost) yield `${counted} of ${JSON.stringify(billed)}`;
  },

  *"each request extends the last"({ world }) {
    for (const [id, calls] of Map.groupBy(world.calls, ({ agentId }) => agentId)) {
      const texts = calls.map(({ request }) => `${request.cacheKey}${JSON.stringify(request.messages).slice(0, -1)}`);
      if (texts.some((text, index) => !text.startsWith(texts[index - 1] ?? ""))) yield `${id} rewrote its history`;
    }
  },

  *"a worker is sent each message once"({ world, agents, workers }) {
    for (const { id, ended } of agents.filter(({ engine }) => engine === "acp")) {
      const sessions = [...workers.sessions.values()].filter(({ agentId }) => agentId === id);
      const prompts = sessions.flatMap((session) => session.prompts);
      const read = world.mailOf(id).slice(0, -world.read.mailbox.of(id).length || undefined);
      for (const { kind, text } of read.filter(({ kind }) => kind === "user" || kind === "message")) {
        if (!hasMark(text)) continue;
        const times = count(prompts, (prompt) => prompt.split("\n").includes(text));
        if (times > 1 || (times === 0 && ended?.status === "completed"))
          yield `${id} got the ${kind} ${text} ${times} times`;
      }
    }
  },

  *"a guest is given all of its mail"({ world, guest }) {
    const sent = guest.root ? world.mailOf(guest.root.id).length : 0;
    if (guest.letters.size !== sent) yield `${guest.letters.size} of ${sent}`;
  },

  *"a guest's call gives the same answer when it is repeated"({ guest, exchanges }) {
    for (const { call, answers } of guest.calls) {
      const stored = count(exchanges, (each) => each.agentId === guest.root?.id && each.call.id === call.id);
      // A call that a stop cut off is not stored, so only an answer that is no error must stay.
      const first = answers.findIndex(({ isError }) => !isError);
      const texts = first < 0 ? [] : answers.slice(first).map(({ text }) => text);
      if (stored > 1 || new Set(texts).size > 1) yield `${call.name} is stored ${stored} times, and gave: ${texts}`;
    }
  },

  *"a workflow's value is made of what its steps said"({ world, agents, bodiesOf }) {
    for (const { id } of agents.filter(({ engine }) => engine === "workflow")) {
      const said = JSON.stringify(world.mailOf(id).filter(({ outcome }) => outcome?.status === "completed"));
      const ends = bodiesOf(id).filter(({ outcome }) => outcome?.status === "completed");
      for (const mark of ends.flatMap(({ outcome }) => outcome.text.match(/\[\d+\]/g) ?? [])) {
        if (!said.includes(mark)) yield `${id} returned ${mark}`;
      }
    }
  },

  *"no work is destroyed"({ world, exchanges, diffs }) {
    const unmerged = diffs.flatMap(({ files }) => files.map(({ path }) => path));
    for (const { agentId, call, results } of exchanges) {
      const { path } = call.input;
      if (call.name !== "write" || path === CONTESTED || results[0]?.isError) continue;
      if (!unmerged.includes(path) && !existsSync(join(world.folder, path))) yield `${path} of ${agentId} is gone`;
    }
  },

  *"a merge leaves the user's git alone, and no markers in their files"({ project }) {
    if (!project) return;
    if (project.gitState() !== project.atStart) yield project.gitState();
    if (project.read(CONTESTED).includes("<<<<<<<")) yield project.read(CONTESTED);
  },
};

export function* breachesOfHistory(world, ledger) {
  const agents = world.agents();
  const bodiesOf = (id) => world.read.transcripts.after(id, 0).map(({ body }) => body);
  const exchanges = agents.flatMap(({ id }) => exchangesOf(id, bodiesOf(id)));
  const facts = { ...ledger, world, agents, bodiesOf, exchanges, mail: agents.flatMap(({ id }) => world.mailOf(id)) };
  for (const name in OF_HISTORIES) for (const how of OF_HISTORIES[name](facts)) yield `${name}: ${how}`;
}
