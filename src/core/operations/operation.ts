import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { z } from "zod";
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import type { Access } from "../../permissions/access.ts";
import type { Output } from "../calls/tool.ts";
import type { Commit } from "../store/store.ts";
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
}

export interface Context<Who = User | AgentCaller> extends Services {
  caller: Who;
  /** Aborts when the caller gives up or goes away. */
  signal: AbortSignal;
  /** In a tool's call: commits only while the run that made it holds. `signal` aborts too late to fence a write. */
  transact?<Value>(change: Commit<Value>): Promise<Value>;
}

/** Work that changes only the store ends in a `Commit`, so that a tool's result can share its transaction. */
export type Returned<Answer> = Answer | Commit<Answer>;

interface Described<Input> {
  summary: string;
  input: z.ZodType<Input>;
}

/** A verb, declared once. The socket, the HTTP API and the model's tools are all derived from it. */
export interface Operation<Input = unknown, Answer = unknown, Who = User> extends Described<Input> {
  /** It changes nothing. */
  query?: true;
  /** It proves its caller by other means, so a program that an agent started may call it. */
  openToPrograms?: true;
  run(context: Context<Who>, input: Input): Returned<Answer> | Promise<Returned<Answer>>;
}

/** An operation that agents may call too. They can call no other. */
export interface ToolOperation<Input = unknown, Answer = unknown, Who = User | AgentCaller>
  extends Operation<Input, Answer, Who> {
  tool: {
    name: string;
    /** Inputs that are for the user alone. */
    omit?: string[];
    /** It may run together with the other such calls of its step. */
    concurrent?: true;
    /** It has effects outside the store that must not be repeated after a crash. */
    unrepeatable?: true;
    access?(context: Context<AgentCaller>, input: Input): Access[];
    tell(answer: Answer): Output;
  };
}

/** A feed of events, which begins with the state of things now. It is read only as fast as its client reads. */
export interface Stream<Input = unknown, Event = unknown> extends Described<Input> {
  stream(context: Context<User>, input: Input): AsyncGenerator<Event, void>;
}

/** Keeps the type of what a client gives, which lacks the defaults that `Input` has. */
type Takes<Input, Given> = { input: z.ZodType<Input, Given> };

/** For the user alone. */
export function operation<Input, Given, Answer>(definition: Operation<Input, Answer> & Takes<Input, Given>) {
  return definition;
}

/** For the user and, as a tool whose description is the `summary`, for agents. */
export function sharedOperation<Input, Given, Answer>(definition: ToolOperation<Input, Answer> & Takes<Input, Given>) {
  return definition;
}

/** For agents alone. */
export function agentOperation<Input, Answer>(definition: ToolOperation<Input, Answer, AgentCaller>) {
  return definition;
}

export function stream<Input, Given, Event>(definition: Stream<Input, Event> & Takes<Input, Given>) {
  return definition;
}

/** Runs an operation to the end. Its answer is given only once all that it rests on is on disk. */
export async function perform<Input, Answer, Who>(
  definition: Operation<Input, Answer, Who>,
  context: Context<Who>,
  input: Input,
): Promise<Answer> {
  const returned = await definition.run(context, input);
  if (typeof returned === "function") return context.store.transact(returned as Commit<Answer>);
  await context.store.durable();
  return returned;
}

/** Where the user's settings are looked up: in the folder given, else the client's. */
export function lookupOf({ environments, caller }: Context<User>, folder?: string): ConfigLookup {
  return environments.lookupAt(folderOf(caller, folder), caller.env);
}

export function folderOf(user: User, folder = "."): string {
  return realFolder(resolve(user.folder, folder));
}

export function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new Refusal("no_folder", `${path} is not a folder. Give one that exists.`);
}
