import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { z } from "zod";
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import { type ConfigLookup, expandHome } from "../../config/lookup.ts";
import type { Access } from "../../permissions/access.ts";
import type { CallContext, Output } from "../calls/tool.ts";
import type { Commit, Returned, Store } from "../store/store.ts";
import type { Tables } from "../store/tables.ts";
import type { Services } from "../supervisor/services.ts";

/** A person, through a front that was started in `folder` with `env`. */
export interface User {
  kind: "user";
  folder: string;
  env: Env;
  /** `env` is not that of the person who is acting, so a tree that they speak to keeps its own. */
  remote?: true;
}

export interface AgentCaller {
  kind: "agent";
  id: string;
  /** The tool call that it is making. */
  call: CallContext;
}

/** What an operation can ask for by name. A feature adds its own services with `declare module`. */
export interface Offered extends Omit<Services, "store"> {}

export type Need = keyof Offered;

/** What every operation is given, and the services that it has said that it needs. */
export type Context<Who = User | AgentCaller, Needs extends Need = never> = Pick<Offered, Needs> & {
  caller: Who;
  /** Aborts when the caller gives up or goes away. */
  signal: AbortSignal;
  read: Tables;
  /** Commits a change. For an agent it refuses once the agent has been stopped. */
  transact<Value>(change: Commit<Value>): Promise<Value>;
  /** Resolves once all that can be read now is on disk. */
  durable(): Promise<void>;
};

interface Described<Input, Needs extends Need> {
  summary: string;
  input: z.ZodType<Input>;
  needs?: readonly Needs[];
}

/** A verb, declared once. The socket, the HTTP API and the model's tools are all derived from it. */
export interface Operation<Input = unknown, Answer = unknown, Who = User, Needs extends Need = Need>
  extends Described<Input, Needs> {
  /** It changes nothing. */
  query?: true;
  /** It proves its caller by other means, so a program that an agent started may call it. */
  openToPrograms?: true;
  run(context: Context<Who, NoInfer<Needs>>, input: Input): Returned<Answer> | Promise<Returned<Answer>>;
}

/** An operation that agents may call too. They can call no other. */
export interface ToolOperation<Input = unknown, Answer = unknown, Who = User | AgentCaller, Needs extends Need = Need>
  extends Operation<Input, Answer, Who, Needs> {
  tool: {
    name: string;
    /** Inputs that are for the user alone. */
    omit?: string[];
    /** It may run together with the other such calls of its step. */
    concurrent?: true;
    /** It has effects outside the store that must not be repeated after a crash. */
    unrepeatable?: true;
    /** It has effects outside the store, and repeating them does no harm. */
    idempotent?: true;
    access?(context: Context<AgentCaller, NoInfer<Needs>>, input: Input): Access[];
    tell(answer: Answer): Output;
  };
}

/** A feed of events, which begins with the state of things now. It is read only as fast as its client reads. */
export interface Stream<Input = unknown, Event = unknown, Needs extends Need = Need> extends Described<Input, Needs> {
  /** It has effects, so a program that an agent started may not call it. */
  acts?: true;
  stream(context: Context<User, NoInfer<Needs>>, input: Input): AsyncGenerator<Event, void>;
}

/** Keeps the type of what a client gives, which lacks the defaults that `Input` has. */
type Takes<Input, Given> = { input: z.ZodType<Input, Given> };

/** For the user alone. */
export function operation<Input, Given, Answer, Needs extends Need = never>(
  definition: Operation<Input, Answer, User, Needs> & Takes<Input, Given>,
) {
  return definition;
}

/** For the user and, as a tool whose description is the `summary`, for agents. */
export function sharedOperation<Input, Given, Answer, Needs extends Need = never>(
  definition: ToolOperation<Input, Answer, User | AgentCaller, Needs> & Takes<Input, Given>,
) {
  return definition;
}

/** For agents alone. */
export function agentOperation<Input, Answer, Needs extends Need = never>(
  definition: ToolOperation<Input, Answer, AgentCaller, Needs>,
) {
  return definition;
}

export function stream<Input, Given, Event, Needs extends Need = never>(
  definition: Stream<Input, Event, Needs> & Takes<Input, Given>,
) {
  return definition;
}

/** All that a daemon has to give. */
export type Provided = Offered & { store: Store };

export function contextFor<Who extends User | AgentCaller, Needs extends Need>(
  provided: Provided,
  { needs = [] }: { needs?: readonly Needs[] },
  caller: Who,
  signal: AbortSignal,
): Context<Who, Needs> {
  const { store } = provided;
  const needed = {} as Pick<Offered, Needs>;
  for (const name of needs) needed[name] = provided[name];
  return {
    ...needed,
    caller,
    signal,
    read: store.read,
    transact: (change) => (caller.kind === "agent" ? caller.call : store).transact(change),
    durable: () => store.durable(),
  };
}

/** Where the user's settings are looked up: in the folder given, else the client's. */
export function lookupOf({ environments, caller }: Context<User, "environments">, folder?: string): ConfigLookup {
  return environments.lookupAt(folderOf(caller, folder), caller.env);
}

export function folderOf(user: User, folder = "."): string {
  return realFolder(resolve(user.folder, expandHome(folder, user.env)));
}

export function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new Refusal("no_folder", `${path} is not a folder. Give one that exists.`);
}
