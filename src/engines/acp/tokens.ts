import { Refusal } from "../../base/refusal.ts";
import type { CoreServices } from "../../core/supervisor/services.ts";

/** In memory only, since the processes that hold them die with the daemon. */
const issued = new WeakMap<object, Map<string, { agentId: string; onUse(): void }>>();

/** Lets a program act as one agent: `coppice mcp` does, given the token as COPPICE_AGENT_TOKEN. */
export function issueToken({ store }: Pick<CoreServices, "store">, agentId: string) {
  const tokens = issued.getOrInsertComputed(store, () => new Map());
  const token = crypto.randomUUID();
  const { promise: used, resolve: onUse } = Promise.withResolvers<void>();
  tokens.set(token, { agentId, onUse });
  return { token, used, revoke: () => void tokens.delete(token) };
}

export function bearerOf({ store }: Pick<CoreServices, "store">, token: string): string {
  const bearer = issued.get(store)?.get(token);
  bearer?.onUse();
  if (bearer) return bearer.agentId;
  throw new Refusal("unknown_token", "COPPICE_AGENT_TOKEN is not that of a live worker. Unset it, or end your turn.");
}
