// What a server has told us, in one shape for both generations of OpenCode. Times are the server's, in epoch ms.

export type Outcome = "completed" | "failed" | "cancelled";

/**
 * A conversation's last turn. One that is `open` was never closed in the record. One that is `unclear` stops at a
 * point where a turn may either end or go on. `at` is no later than its end and no earlier than its start.
 */
export interface TurnEvidence {
  state: Outcome | "open" | "unclear";
  at: number;
  /** Why it failed. Absent until the transcript has been read. */
  error?: string;
}

export interface Session {
  id: string;
  /** As recorded: it may name a conversation that is gone, or close a cycle. */
  parent?: string;
  title: string;
  type: string;
  directory: string;
  createdAt: number;
  updatedAt: number;
  /** When its last turn began, where the server lists that. */
  startedAt?: number;
  usd: number | null;
  /** Set where the server lists how the last turn ended, which saves reading the transcript. */
  ended?: TurnEvidence;
}

/** Something that a parent's transcript says about a child. */
export interface Mention {
  source: "notice" | "call";
  /** OpenCode 2 does not record which child a call started until the call returns. */
  child?: string;
  state: Outcome | "blocking" | "background" | "interrupted";
  at: number;
}

/** What the last `MESSAGES_MAX` messages of a conversation show. */
export interface Transcript {
  turn?: TurnEvidence;
  mentions: Mention[];
}

/** Why a busy conversation is not getting on. */
export interface Wait {
  kind: "permission" | "question" | "retry";
  /** What it asks, or the error after which it will try again. */
  subject: string;
  /** When the next try is due. */
  until?: number;
}

export interface Evidence {
  /** When it was gathered, by our own clock. */
  readAt: number;
  /** Newest first. */
  sessions: ReadonlyMap<string, Session>;
  /** Has no entry for a conversation that the server was not asked about. */
  busy: ReadonlyMap<string, boolean>;
  /** Has no entry for a transcript that was not probed. */
  transcripts: ReadonlyMap<string, Transcript | "unreadable">;
  waits: ReadonlyMap<string, Wait>;
  /** The conversations that may have children which are not listed. */
  incomplete: ReadonlySet<string>;
  offersBackground: boolean;
}

export const MESSAGES_MAX = 50;

export function isOutcome(state: string | undefined): state is Outcome {
  return state === "completed" || state === "failed" || state === "cancelled";
}
