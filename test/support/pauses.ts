// The points at which a World waits for its test: model calls, a scripted tool, and a workspace's slow steps.
import { z } from "zod";
import { callsOf, NO_USAGE } from "../../src/base/message.ts";
import { flawOf } from "../../src/scripted/strict.ts";

/** What every answered model call is billed. */
export const BILL = { ...NO_USAGE, input: 90, output: 10, usd: 0.25 };

export class Pauses {
  /** Oldest first. Each has a `kind`, an `agentId` and `end(value)`. */
  open = [];
  private changed = Promise.withResolvers();

  /** When `signal` aborts, the pause ends with `aborted`, unless the test has made it `deaf`. */
  add(pause, signal, aborted) {
    return new Promise((resolve) => {
      const onAbort = () => pause.deaf || pause.end(aborted);
      pause.end = (value) => {
        this.open = this.open.filter((other) => other !== pause);
        signal?.removeEventListener("abort", onAbort);
        resolve(value);
      };
      if (signal?.aborted) return resolve(aborted);
      signal?.addEventListener("abort", onAbort);
      this.open.push(pause);
      this.changed.resolve();
      this.changed = Promise.withResolvers();
    });
  }

  async first(matches) {
    while (!this.open.some(matches)) await this.changed.promise;
    return this.open.find(matches);
  }
}

/** One request to the scripted model, which the test answers. */
export class ModelCall {
  kind = "model";

  constructor(
    public agentId,
    public request,
  ) {
    const texts = (kind) => request.messages.filter((message) => message.kind === kind).map(({ text }) => text);
    this.prompts = texts("prompt");
    this.results = texts("result");
    const since = request.messages.findLastIndex(({ kind }) => kind === "reply") + 1;
    /** All that came after the agent's last reply. */
    this.news = request.messages
      .slice(since)
      .map(({ text }) => text)
      .join("\n");
  }

  /** Why a provider would refuse the request, if it would. */
  get flaw() {
    const turns = this.request.messages.map((message) =>
      message.kind === "reply"
        ? { kind: "reply", thoughts: [], callIds: callsOf(message).map(({ id }) => id), empty: !message.parts.length }
        : { ...message, empty: message.text.trim() === "" },
    );
    return flawOf(this.request.model.name, turns);
  }

  say(text, more) {
    this.reply([{ kind: "text", text }], more);
  }

  /** Ids start afresh in each reply, as some servers' do. */
  use(...calls) {
    this.reply(calls.map((call, index) => ({ kind: "call", id: `call_${index}`, ...call })));
  }

  fail(error = "The provider is down.") {
    this.end({ kind: "failed", error, spent: BILL });
  }

  private reply(parts, more) {
    const reply = { kind: "reply", model: this.request.model.name, parts, usage: BILL, ...more };
    this.end({ kind: "reply", reply, spent: BILL });
  }
}

/** Stands for `bash` with no process: it has an effect that must not be repeated, and lasts until the test ends it. */
export function effectTool(pauses, onEffect) {
  return {
    name: "effect",
    description: "Has an effect.",
    input: z.strictObject({
      mark: z.string(),
      ask: z.boolean().optional(),
      parallel: z.boolean().optional(),
      background: z.enum(["job", "service"]).optional(),
    }),
    repeatable: false,
    writes: ({ parallel }) => !parallel,
    access: ({ ask, mark }) => (ask ? [{ kind: "use", tool: "webfetch", subject: mark }] : []),
    async run({ mark, background }, context) {
      const act = (kind, signal) => {
        onEffect(mark);
        return pauses.add({ kind, agentId: context.agentId, mark }, signal).then(() => ({ text: `Did ${mark}.` }));
      };
      if (!background) return act("effect", context.signal);
      const id = await context.background({ kind: background, command: mark, run: (signal) => act("job", signal) });
      return { text: `Started ${background} ${id}.` };
    },
  };
}
