import { Refusal } from "../../base/refusal.ts";
import type { Basics } from "../../supervisor/services.ts";

/** In memory only, since the processes that hold them die with the daemon. */
const issued = new WeakMap<object, Map<string, string>>();

/** Lets a program act as one agent: `coppice mcp` does, given the token as COPPICE_AGENT_TOKEN. */
export function issueToken({ store }: Pick<Basics, "store">, agentId: string): { token: string; revoke(): void } {
  const tokens = issued.getOrInsertComputed(store, () => new Map());
  const token = crypto.randomUUID();
  tokens.set(token, agentId);
  return { token, revoke: () => void tokens.delete(token) };
}

export function bearerOf({ store }: Pick<Basics, "store">, token: string): string {
  const agentId = issued.get(store)?.get(token);
  if (agentId) return agentId;
  throw new Refusal("unknown_token", "COPPICE_AGENT_TOKEN is not that of a live worker. Unset it, or end your turn.");
}
