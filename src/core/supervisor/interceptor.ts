// How a feature gets a say at the turning points of an agent's life.

import type { CallInterceptor } from "../calls/interceptor.ts";
import type { CallContext } from "../calls/tool.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import type { RunEnding } from "../tree/runs.ts";

export type CompactionTrigger = "manual" | "auto";

/** It belongs to one agent. Any of these may be called again after a crash. */
export interface Interceptor<Run> extends CallInterceptor<CallContext> {
  /** Commits `read` once it has seen all the mail that waits. Undefined if it has ended the run instead. */
  screenMail<Value>(run: Run, read: (tx: Tx, agent: Agent) => Value): Promise<Value | undefined>;
  /** The run is about to give an outcome. Mail that wakes the agent sends it back to work. */
  beforeOutcome(run: Run, ending: RunEnding): Promise<void>;
  /** False forbids it. */
  beforeCompaction(run: Run, trigger: CompactionTrigger): Promise<boolean>;
  /** Returns what the model is to be told along with the summary. */
  afterCompaction(run: Run, trigger: CompactionTrigger, summary: string): Promise<string[]>;
  /** The agent is closed, and still has its workspace. */
  afterClose(signal: AbortSignal): Promise<void>;
}
