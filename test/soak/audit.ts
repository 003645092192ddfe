// What must hold of a tree that has run to its end, however often it was killed. Each rule yields its breaches.

import { Database } from "bun:sqlite";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { callsOf } from "../../src/base/message.ts";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { noteOn, REFUSAL } from "./hooks.ts";
import {
  answerTo,
  CUT_OFF,
  childrenOf,
  DEPENDENCY,
  DRAFT,
  FORBIDDEN,
  fileOf,
  LOOK,
  logOf,
  markIn,
  NAMES,
  ROOT_NAME,
  SHARED_LOG,
  SPOILER,
} from "./team.ts";

const count = (items, matches) => items.filter(matches).length;
const textAt = (scene, path) => (existsSync(join(scene.project, path)) ? scene.read(path) : "");
const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder) : []);
const isMerged = (name) => name !== SPOILER;

/** The user's refs and index. */
export const gitStateOf = (scene) => scene.git("show-ref", "--head") + scene.git("ls-files", "--stage");

/** The error that the script itself asks for, if any. */
function expectedError({ name, input }) {
  if (input.command?.includes(FORBIDDEN)) return REFUSAL;
  return name === "agent_merge" && input.target.includes(SPOILER)
    ? `fails once \\w+ "${SPOILER}" is merged`
    : undefined;
}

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
      return { id, name: name ?? ROOT_NAME, state, tries, ends, mail: bodies.flatMap((body) => body.mail ?? []) };
    });
}

