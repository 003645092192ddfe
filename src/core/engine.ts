import type { Usage } from "../base/message.ts";
import type { Profile } from "../base/profile.ts";
import type { ConfigLookup } from "../config/lookup.ts";
import type { Settings } from "../config/settings.ts";
import type { Output, Tool, ToolContext } from "./calls/tool.ts";
import type { Agent } from "./store/agents.ts";
import type { Answer, Ask } from "./store/requests.ts";
import type { Commit } from "./store/store.ts";
import type { Tables, Tx } from "./store/tables.ts";
import type { RunEnding } from "./tree/runs.ts";

/** What drives an agent. An engine keeps nothing that matters in memory: any run may be the one after a crash. */
export interface Engine {
  /** Works until the agent has nothing more to say. What it throws fails the run, unless `run.signal` has aborted. */
  run(run: Run): Promise<RunEnding>;
  /** Frees what the engine holds for an agent that has settled, stopped or closed. */
  release?(agent: Agent): Promise<void>;
  /** The daemon is leaving. */
  close?(): Promise<void>;
}

/** One run of one agent, and an engine's only way to the rest of Coppice. */
export interface Run {
  readonly agentId: string;
  /** Aborts when the run is stopped, interrupted or suspended. */
  readonly signal: AbortSignal;
  readonly read: Tables;
  /** Where the tree was started, with its client's whole environment. */
  readonly lookup: ConfigLookup;
  /** As they were when the run began. */
  readonly settings: Settings;
  /** The agent as it is now. */
  agent(): Agent;
  profile(): Profile;
  /** Commits a change. Throws, and changes nothing, once the run has been taken away. Waits out a full disk. */
  transact<Value>(change: (tx: Tx, agent: Agent) => Value): Promise<Value>;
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

export interface CallContext extends ToolContext {
  /** Waits for a person, unless the user has answered in advance. */
  ask(ask: Ask): Promise<Answer>;
  /** As `Run.transact`. */
  transact<Value>(change: Commit<Value>): Promise<Value>;
  /** Awaited before a call that may change files, so that the turn can be undone. */
  beforeWrite(): Promise<void>;
}

/** A tool that changes only the store returns a `Commit`, which is applied in one transaction with its result. */
export type AgentTool<Input = unknown> = Tool<Input, CallContext, Output | Commit<Output>>;
