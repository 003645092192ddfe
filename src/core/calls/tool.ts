import type { z } from "zod";
import type { Env } from "../../base/env.ts";
import type { Output } from "../../base/message.ts";
import type { Authority } from "../../base/profile.ts";
import type { ServiceWatcher } from "../../host/commands.ts";
import type { Host } from "../../host/host.ts";
import type { Access, Scope } from "../../permissions/access.ts";
import type { Answer, Ask } from "../store/requests.ts";
import type { Commit, Returned } from "../store/store.ts";
import type { CallInterceptor } from "./interceptor.ts";

export type { Output };

/** What a service reports while it runs. */
export interface ServiceObserver extends ServiceWatcher {
  onOutput(chunk: Uint8Array): void;
}

/** A command that outlives its call. */
export interface Background {
  /** A job's end is owed to its agent, as mail. A service is not, and outlasts its agent's runs. */
  kind: "job" | "service";
  command: string;
  unsandboxed?: boolean;
  /** Runs the command until it ends or `signal` aborts. Resolves, once its processes are gone, with what to tell. */
  run(signal: AbortSignal, observer: ServiceObserver): Promise<Pick<Output, "text" | "exitCode">>;
}

export interface ToolContext {
  agentId: string;
  host: Host;
  scope: Scope;
  authority: Authority;
  /** The tree's environment, without provider keys. */
  env: Env;
  /** The same with them, only so that they can be recognized in an output. */
  envWithKeys: Env;
  /** Aborts on stop, interrupt and shutdown. */
  signal: AbortSignal;
  /** Tells watchers that a command of the call waits for its turn, or no longer does. */
  onQueued?(isQueued: boolean): void;
  /** Whether an earlier step that the model still sees has a call with this text in its input. */
  wasNamed?(text: string): boolean;
  /** Records the command, then runs it. Resolves with its id, which `agent_stop` takes. */
  background(command: Background): Promise<string>;
}

/** A thrown `Refusal` becomes an error result that the model can act on. */
export interface Tool<Input = unknown, Context = ToolContext, Returned = Output> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** Safe to run again after a crash, because it changes nothing outside the store or is `idempotent`. */
  repeatable: boolean;
  /** It is repeatable, yet takes effect before it has a result. So a stop cannot say that it did not run. */
  idempotent?: true;
  /** A call that writes waits for the earlier calls of its step, and the later ones wait for it. */
  writes(input: Input): boolean;
  access(input: Input, context: Context): Promise<Access[]> | Access[];
  /** The exact command or diff, for a person who is asked. */
  preview?(input: Input, context: Context): Promise<string> | string;
  run(input: Input, context: Context): Promise<Returned> | Returned;
}

export function tool<Input>(definition: Tool<Input>): Tool<Input> {
  return definition;
}

export interface CallContext extends ToolContext {
  interceptor?: CallInterceptor<CallContext>;
  /** Waits for a person, unless the user has answered in advance. */
  ask(ask: Ask): Promise<Answer>;
  /** Commits a change. Throws, and changes nothing, once the agent has been stopped. */
  transact<Value>(change: Commit<Value>): Promise<Value>;
  /**
   * Held for as long as a call may change files, so that the turn can be undone. `seen` is for a program that may write
   * without asking first, and gives what it has been seen to do of late.
   */
  watchWrites(accesses: Access[], seen?: () => Access[]): Promise<AsyncDisposable | undefined>;
}

/** A tool that changes only the store returns a `Commit`, which is applied in one transaction with its result. */
export type AgentTool<Input = unknown> = Tool<Input, CallContext, Returned<Answered>>;

/** `answer` is the same news as data, for a caller that is a program. It is not stored. */
export type Answered = Output & { answer?: unknown };
