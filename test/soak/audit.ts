// What must hold of a tree that has run to its end, however often it was killed. Each rule yields its breaches.

import { Database } from "bun:sqlite";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { callsOf } from "../../src/base/message.ts";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { answerTo, CUT_OFF, childrenOf, fileOf, logOf, NAMES, ROOT_NAME } from "./team.ts";

const count = (items, matches) => items.filter(matches).length;
const textAt = (scene, path) => (existsSync(join(scene.project, path)) ? scene.read(path) : "");

/** Read with plain SQL, so that no rule is checked by the code that implements it. */
function agentsIn(db) {
  return db
    .query("SELECT id, name, state FROM agents")
    .all()
    .map(({ id, name, state }) => {
      const rows = db.query("SELECT body FROM entries WHERE agentId = ? ORDER BY seq").all(id);
      const bodies = rows.map(({ body }) => JSON.parse(body));
      const calls = bodies.flatMap((body) => (body.kind === "reply" ? callsOf(body) : []));
      const tries = calls.map((call) => ({ ...call, results: bodies.filter(({ callId }) => callId === call.id) }));
      const ends = bodies.flatMap((body) => (body.kind === "end" ? body.outcome : []));
      return { name: name ?? ROOT_NAME, state, tries, ends, mail: bodies.flatMap((body) => body.mail ?? []) };
    });
}

const OF_AGENTS = {
  *"it ends idle, and fails only by being killed three times in a row"({ state, ends }) {
    if (state !== "idle") yield `is ${state}`;
    for (const { status, cause } of ends) if (status === "failed" && !/3 times/.test(cause)) yield cause;
  },

  *"each call has one result, which is no error but for a crash"({ tries }) {
    for (const { name, results } of tries) {
      if (results.length !== 1) yield `${name} has ${results.length}`;
      else if (results[0].isError && !CUT_OFF.test(results[0].text)) yield `${name}: ${results[0].text}`;
    }
  },

  *"each child's outcome arrives once"({ name, mail }) {
    for (const child of childrenOf(name)) {
      const completed = mail.filter(({ from, outcome }) => from?.name === child && outcome?.status === "completed");
      const told = completed.map(({ outcome }) => `${outcome.text} ${outcome.facts.check?.passed}`).join();
      if (told !== `${child} is done. true`) yield `${child}: ${told}`;
    }
  },

  *"each message arrives once"({ name, tries, mail }, { agents, sent }) {
    const parent = agents.find((agent) => childrenOf(agent.name).includes(name));
    for (const { input, results } of tries.filter((call) => call.name === "agent_send")) {
      const copies = count(parent.mail, ({ text }) => text === input.text);
      if (copies !== Number(!results[0]?.isError)) yield `${input.text} arrived ${copies} times`;
    }
    const heard = mail.flatMap(({ kind, text }) => (kind === "user" || kind === "brief" ? text : [])).slice(1);
    if (heard.join() !== (parent ? "" : sent.join())) yield `heard ${heard}`;
  },

  *"each request is made once, and gets its answer"({ tries }, { asked }) {
    for (const { input, results } of tries.filter(({ name }) => name === "question")) {
      if (!results[0]?.isError && !results[0]?.text.endsWith(answerTo(input.question))) yield results[0]?.text;
    }
    for (const { input, results } of tries.filter(({ input }) => input.question || /^printf/.test(input.command))) {
      const times = count([...asked.values()], (ask) => (ask.text ?? ask.detail) === (input.question ?? input.command));
      if (times > 1 || (times === 0 && !results[0]?.isError)) yield `${JSON.stringify(input)} asked ${times} times`;
    }
  },

  *"an effect happens at most once, and surely if the model is told so"({ name, tries, mail, ends }, { scene }) {
    const lines = textAt(scene, logOf(name)).split("\n");
    const wasHalted = ends.some(({ status }) => status !== "completed");
    for (const { input, results } of tries) {
      const mark = /\w+-\d+/.exec(input.command ?? "")?.[0];
      if (!mark) continue;
      const isJob = input.background && !results[0]?.isError;
      const told = isJob
        ? mail.filter(({ kind, jobId }) => kind === "job" && results[0].text.includes(jobId))
        : results;
      if (told.length > 1 || (told.length === 0 && !wasHalted)) yield `${mark} has ${told.length} results`;
      const text = told[0]?.text ?? "unknown";
      const allowed = /did not run/.test(text) ? [0] : /unknown/.test(text) ? [0, 1] : [1];
      const times = count(lines, (line) => line === mark);
      if (!allowed.includes(times)) yield `${mark} happened ${times} times: ${text}`;
    }
  },

  *"its file reaches the checkout"({ name }, { scene }) {
    if (textAt(scene, fileOf(name).path) !== fileOf(name).content) yield "is missing or changed";
  },
};

const OF_SCENES = {
  *"no agent is lost or doubled"({ agents }) {
    const names = agents.map(({ name }) => name).sort();
    if (names.join() !== NAMES.join()) yield names.join();
  },

  *"the store is whole, and nothing in it is open"({ db }) {
    const { integrity_check: verdict } = db.query("PRAGMA integrity_check").get();
    if (verdict !== "ok") yield verdict;
    for (const table of ["calls", "requests", "jobs WHERE kind = 'job'", "pendingWrites"]) {
      for (const row of db.query(`SELECT * FROM ${table}`).all()) yield `${table}: ${JSON.stringify(row)}`;
    }
  },

  *"the provider refuses no history"({ scene }) {
    yield* scene.model.rejections;
  },

  *"the checkout has the user's own changes, the team's files and no other"({ scene }) {
    const added = NAMES.flatMap((name) => [fileOf(name).path, logOf(name)]).map((path) => `?? ${path}`);
    const status = new Set(scene.git("status", "--porcelain", "--untracked-files=all").split("\n"));
    yield* status.symmetricDifference(new Set(["M README.md", ...added]));
  },

  *"git is whole, with no lock and no worktree left"({ scene }) {
    scene.git("fsck", "--strict", "--no-dangling");
    const isOurs = (path) =>
      /\.lock$|coppice/.test(path) && !/^\.coppice(\/(config\.json|agents|workflows).*)?$/.test(path);
    yield* readdirSync(scene.project, { recursive: true }).filter(isOurs);
    yield* new Storage(scene.home).list().flatMap(({ id, isPresent }) => (isPresent ? id : []));
  },
};

/** `sent` has the user's messages in order, and `asked` each request that was seen, by its id. */
export function audit(scene, { sent, asked }) {
  using db = new Database(join(scene.home, "coppice.db"), { readonly: true });
  const agents = agentsIn(db);
  const facts = { scene, db, agents, sent, asked };
  const breaches = [];
  for (const rule in OF_SCENES) for (const how of OF_SCENES[rule](facts)) breaches.push(`${rule}: ${how}`);
  for (const agent of agents) {
    for (const rule in OF_AGENTS)
      for (const how of OF_AGENTS[rule](agent, facts)) breaches.push(`${rule}: ${agent.name} ${how}`);
  }
  const cutOff = agents.flatMap(({ tries }) => tries).filter(({ results }) => CUT_OFF.test(results[0]?.text));
  return { breaches, cutOff: cutOff.map(({ name }) => name) };
}
