import { oneLine, plural } from "../../../base/text.ts";
import { parseAnswer } from "../../view/requests.ts";
import { command, json, usageError } from "../command.ts";
import { paintFor, report, STDOUT } from "../output.ts";
import { describeRequest } from "../requests.ts";

const HOW =
  "Answer with `coppice answer REQUEST once|always|no [REASON]`, or for a question, `coppice answer REQUEST TEXT`.";

const ONLY_A_PERSON =
  "Only a person can allow that, and this shell is an agent's. Ask the user to run `coppice answer` in a terminal, or to use the hub.";
/** What Claude Code, Codex, OpenCode, Gemini CLI and Coppice set for their models' commands. */
const AGENT_MARKS = ["CLAUDECODE", "CODEX_THREAD_ID", "OPENCODE", "GEMINI_CLI", "COPPICE_OWNER"];

function mayBeModel(): boolean {
  return !process.stdin.isTTY && AGENT_MARKS.some((name) => process.env[name]);
}

export const answer = command({
  name: "answer",
  usage: "[REQUEST] [ANSWER...]",
  summary: "List what waits for you, or answer it",
  details: `${HOW} "always" holds for the rest of that tree.`,
  options: { json },
  async run({ args: [id, ...words], options, client }) {
    const waiting = await client.call("requests", {});
    if (id === undefined) {
      const described = waiting.map((request) => describeRequest(request, paintFor(STDOUT)));
      return report(options.json, waiting, () =>
        waiting.length > 0 ? [...described, HOW].join("\n\n") : "Nothing waits for you.",
      );
    }
    const request = waiting.find((each) => each.id === id.toLowerCase());
    if (!request) throw usageError(`No request "${oneLine(id)}" is waiting. \`coppice answer\` lists those that are.`);
    const given = parseAnswer(request.ask, words.join(" "));
    if (!given) throw usageError(HOW);
    if ((given.kind === "once" || given.kind === "always") && mayBeModel()) {
      const { agent: root } = await client.call("agent", { target: request.root });
      if (root.engine === "guest" || process.env.COPPICE_OWNER) throw usageError(ONLY_A_PERSON);
    }
    const done = await client.call("answer", { request: request.id, answer: given });
    return report(options.json, done, ({ answered }) => `Answered ${plural(answered.length, "request")}.`);
  },
});
