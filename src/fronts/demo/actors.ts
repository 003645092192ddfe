// The means to write a scripted agent as a generator: it yields a reply, and is given the next request.
import type { Script, ScriptedCall, ScriptedReply, ScriptedRequest } from "../../scripted/script.ts";

export type AgentScript<Value = void> = Generator<ScriptedReply, Value, ScriptedRequest>;

const OFF_SCRIPT = "I am a script, and have said all my lines. With a real model, this message would be answered.";

/** Each agent plays the part whose key is in its first message. A request that is made again gets the same reply. */
export function combineScripts(parts: Record<string, () => AgentScript>, paceMs: number): Script {
  const players = Object.entries(parts).map(([cue, part]) => ({ cue, acting: part(), said: [] as ScriptedReply[] }));
  return async (request) => {
    const player = players.find(({ cue }) => request.prompts[0]?.includes(cue));
    if (!player) return { text: OFF_SCRIPT };
    const reply = player.said[request.replies] ?? player.acting.next(request).value ?? { text: OFF_SCRIPT };
    player.said[request.replies] = reply;
    if (paceMs > 0) await Bun.sleep(paceMs);
    return reply;
  };
}

export const call = (name: string, input: object): ScriptedCall => ({ name, input });

/** Makes one step of calls, and gives the request that holds their results. */
export function* step(text: string, ...calls: ScriptedCall[]): AgentScript<ScriptedRequest> {
  return yield { text, calls };
}

/** Makes one call, and gives its result. */
export function* use(text: string, name: string, input: object): AgentScript<string> {
  return (yield* step(text, call(name, input))).results.at(-1) ?? "";
}

/** Ends turns until `count` outcomes have come in all, and gives the request that holds them. */
export function* outcomes(request: ScriptedRequest, count: number): AgentScript<ScriptedRequest> {
  const found = request.prompts.join().match(/<coppice:outcome .*?<\/coppice:outcome>/gs) ?? [];
  return found.length >= count ? request : yield* outcomes(yield { text: "I will wait for their outcomes." }, count);
}
