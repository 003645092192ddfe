import { Refusal } from "../../base/refusal.ts";

declare module "../../core/operations/operation.ts" {
  interface Offered {
    workerTokens: WorkerTokens;
  }
}

/** Lets a program act for one run of one agent: `coppice mcp` does, given the token as COPPICE_AGENT_TOKEN. */
export interface WorkerGrant {
  token: string;
  agentId: string;
  attempt: number;
  /** Resolves when a program first presents the token. */
  used: PromiseWithResolvers<void>;
  /** The agents that its calls have started or acted on. */
  subjects: Set<string>;
}

/** In memory only, since the processes that hold them die with the daemon. */
export class WorkerTokens {
  private readonly grants = new Map<string, WorkerGrant>();

  issue({ agentId, attempt }: Pick<WorkerGrant, "agentId" | "attempt">): WorkerGrant & Disposable {
    const token = crypto.randomUUID();
    const grant = { token, agentId, attempt, used: Promise.withResolvers<void>(), subjects: new Set<string>() };
    this.grants.set(token, grant);
    return { ...grant, [Symbol.dispose]: () => void this.grants.delete(token) };
  }

  redeem(token: string): WorkerGrant {
    const grant = this.grants.get(token);
    if (!grant) {
      throw new Refusal(
        "unknown_token",
        "COPPICE_AGENT_TOKEN is not that of a live worker. Unset it, or end your turn.",
      );
    }
    grant.used.resolve();
    return grant;
  }
}
