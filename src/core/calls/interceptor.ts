// How a feature gets a say before and after each call of an agent.

import type { Call, Output } from "../../base/message.ts";
import type { Answer, Ask } from "../store/requests.ts";
import type { Commit } from "../store/store.ts";

/** What is added to the rules' judgement of one call. It never lifts a deny, nor what only a person may approve. */
export interface Review {
  /** To run in place of the input that was given. */
  input?: unknown;
  /** Why a person must be asked, even if the rules allow the call. */
  askBecause?: string;
  /** It may go ahead where only a default, and no rule, would ask. */
  isApproved?: boolean;
  /** Answers in a person's place, or leaves it to them. */
  answer?(): Promise<Answer | undefined>;
}

export interface Reviewed {
  /** What is stored, and what the model sees. */
  output: Output;
  /** Applied once the result is stored, and with it where that is possible. */
  commit: Commit<void>;
}

/** Any of these may be called again after a crash. */
export interface CallInterceptor<Context> {
  /** Before the rules are asked. It may refuse. */
  beforeCall(call: Call, context: Context): Promise<Review>;
  /** Whether `afterCall` has anything to do for this call. */
  follows(call: Call, context: Context): boolean;
  /** After a call that was performed, whether it worked or not. */
  afterCall(call: Call, output: Output, context: Context): Promise<Reviewed>;
  /** A request has begun to wait for a person. */
  onRequest(ask: Ask): void;
}
