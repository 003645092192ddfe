// What passes between the daemon and the thread that runs a script.
import type { Script, StepKind } from "../tables.ts";

/** What the thread needs of a script. */
export type Code = Pick<Script, "name" | "body" | "path">;

export interface ScriptCall {
  type: "call";
  id: number;
  kind: StepKind;
  /** Sets the keys of a nested workflow apart. Empty at the top. */
  scope: string;
  phase: string | null;
  /** As the script gave it, so not yet checked. */
  input: unknown;
}

/** A `warning` is an error that `parallel` or `pipeline` turned into null. */
export type Line = { type: "log" | "warning"; text: string };

/** The script's value as JSON, or why it has none. */
export type End = { type: "return" | "throw"; text: string };

export type ScriptEvent = ScriptCall | Line | End;

export interface Delivery {
  id: number;
  /** As JSON. If null, the call throws `cause`. */
  value: string | null;
  cause: string | null;
  tokens: number;
}

/** What a script did before it next had to wait. With `more`, the events go on in another page. */
export interface Page {
  events: ScriptEvent[];
  more: boolean;
}

export interface Start {
  code: Code;
  /** As JSON. */
  args: string | null;
  tokensMax: number | null;
}

/** The thread answers each message with what the method of that name returns. */
export interface Thread {
  start(start: Start): Promise<Page>;
  deliver(delivery: Delivery): Page;
  more(nothing: null): Page;
  /** How the value misses the schema; empty if it does not. */
  validate(check: { schema: Record<string, unknown>; value: unknown }): Promise<string[]>;
}
