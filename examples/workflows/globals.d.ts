// What a Coppice workflow can use. For an editor, keep this file beside your scripts.

// biome-ignore lint/suspicious/noExplicitAny: each script knows the shape of its own arguments and results
type Json = any;

interface WorkflowMeta {
  name: string;
  description?: string;
  /** Shown before any of their steps has started. */
  phases?: (string | { title: string })[];
}

interface StepOptions {
  /** Finds the step in the journal, and names it for `merge`. By default it is derived from the call. */
  key?: string | number;
  /** For people. Changing it does not run the step again. */
  label?: string;
  /** In place of the last `phase()`. Use it inside `parallel` and `pipeline`. */
  phase?: string;
}

interface AgentOptions extends StepOptions {
  /** A JSON Schema. The step's value is then a result that matches it. */
  schema?: object;
  /** One of `coppice types`. By default, `general`. */
  agentType?: string;
  model?: string;
  effort?: "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  /** `worktree` gives it a copy of the files, whose changes `merge` takes. Otherwise it edits the workflow's own. */
  isolation?: "worktree" | "none";
  /** An existing folder to work in. */
  directory?: string;
  /** The only files and folders that it may edit. */
  paths?: string[];
  /** A command that must pass on its finished work. */
  check?: string;
  /** Counted from its start, not from when it was queued. */
  timeoutMs?: number;
}

type Stage<Item> = (previous: Json, item: Item, index: number) => unknown;

/** Whatever was given with `--args`, to the `workflow` tool or to `workflow()`; otherwise undefined. */
declare const args: Json;

/** Runs one agent. Null if it failed, was stopped, timed out, or kept missing its schema or check. */
declare function agent(prompt: string, options: AgentOptions & { schema: object }): Promise<Json | null>;
declare function agent(prompt: string, options?: AgentOptions): Promise<string | null>;

/** Runs the functions together and waits for all. One that throws gives null. */
declare function parallel<Value>(tasks: (() => Value)[]): Promise<(Awaited<Value> | null)[]>;

/** Takes each item through the stages at its own pace. A stage that throws or gives null ends that item as null. */
declare function pipeline<Item>(items: Item[], ...stages: Stage<Item>[]): Promise<Json[]>;

/** Brings the changes of the finished step with this key into the workflow's files. A failure changes nothing. */
declare function merge(
  key: string | number,
): Promise<{ merged: true } | { merged: false; reason: string; conflicts: string[] }>;

/** Waits for a person's answer. Throws if they decline, or if there is nobody to ask. */
declare function checkpoint(question: string, options?: StepOptions & { options?: string[] }): Promise<string>;

/** Runs another script as part of this one, one level deep, and gives its value. */
declare function workflow(which: string | { scriptPath: string }, args?: unknown): Promise<Json>;

/** Groups the steps that are called from here on. */
declare function phase(title: string): void;

declare function log(...values: unknown[]): void;

/** In tokens, as of the last step that the script has heard from. With no budget, `total` is null. */
declare const budget: { total: number | null; spent(): number; remaining(): number };
