import { z } from "zod";
import { hasCode } from "../base/refusal.ts";
import type { Page } from "./conversation.ts";
import type { Outcome, Session, Transcript, Wait } from "./evidence.ts";

/** One generation's API. */
export interface Server {
  /** The newest conversations. Null stands for an entry that is not understood. */
  list(limit: number, directory?: string): Promise<(Session | null)[]>;
  session(id: string): Promise<Session>;
  /** At most `CHILDREN_MAX`. */
  children(id: string): Promise<(Session | null)[]>;
  /** The ids that are busy, among those of `directory` if `isBusyByFolder`. */
  busy(directory?: string): Promise<string[]>;
  isBusyByFolder: boolean;
  transcript(session: Session): Promise<Transcript>;
  /** What these busy conversations of `directory` wait for, by id. */
  waits(directory: string, busy: Session[]): Promise<Map<string, Wait>>;
  /** The last `MESSAGES_MAX` messages, or those before a cursor. */
  page(session: Session, before?: string): Promise<Page>;
  /** The folder's `subagent_depth`, if it is set. */
  depth(directory: string): Promise<number | undefined>;
  offersBackground(): Promise<boolean>;
  stop(child: Session): Promise<void>;
  /** Moves every foreground call of `parent` to the background. */
  background(parent: Session): Promise<void>;
}

/** Ids go into request paths, so they hold no dot, slash or escape. */
export const Id = z.string().regex(/^[\w-]{1,200}$/);

/** Epoch ms, within what a `Date` can hold. */
export const Time = z.number().min(0).max(8.64e15);

/** A list in which an entry of another shape, such as a kind of message that we do not read, becomes null. */
export function listOf<T>(entry: z.ZodType<T>, entriesMax: number): z.ZodType<(T | null)[]> {
  return z
    .array(z.unknown())
    .max(entriesMax)
    .transform((entries) => entries.map((each) => entry.safeParse(each).data ?? null));
}

/** A field that tools and plugins may give any shape. Another shape is taken as its absence. */
export function optional<T>(shape: z.ZodType<T>) {
  return shape.optional().catch(undefined);
}

export const PARTS_MAX = 10_000;
export const CHILDREN_MAX = 2000;

/** What the error of a foreground call says about the child. Others, such as the parent's own abort, say nothing. */
export function outcomeOfError(message: string): Outcome | undefined {
  if (/^(Task|Subagent) cancelled/.test(message)) return "cancelled";
  return message.startsWith("Subagent failed") ? "failed" : undefined;
}

/** For `catch`, where the caller can go on without one answer, but not without the server. */
export function ignoreBadAnswer(error: unknown): undefined {
  if (!hasCode(error, "opencode_bad_answer")) throw error;
}
