// Makes a real OpenCode start sub-agents of its own.

export const BACKGROUND = { OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS: "1" };

const QUESTION = { question: "Which colour?", header: "Colour", options: [{ label: "Red", description: "Warm" }] };
const LONG_STEPS = 55;

/** A reply that starts children costs $0.10, and the last of a child that finishes $0.20. */
function tasks(tools, children) {
  const calls = children.map(([description, act, mode]) => {
    const input = { description, prompt: `ACT ${act}`, ...(mode === "background" && { background: true }) };
    return tools.includes("task")
      ? { name: "task", input: { ...input, subagent_type: "general" } }
      : { name: "subagent", input: { ...input, agent: "general" } };
  });
  return { calls, usage: { input: 100_000, output: 0 } };
}

function shell(tools, command) {
  return { name: tools.includes("bash") ? "bash" : "shell", input: { command, description: "A command" } };
}

const hang = () => ({ text: "Working on it", chunks: 4, stall: true });

const ACTS = {
  finish: () => ({ text: "Found **three** of them", usage: { input: 0, output: 100_000 } }),
  fail: () => ({ status: 400, text: "No such model" }),
  hang,
  retry: () => ({ status: 429, text: "Slow down", headers: { "retry-after": "600" } }),
  retryOnce: (_, isFirst) => (isFirst ? { status: 429, text: "Slow down", headers: { "retry-after": "1" } } : hang()),
  permit: ({ tools }) => ({ calls: [shell(tools, "touch made")] }),
  ask: () => ({ calls: [{ name: "question", input: { questions: [QUESTION] } }] }),
  nest: ({ tools }) =>
    tasks(tools, [
      ["inner", "hang"],
      ["aside", "hang", "background"],
    ]),
  work({ tools, replies }) {
    const file = { filePath: "cart.txt", path: "cart.txt" };
    const steps = [
      {
        reasoning: "Hmm",
        text: "Looking <b>now</b>",
        calls: [{ name: "write", input: { ...file, content: "slow\n" } }],
      },
      { calls: [{ name: "edit", input: { ...file, oldString: "slow", newString: "fast" } }, shell(tools, "ls nope")] },
    ];
    return steps[replies] ?? ACTS.finish();
  },
  long: ({ replies }) =>
    replies < LONG_STEPS
      ? { text: `Step ${replies}.`, calls: [{ name: "glob", input: { pattern: `*${replies}` } }] }
      : ACTS.finish(),
};

const heard = new Set();

/** A root starts the children that its prompt lists, each as `name act mode`. A child does what its act says. */
export function script(request) {
  const { tools, prompts, replies, headers } = request;
  if (tools.length === 0) return { text: "A title" };
  const act = /ACT (\w+)/.exec(prompts.join())?.[1];
  const isFirst = !heard.has(headers["x-opencode-session-id"]);
  heard.add(headers["x-opencode-session-id"]);
  if (act) return ACTS[act](request, isFirst);
  if (replies > 0) return { text: "Noted" };
  const children = [...prompts.join().matchAll(/CHILD (.+) (\w+) (\w+)/g)].map((match) => match.slice(1));
  return tasks(tools, children);
}

/** Settings under which a child may start children and ask questions, and must ask before `touch`. */
export function nestingSettings(program) {
  const depth = { subagent_depth: 3 };
  const permission = { task: "allow", question: "allow", bash: { "touch *": "ask" } };
  const settings = {
    ...(program === "opencode1" ? depth : { experimental: depth }),
    agent: { general: { permission } },
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings) };
}

/** `call` is that of `serveOpenCode`. */
export function sessionsOf(program, peer, call) {
  const isFirst = program === "opencode1";
  async function create(title, directory = peer.project) {
    if (isFirst) return (await call("POST", `/session?directory=${directory}`, { title })).id;
    return (await call("POST", "/api/session", { title, location: { directory } })).data.id;
  }
  function prompt(id, text) {
    if (isFirst) return call("POST", `/session/${id}/prompt_async`, { parts: [{ type: "text", text }] });
    return call("POST", `/api/session/${id}/prompt`, { text });
  }
  return {
    create,
    prompt,
    /** As Esc does in its TUI. */
    interrupt: (id) => call("POST", isFirst ? `/session/${id}/abort` : `/api/session/${id}/interrupt`),
    async delegate(title, ...children) {
      const id = await create(title);
      await prompt(id, children.map((child) => `CHILD ${child}`).join("\n"));
      return id;
    },
  };
}
