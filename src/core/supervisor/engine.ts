import type { Usage } from "../../base/message.ts";
import type { Profile } from "../../base/profile.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import type { Settings } from "../../config/settings.ts";
import type { CallContext } from "../calls/tool.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { RunEnding } from "../tree/runs.ts";
import type { Interceptor } from "./interceptor.ts";
import type { Lease } from "./leases.ts";

/** What drives an agent. An engine keeps nothing that matters in memory: any run may be the one after a crash. */
export interface Engine {
  /** Works until the agent has nothing more to say. What it throws fails the run, unless `run.signal` has aborted. */
  run(run: Run): Promise<RunEnding>;
  /** The daemon is leaving. */
  close?(): Promise<void>;
}

/** One run of one agent, and an engine's only way to the rest of Coppice. */
export interface Run extends Lease {
  readonly read: Tables;
  /** Where the tree was started, with its client's whole environment. */
  readonly lookup: ConfigLookup;
  /** As they were when the run began. */
  readonly settings: Settings;
  /** The agent as it is now. */
  agent(): Agent;
  profile(): Profile;
  interceptor(): Interceptor<Run> | undefined;
  /** As `transact`, for a change that reads the mail. Undefined if the run has been ended instead. */
  takeMail<Value>(read: (tx: Tx, agent: Agent) => Value): Promise<Value | undefined>;
  /** Records a cost, also after the run has been taken away. */
  spend(usage: Usage): Promise<void>;
  /** Resolves with the first value that `probe` gives, trying it after each commit that touches this agent. */
  until<Value>(probe: () => Value | undefined): Promise<Value>;
  /** For one call. `callId` lets its request, and the answer, be found again after a restart. */
  callContext(callId: string): CallContext;
  /** Tells watchers what the agent is doing, or what it is `held` up by. Not stored. */
  show(activity: string | null, held?: "held"): void;
  /** Adds to the reply that watchers see being written. Not stored. */
  draft(kind: "text" | "reasoning", text: string): void;
  clearDraft(): void;
}
