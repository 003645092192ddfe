// The user's hooks in the soak. One is a command, which runs where its agent works and dies with the rest. The others
// post to the test, which no kill reaches, so what they were given is known for sure.
import { FORBIDDEN, markIn } from "./team.ts";

export const REFUSAL = "That is off limits";
export const noteOn = (mark) => `Noted ${mark}.`;

export class Hooks {
  private readonly seen = new Set();
  private readonly server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => this.answer(request) });

  get settings() {
    const post = { type: "http", url: this.server.url.origin };
    const command = `sleep 0.02; if grep -q ${FORBIDDEN}; then echo ${REFUSAL} >&2; exit 2; fi`;
    return {
      PreToolUse: [{ matcher: "Bash", hooks: [post, { type: "command", command }] }],
      PostToolUse: [{ matcher: "Bash", hooks: [post] }],
      SubagentStop: [{ hooks: [post] }],
    };
  }

  /** `subject` is a command's mark, or else the agent's id. */
  saw(event, subject) {
    return this.seen.has(`${event} ${subject}`);
  }

  private async answer(request) {
    // A kill may cut the body short, and then nobody waits for the answer.
    const { hook_event_name: event, tool_input: input, agent_id: id } = await request.json().catch(() => ({}));
    const mark = markIn(input?.command);
    this.seen.add(`${event} ${mark ?? id}`);
    await Bun.sleep(20);
    const hasNote = event === "PostToolUse" && mark;
    return Response.json(hasNote ? { hookSpecificOutput: { additionalContext: noteOn(mark) } } : {});
  }

  [Symbol.dispose]() {
    this.server.stop(true);
  }
}
