import { randomId } from "../../base/id.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Answer, Ask, Request } from "../store/requests.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { quote } from "./envelope.ts";
import { revise } from "./profiles.ts";
import { isActive, setState } from "./states.ts";

/** The answer that the user gave in advance, by how they started the tree. */
export function standingAnswer(tables: Tables, rootId: string, ask: Ask): Answer | undefined {
  const { auto, unattended } = tables.trees.get(rootId);
  if (auto && isApprovable(ask)) return { kind: "once" };
  return unattended ? unattendedAnswer(ask) : undefined;
}

/** Whether `--auto` may say yes to it. */
export function isApprovable(ask: Ask): boolean {
  return ask.kind === "permission" && !ask.personOnly;
}

export function unattendedAnswer(ask: Ask): Answer {
  const remedy = isApprovable(ask) ? "--auto or a permission rule" : "a permission rule";
  const advice =
    ask.kind === "question"
      ? "Decide for yourself, and say what you assumed."
      : `The user can allow it with ${remedy}.`;
  return { kind: "no", reason: `Nobody can be asked, because this run has no terminal. ${advice}` };
}

/** What a person has already said to this very ask, before a restart. */
export function givenAnswer(tables: Tables, agentId: string, callId: string, ask: Ask): Answer | undefined {
  const isSame = (request: Request) => request.callId === callId && Bun.deepEquals(request.ask, ask);
  return tables.requests.of(agentId).find(isSame)?.answer ?? undefined;
}

/** Queues a request. The same ask from the same call finds the request, and any answer, from before a restart. */
export function openRequest(tx: Tx, agent: Agent, callId: string, ask: Ask): string {
  const earlier = tx.requests.of(agent.id).filter((request) => request.callId === callId);
  const same = earlier.find((request) => Bun.deepEquals(request.ask, ask));
  const id = same?.id ?? randomId();
  if (!same) {
    // What was approved is not what would now be done, for instance because the file has changed since.
    if (earlier.some((request) => request.ask.kind === ask.kind)) tx.requests.removeFor(agent.id, callId);
    tx.requests.add({ id, agentId: agent.id, rootId: agent.rootId, callId, ask, answer: null, createdAt: tx.now() });
  }
  reflectRequests(tx, agent.id);
  return id;
}

/** Takes back the requests of a call that no longer wants an answer. */
export function withdrawRequest(tx: Tx, agentId: string, callId: string): void {
  tx.requests.removeFor(agentId, callId);
  reflectRequests(tx, agentId);
}

function reflectRequests(tx: Tx, id: string): void {
  if (!isActive(tx.agents.get(id).state)) return;
  const asking = tx.requests.of(id).some((request) => request.answer === null);
  setState(tx, id, asking ? "needs_input" : "running", { launches: 0 });
}

/** Only a person may call this. Returns the requests that it answered: "always" also answers those like it. */
export function answerRequest(tx: Tx, id: string, answer: Answer): Request[] {
  const request = tx.requests.find(id);
  if (!request || request.answer) {
    throw new Refusal(
      "unknown_request",
      `No request ${quote(id)} is waiting: it was answered or withdrawn. \`coppice answer\` lists those that are.`,
    );
  }
  const { ask } = request;
  if (answer.kind !== "no" && (answer.kind === "text") !== (ask.kind === "question")) {
    throw new Refusal(
      "wrong_answer",
      ask.kind === "question"
        ? "This is a question. Answer it in words, or with no."
        : "This asks for permission. Answer once, always or no.",
    );
  }
  const answered = [request];
  if (answer.kind === "always" && ask.kind === "permission" && ask.grants.length > 0) {
    const isGranted = (grant: unknown) => ask.grants.some((each) => Bun.deepEquals(each, grant));
    revise(tx, request.rootId, ({ authority, ...profile }) => {
      const granted = [...authority.granted.filter((grant) => !isGranted(grant)), ...ask.grants];
      return { ...profile, authority: { ...authority, granted } };
    });
    for (const other of tx.requests.unanswered()) {
      const alike = other.ask.kind === "permission" && other.ask.grants.length > 0 && other.ask.grants.every(isGranted);
      if (alike && other.rootId === request.rootId && other.id !== id) answered.push(other);
    }
  }
  for (const each of answered) record(tx, each, answer);
  return answered;
}

/** Gives waiting requests the standing answer, for when the user has just changed it. */
export function applyStandingAnswers(tx: Tx, rootId: string): void {
  for (const request of tx.requests.unanswered()) {
    const answer = request.rootId === rootId && standingAnswer(tx, rootId, request.ask);
    if (answer) record(tx, request, answer);
  }
}

function record(tx: Tx, request: Request, answer: Answer): void {
  tx.requests.markAnswered(request, answer);
  tx.trees.update(request.rootId, { aliveAt: tx.now() });
  reflectRequests(tx, request.agentId);
}
