// Puts the requests that the daemon names to OpenCode's own permission prompt, and brings the answers back.
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Answer, Calls, EventOf, InputOf } from "../../client/api.ts";
import { retryOnDaemonLoss } from "../view/live.ts";

export type HarnessPrompt = EventOf<"guestPrompts">[number];

/** OpenCode's prompt, for one conversation or one call. */
export interface Prompter {
  /** Rejects if the answer is no. */
  ask(prompt: HarnessPrompt): Promise<void>;
  /** Takes a prompt off the screen. OpenCode has no way but to answer it, and a no would reject all the others too. */
  withdraw(prompt: HarnessPrompt): Promise<unknown>;
}

/** Resolves when the daemon has no more to ask, or `signal` aborts. No prompt outlives it. */
export async function relayRequests(
  calls: Calls,
  wanted: InputOf<"guestPrompts">,
  prompter: Prompter,
  signal: AbortSignal,
): Promise<void> {
  const open = new Map<string, HarnessPrompt>();
  const asked = new Set<string>();
  const failure = Promise.withResolvers<never>();
  const put = async (prompt: HarnessPrompt) => {
    const { request } = prompt;
    asked.add(request);
    open.set(request, prompt);
    const answer = await prompter.ask(prompt).then((): Answer => ({ kind: "once" }), refusalOf);
    if (!open.delete(request)) return;
    await retryOnDaemonLoss(() => calls.call("answer", { request, answer }), { signal });
  };
  const withdrawAllBut = async (kept: HarnessPrompt[]) => {
    const gone = [...open.values()].filter(({ request }) => !kept.some((each) => each.request === request));
    for (const { request } of gone) open.delete(request);
    await Promise.all(gone.map((prompt) => prompter.withdraw(prompt)));
  };
  const follow = async () => {
    for await (const prompts of calls.stream("guestPrompts", wanted, signal)) {
      await withdrawAllBut(prompts);
      for (const prompt of prompts.filter(({ request }) => !asked.has(request)))
        put(prompt).catch((error) => hasCode(error, "unknown_request") || failure.reject(error));
    }
  };
  try {
    await Promise.race([retryOnDaemonLoss(follow, { signal }), failure.promise]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await withdrawAllBut([]);
  }
}

/** The error has the user's words, if they gave any. */
function refusalOf(error: unknown): Answer {
  return { kind: "no", reason: `It was rejected in OpenCode's prompt. ${messageOf(error)}`.trim() };
}
