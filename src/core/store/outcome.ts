import type { CommandRun } from "../../base/commands-run.ts";
import type { Usage } from "../../base/message.ts";
import type { ServiceSummary } from "./jobs.ts";

export const VERDICTS = ["PASS", "PASS WITH NOTES", "FAIL", "INCONCLUSIVE"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What an agent claims about its work. */
export interface Report {
  verdict: Verdict;
  summary: string;
  evidence: string;
  result?: unknown;
}

/** A call that a rule, a hook or a person did not allow. */
export interface Denial {
  agentId: string;
  /** In one line, such as `bash npm install`. */
  call: string;
  reason: string;
}

/** What an agent has done since its last outcome. */
export interface Tally {
  calls: number;
  commands: number;
  failedCommands: number;
  /** Oldest first. Absent if there are none. */
  lastCommands?: CommandRun[];
  /** The files that it changed, relative to its workspace. */
  files: string[];
  /** Its own and those of all below it, each once. Absent if there are none. */
  denied?: Denial[];
}

/** What Coppice saw for itself. */
export interface Facts extends Tally {
  /** Of the agent and all below it, over its whole life. */
  usage: Usage;
  /** Where the cost in `usage` is unknown, the part of it that is known. */
  pricedUsd?: number;
  busyMs: number;
  check?: { command: string; passed: boolean; output: string };
  /** Those that it leaves running. Absent if there are none. */
  services?: ServiceSummary[];
  /** Whole sentences: where the work is, what it started from, what was left out. */
  notes?: string[];
}

export interface Outcome {
  status: "completed" | "failed" | "stopped";
  /** The answer. After a failure or a stop, the last thing that it said. */
  text: string;
  /** Why it failed or stopped. */
  cause?: string;
  report?: Report;
  /** The report's verdict, unless a failed check overruled it. */
  verdict?: Verdict;
  facts: Facts;
}

export const NO_TALLY: Tally = { calls: 0, commands: 0, failedCommands: 0, files: [] };