const OF_AGENTS = {
  *"it ends idle, and fails only by being killed three times in a row"({ name, state, ends }) {
    if (state !== (isMerged(name) ? "idle" : "closed")) yield `is ${state}`;
    for (const { status, cause } of ends) if (status === "failed" && !/3 times/.test(cause)) yield cause;
  },

  *"each call has one result, which is no error but for a crash"({ tries }) {
    for (const { name, input, results } of tries) {
      const expected = expectedError({ name, input });
      if (results.length !== 1) yield `${name} has ${results.length}`;
      else if (CUT_OFF.test(results[0].text)) continue;
      else if (expected ? !results[0].text.match(expected) : results[0].isError) yield `${name}: ${results[0].text}`;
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
    const lines = [logOf(name), SHARED_LOG].flatMap((path) => textAt(scene, path).split("\n"));
    const wasHalted = ends.some(({ status }) => status !== "completed");
    for (const { input, results } of tries) {
      const mark = markIn(input.command);
      if (!mark) continue;
      const isJob = input.background === "job" && !results[0]?.isError;
      const told = isJob
        ? mail.filter(({ kind, jobId }) => kind === "job" && results[0].text.includes(jobId))
        : results;
      if (told.length > 1 || (told.length === 0 && !wasHalted)) yield `${mark} has ${told.length} results`;
      const text = told[0]?.text ?? "unknown";
      const isRefused = input.command.includes(FORBIDDEN) || /did not run/.test(text);
      // A service's call may return before its first line has run.
      const isUnsure = /unknown|may have run/.test(text) || input.background === "service";
      const allowed = isRefused ? [0] : isUnsure ? [0, 1] : [1];
      const times = count(lines, (line) => line === mark);
      if (!allowed.includes(times)) yield `${mark} happened ${times} times: ${text}`;
    }
  },

  *"a service ends early only with its host, and its loss is told at most once"({ tries, mail }) {
    for (const { results } of tries.filter(({ input }) => input.background === "service")) {
      const text = results[0]?.text ?? "";
      const told = mail.filter(({ jobId }) => jobId && text.includes(jobId)).map((each) => each.text);
      const isUnexplained = /ended already/.test(text) && !/was lost|Coppice restarted/.test(told.join());
      if (told.length > 1 || isUnexplained) yield `${text} Then: ${told}`;
    }
  },

  *"hooks see each command before and after, and are heard once"({ tries, mail }, { hooks }) {
    for (const { input, results } of tries.filter((call) => markIn(call.input.command))) {
      const mark = markIn(input.command);
      const hasRun = !results[0]?.isError;
      const notes = count(mail, ({ text }) => text?.endsWith(noteOn(mark)));
      if (hasRun && !hooks.saw("PreToolUse", mark)) yield `${mark} ran unseen`;
      if (notes !== Number(hasRun)) yield `the note on ${mark} arrived ${notes} times`;
    }
  },

  *"a child's stop hook runs before its outcome"({ id, name }, { hooks }) {
    if (name !== ROOT_NAME && !hooks.saw("SubagentStop", id)) yield "was never seen";
  },

  *"a child works where it was sent, in a true copy"({ name, tries }, { remote }) {
    const isRemote = remote !== undefined && name.startsWith(remote);
    const expected = isRemote ? [DRAFT.content, "box=yes\n"] : [`${DRAFT.content}${DEPENDENCY.content}box=\n`];
    for (const { results } of tries.filter(({ input }) => input.command?.startsWith(LOOK))) {
      const [{ text, isError }] = results;
      if (!isError && !expected.every((part) => `${text}\n`.includes(part))) yield text;
    }
  },

  *"its file reaches the checkout, or stays saved if the queue left it out"({ name }, { scene, leftOut }) {
    const { path, content } = fileOf(name);
    if (isMerged(name) && textAt(scene, path) !== content) yield "is missing or changed";
    if (!isMerged(name) && !leftOut.stdout.includes(path)) yield `is lost: ${leftOut.stderr}`;
  },
};

const OF_SCENES = {
  *"no agent is lost or doubled"({ agents }) {
    const names = agents.map(({ name }) => name).sort();
    if (names.join() !== NAMES.toSorted().join()) yield names.join();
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
    const added = NAMES.filter(isMerged)
      .flatMap((name) => [fileOf(name).path, logOf(name)])
      .map((path) => `?? ${path}`);
    const status = new Set(scene.git("status", "--porcelain", "--untracked-files=all").split("\n"));
    yield* status.symmetricDifference(new Set(["M README.md", ` M ${SHARED_LOG}`, ...added]));
    const lines = textAt(scene, SHARED_LOG).split("\n");
    if (new Set(lines).size !== lines.length) yield `${SHARED_LOG} has a line twice: ${lines}`;
  },

  *"what children do to their repositories and dependencies stays with them"({ scene, gitState }) {
    if (gitStateOf(scene) !== gitState) yield gitStateOf(scene);
    yield* namesIn(dirname(join(scene.project, DEPENDENCY.path))).filter((name) => name !== basename(DEPENDENCY.path));
    for (const { path, content } of [DRAFT, DEPENDENCY]) if (textAt(scene, path) !== content) yield path;
  },

  *"no service, mount, scratch copy or mirror is left"({ scene }) {
    const far = join(scene.top, "far/.local/share/coppice-host");
    const mirrors = namesIn(far).map((name) => join(far, name, "mirrors"));
    const folders = [join(scene.home, "ports"), join(scene.home, "copies/scratch"), ...mirrors];
    for (const folder of folders) yield* namesIn(folder).map((name) => join(folder, name));
    yield* scene
      .read("/proc/mounts")
      .split("\n")
      .filter((line) => line.includes(scene.top));
  },

  *"git is whole, with no lock and no worktree left"({ scene }) {
    scene.git("fsck", "--strict", "--no-dangling");
    const isOurs = (path) =>
      /\.lock$|coppice/.test(path) && !/^\.coppice(\/(config\.json|agents|workflows).*)?$/.test(path);
    yield* readdirSync(scene.project, { recursive: true }).filter(isOurs);
    yield* new Storage(scene.home).list().flatMap(({ id, isPresent }) => (isPresent ? id : []));
  },
};

/**
 * `seen` is what the round observed: `sent` has the user's messages in order, `asked` each request by its id, `hooks` what
 * they were given, `remote` the agent that was sent to the host, `gitState` the start's, and `leftOut` the spoiler's diff.
 */
export function audit(scene, seen) {
  using db = new Database(join(scene.home, "coppice.db"), { readonly: true });
  const agents = agentsIn(db);
  const facts = { scene, db, agents, ...seen };
  const breaches = [];
  for (const rule in OF_SCENES) for (const how of OF_SCENES[rule](facts)) breaches.push(`${rule}: ${how}`);
  for (const agent of agents) {
    for (const rule in OF_AGENTS)
      for (const how of OF_AGENTS[rule](agent, facts)) breaches.push(`${rule}: ${agent.name} ${how}`);
  }
  const cutOff = agents.flatMap(({ tries }) => tries).filter(({ results }) => CUT_OFF.test(results[0]?.text));
  return { breaches, cutOff: cutOff.map(({ name }) => name) };
}
