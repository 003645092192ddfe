import { summarizeCall } from "../../base/calls.ts";
import { callsOf, type Reply, textOf, type Usage } from "../../base/message.ts";
import type { Tx } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import type { Engine, Run } from "../../core/supervisor/engine.ts";
import { spend } from "../../core/tree/budget.ts";
import { recordReply } from "../../core/tree/calls.ts";
import { deliver, notify } from "../../core/tree/mail.ts";
import { beginStep, type RunEnding, wouldSettle } from "../../core/tree/runs.ts";
import { performCalls } from "./calls.ts";
import { Conversation, type NativeDeps } from "./conversation.ts";
import { NON_ANSWERS, NON_ANSWERS_MAX, nonAnswerIn, nonAnswers } from "./non-answers.ts";
import { RefusedTools } from "./refused-tools.ts";
import { CHANGE_APPROACH, REPEATS_FAILED, REPEATS_WARNED, Repeats } from "./repeats.ts";
import { TouchedInstructions } from "./touched-instructions.ts";

export function nativeEngine(given: Omit<NativeDeps, "refused">): Engine {
  const deps = { ...given, refused: new RefusedTools() };
  return { run: (run) => converse(run, deps), close: () => deps.mcp.close() };
}

/** The agent loop. Each turn of it starts from what is stored, so a run after a crash is no special case. */
async function converse(run: Run, deps: NativeDeps): Promise<RunEnding> {
  const rollbacks = run.read.rollbacks();
  const conversation = await Conversation.open(run, deps);
  const repeats = new Repeats();
  const touched = new TouchedInstructions(run);
  while (true) {
    const reply = conversation.window.lastReply();
    let advice: string | undefined;
    if (reply && reply.seq > run.agent().endedSeq) {
      const calls = callsOf(reply.body);
      const results = await performCalls(run, calls, (name) => conversation.findTool(name));
      conversation.window.add(results);
      const ending = endingOf(run, reply.body, conversation);
      if (ending) return ending;
      const nonAnswer = nonAnswerIn(reply.body, conversation.offers);
      if (nonAnswer) advice = NON_ANSWERS[nonAnswer].advice;
      repeats.observe(
        calls,
        results.map(({ body }) => body),
      );
      if (repeats.count === REPEATS_WARNED) advice = CHANGE_APPROACH;
      if (repeats.count === REPEATS_FAILED) {
        return {
          status: "failed",
          cause: `It made the same failing call ${REPEATS_FAILED} times: ${calls.map((call) => summarizeCall(call))}.`,
        };
      }
    }

    const instructions = touched.mailFor(conversation.window);
    const mail = await run.takeMail((tx, agent) => {
      // What this run has read may have been ahead of the disk, and then rolled back.
      if (tx.rollbacks() !== rollbacks) return "stale";
      if (advice) notify(tx, agent.id, advice);
      for (const notice of instructions) deliver(tx, agent, notice, "quiet");
      return beginStep(tx, agent);
    });
    if (mail === "stale") return converse(run, deps);
    if (!mail) return { status: "failed" };
    await conversation.receive(mail);

    const completion = await conversation.complete();
    if (completion.kind !== "reply") {
      return { status: "failed", cause: "error" in completion ? completion.error : undefined, transient: true };
    }
    conversation.window.add([await keep(run, withCallsTranslated(completion.reply, conversation), completion.spent)]);
  }
}

function endingOf(run: Run, reply: Reply, { window, offers }: Conversation): RunEnding | undefined {
  const { report, endedSeq } = run.agent();
  if (report) return { status: "completed", text: textOf(reply), report };
  if (callsOf(reply).length > 0) return undefined;
  if (reply.truncated)
    return { status: "failed", cause: "Its answer was cut off at the model's output limit. Resume it for the rest." };
  const nonAnswer = nonAnswerIn(reply, offers);
  // Saying nothing is a fair way to wait for mail.
  const isWaiting = nonAnswer === "empty" && !wouldSettle(run.read, run.agentId);
  if (!nonAnswer || isWaiting) return { status: "completed", text: textOf(reply) };
  if (nonAnswers(window, endedSeq, offers) < NON_ANSWERS_MAX) return undefined;
  return { status: "failed", cause: NON_ANSWERS[nonAnswer].cause };
}

/** Stores a reply with its cost. If a stop gets there first the reply is dropped, and the cost still counts. */
function keep(run: Run, reply: Reply, spent: Usage): Promise<Entry<Reply>> {
  const store = (tx: Tx) => {
    // With the reply, so that a stop in the same commit does not store it again as a partial one.
    run.clearDraft();
    spend(tx, run.agentId, spent);
    return recordReply(tx, run.agentId, reply);
  };
  return run.transactAhead(store, () => run.spend(spent));
}

/** Models call tools as other programs taught them. */
function withCallsTranslated(reply: Reply, conversation: Conversation): Reply {
  return { ...reply, parts: reply.parts.map((part) => (part.kind === "call" ? conversation.inOurTerms(part) : part)) };
}
