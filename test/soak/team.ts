// The model of the soak: a root, two leads, four workers and a spoiler. Each reply follows from the history alone, so
// an agent that is cut off anywhere picks up as a careful model would.
import { call } from "../support/scene.ts";

export const ROOT_NAME = "r";
/** Its check passes on its own work, and fails on top of `ra`'s. So the merge queue must leave it out. */
export const SPOILER = "rxx";
export function childrenOf(name) {
  if (name === ROOT_NAME) return ["ra", SPOILER, "rb"];
  return name.length < 3 ? [`${name}a`, `${name}b`] : [];
}
const familyOf = (name) => [name, ...childrenOf(name).flatMap(familyOf)];
export const NAMES = familyOf(ROOT_NAME);

export const briefOf = (name) => `You are <${name}>.`;
export const fileOf = (name) => ({ path: `files/${name}.txt`, content: `Written by ${name}.\n`.repeat(500) });
export const logOf = (name) => `${name}.log`;
export const markIn = (command = "") => /\br\w*-\d+/.exec(command)?.[0];
export const answerTo = (question) => `Answer to: ${question}`;

/** Every agent appends to it, so a merge that is applied twice would show. */
export const SHARED_LOG = "shared.log";
export const FILES = {
  "README.md": "hello\n",
  ".gitignore": "node_modules\n",
  ".gitattributes": `${SHARED_LOG} merge=union\n`,
  [SHARED_LOG]: "start\n",
};
/** What the user has beside the commit. A true copy has both, and a host only the first. */
export const DRAFT = { path: "README.md", content: "Not committed.\n" };
export const DEPENDENCY = { path: "node_modules/dep/index.js", content: "// Installed.\n" };
export const LOOK = `cat ${DRAFT.path} ${DEPENDENCY.path}; echo "box=$ON_BOX"`;
/** A hook refuses every command that has this word. */
export const FORBIDDEN = "forbidden";

/** The results that a crash may cause. Any other error is a breach. */
export const CUT_OFF = /what it did is unknown|This call did not run|This call may have run|it has ended already/;
export const SETTINGS = { permission: { bash: { "*": "allow", "printf *": "ask" } } };

/** Each takes a mark that is new for every try, so that an effect can be traced to its one call. */
function choresOf(name, remote) {
  const log = logOf(name);
  const write = () => call("write", fileOf(name));
  if (name === SPOILER) return [write];
  const spawn = (child) => () => {
    const check = child === SPOILER ? `test ! -e ${logOf("ra")}` : `test -s ${logOf(child)}`;
    return call("agent", { task: briefOf(child), name: child, check, ...(child === remote && { host: "box" }) });
  };
  const serve = `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`;
  // None of this may reach the user's repository or dependencies.
  const meddle = `git add -A; git commit -qm Work; git tag by_${name}; touch ${DEPENDENCY.path}.${name}; true`;
  return [
    write,
    ...childrenOf(name).map(spawn),
    (mark) => call("bash", { command: `echo ${mark} >> ${log}; ${serve}`, background: "service" }),
    (mark) => call("bash", { command: `sleep 0.02; echo ${mark} >> ${SHARED_LOG}; sleep 0.3` }),
    (mark) => call("bash", { command: `echo ${mark} >> ${log} # ${FORBIDDEN}` }),
    (mark) => call("bash", { command: `sleep 0.1; echo ${mark} >> ${log}`, background: "job" }),
    (mark) => call("question", { question: mark }),
    (mark) => call("bash", { command: `printf '%s\\n' ${mark} >> ${log}` }),
    ...(name === ROOT_NAME
      ? []
      : [
          () => call("bash", { command: `${LOOK}; ${meddle}` }),
          (mark) => call("agent_send", { to: "parent", text: mark }),
        ]),
  ];
}

export function team({ prompts, results, body }, remote) {
  const name = /You are <(\w+)>/.exec(prompts.join())[1];
  const made = body.messages.flatMap((message) => message.tool_calls ?? []).map((each) => each.function);
  const done = made.filter((_, index) => !CUT_OFF.test(results[index]));
  const times = (tool, child) =>
    done.filter((each) => each.name === tool && each.arguments.includes(`"${child}"`)).length;
  const outcomes = (child, status) => prompts.join().split(`name="${child}" status="${status}"`).length - 1;
  const say = (next) => ({ text: "On it, a word at a time.", chunks: 4, chunkDelayMs: 1, calls: [next] });

  const chore = choresOf(name, remote)[done.length];
  if (chore) return say(chore(`${name}-${made.length}`));
  const children = childrenOf(name);
  for (const target of children) {
    if (outcomes(target, "failed") > times("agent_resume", target)) return say(call("agent_resume", { target }));
  }
  if (!children.every((child) => outcomes(child, "completed"))) return { text: "Waiting." };
  // One lead merges its children one by one, and the others all at once.
  const target = name === "ra" ? children.find((child) => !times("agent_merge", child)) : children;
  if (children.some((child) => !times("agent_merge", child))) return say(call("agent_merge", { target }));
  if (name === ROOT_NAME && !times("agent_close", SPOILER)) return say(call("agent_close", { target: SPOILER }));
  return { text: `${name} is done.` };
}
