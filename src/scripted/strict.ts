import type { WireMessage } from "./wire.ts";

/** Depends on nothing but its input, so a signature outlives the server that made it. */
export function sign(model: string, thought: string): string {
  return Bun.hash(`${model}\n${thought}`).toString(36);
}

/** Why a provider would refuse this history, if it would. */
export function flawOf(model: string, turns: WireMessage[]): string | undefined {
  const open = new Set<string>();
  for (const [index, turn] of turns.entries()) {
    if (turn.empty) return `turn ${index}: the ${turn.kind} is empty`;
    if (turn.kind === "result") {
      if (!open.delete(turn.callId)) return `turn ${index}: the tool result ${turn.callId} answers no tool call`;
      continue;
    }
    if (open.size > 0) break;
    if (turn.kind === "prompt") continue;
    if (turn.thoughts.some((thought) => thought.signature !== sign(model, thought.text))) {
      return `turn ${index}: invalid signature in thinking block`;
    }
    for (const id of turn.callIds) open.add(id);
  }
  if (open.size > 0) return `the tool call ${[...open].join(", ")} is not followed by its result`;
  if ((turns.at(-1)?.kind ?? "reply") === "reply") return "the conversation must end with a user turn or a tool result";
  return undefined;
}
