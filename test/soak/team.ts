// The model of the soak: a root, two leads and four workers. Each reply follows from the history alone, so an agent
// that is cut off anywhere picks up as a careful model would.
import { call } from "../support/scene.ts";

export const ROOT_NAME = "r";
export const childrenOf = (name) => (name.length < 3 ? [`${name}a`, `${name}b`] : []);
const familyOf = (name) => [name, ...childrenOf(name).flatMap(familyOf)];
export const NAMES = familyOf(ROOT_NAME);

export const briefOf = (name) => `You are <${name}>.`;
export const fileOf = (name) => ({ path: `files/${name}.txt`, content: `Written by ${name}.\n`.repeat(500) });
export const logOf = (name) => `${name}.log`;
export const answerTo = (question) => `Answer to: ${question}`;

/** The results that a crash may cause. Any other error is a breach. */
export const CUT_OFF = /what it did is unknown|This call did not run/;
export const SETTINGS = { permission: { bash: { "*": "allow", "printf *": "ask" } } };

/** Each takes a mark that is new for every try, so that an effect can be traced to its one call. */
function choresOf(name) {
  const log = logOf(name);
  const spawn = (child) => () => call("agent", { task: briefOf(child), name: child, check: `test -s ${logOf(child)}` });
  return [
    () => call("write", fileOf(name)),
    ...childrenOf(name).map(spawn),
    () =>
      call("bash", {
        command: `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`,
        background: "service",
      }),
    (mark) => call("bash", { command: `sleep 0.02; echo ${mark} >> ${log}; sleep 0.02` }),
    (mark) => call("bash", { command: `sleep 0.1; echo ${mark} >> ${log}`, background: "job" }),
    (mark) => call("question", { question: mark }),
    (mark) => call("bash", { command: `printf '%s\\n' ${mark} >> ${log}` }),
    ...(name === ROOT_NAME ? [] : [(mark) => call("agent_send", { to: "parent", text: mark })]),
  ];
}

export function team({ prompts, results, body }) {
  const name = /You are <(\w+)>/.exec(prompts.join())[1];
  const made = body.messages.flatMap((message) => message.tool_calls ?? []).map((each) => each.function);
  const done = made.filter((_, index) => !CUT_OFF.test(results[index]));
  const times = (tool, child) =>
    done.filter((each) => each.name === tool && each.arguments.includes(`"${child}"`)).length;
  const outcomes = (child, status) => prompts.join().split(`name="${child}" status="${status}"`).length - 1;
  const say = (next) => ({ text: "On it, a word at a time.", chunks: 4, chunkDelayMs: 1, calls: [next] });

  const chore = choresOf(name)[done.length];
  if (chore) return say(chore(`${name}-${made.length}`));
  for (const target of childrenOf(name)) {
    if (outcomes(target, "failed") > times("agent_resume", target)) return say(call("agent_resume", { target }));
    if (outcomes(target, "completed") > times("agent_merge", target)) return say(call("agent_merge", { target }));
  }
  return { text: childrenOf(name).every((child) => outcomes(child, "completed")) ? `${name} is done.` : "Waiting." };
}
