// The client's types, derived from the operations. Only types cross this line, so a client loads none of the daemon.

import type { Commit } from "../core/store/store.ts";
import type { Daemon } from "../daemon/daemon.ts";

export type { Image, Usage } from "../base/message.ts";
export type { TranscriptEvent, TreeEvent } from "../core/operations/streams.ts";
export type { AgentView, EntryView, RequestView, UnreadView } from "../core/operations/views.ts";
export type { State } from "../core/store/agents.ts";
export type { Mail, Sender } from "../core/store/mail.ts";
export type { Facts, Outcome, Report, Verdict } from "../core/store/outcome.ts";
export type { Answer, Ask } from "../core/store/requests.ts";

type Api = ReturnType<Daemon["api"]>;

export type CallName = { [Name in keyof Api]: Api[Name] extends { run: unknown } ? Name : never }[keyof Api];
export type StreamName = Exclude<keyof Api, CallName>;

type Committed<Returned> = Returned extends Commit<infer Value> ? Value : Returned;

export type InputOf<Name extends keyof Api> = Api[Name]["input"]["_input"];
export type AnswerOf<Name extends CallName> = Committed<Awaited<ReturnType<Api[Name]["run"]>>>;
export type EventOf<Name extends StreamName> =
  ReturnType<Api[Name]["stream"]> extends AsyncGenerator<infer Event, void> ? Event : never;

/** What fronts need of the daemon, over the socket or over HTTP. Both throw a `Refusal`. */
export interface Calls {
  call<Name extends CallName>(name: Name, input: InputOf<Name>, signal?: AbortSignal): Promise<AnswerOf<Name>>;
  stream<Name extends StreamName>(name: Name, input: InputOf<Name>, signal?: AbortSignal): AsyncIterable<EventOf<Name>>;
}
