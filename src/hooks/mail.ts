// The hooks on an agent's start and on the user's prompts. What they decide is committed together with the reading of
// the mail, so no crash can let a prompt past them.

import type { Agent } from "../core/store/agents.ts";
import type { Unread } from "../core/store/mail.ts";
import type { Tables, Tx } from "../core/store/tables.ts";
import type { Run } from "../core/supervisor/engine.ts";
import { notify } from "../core/tree/mail.ts";
import { endRun, wouldSettle } from "../core/tree/runs.ts";
import { type Answered, gathered, type HookRunner, type Invocation } from "./runner.ts";
import { claudeTypeName } from "./tool-uses.ts";

const UNSCREENED = Symbol("unscreened");

export async function screenMail<Value>(
  runner: HookRunner,
  run: Run,
  read: (tx: Tx, agent: Agent) => Value,
): Promise<Value | undefined> {
  const ask = (invocations: Invocation[]) => runner.run(invocations, run.callContext("hook"));
  const isOpening = !hasBegun(run.read, run.agent());
  const isNew = isOpening && !run.read.transcripts.lastReply(run.agentId);
  const onStart = isOpening ? await ask(startInvocations(runner, run.read, isNew)) : [];
  const onPrompts = new Map<number, Answered[]>();
  while (true) {
    for (const { id, text } of promptsOf(run.read.mailbox.of(run.agentId))) {
      if (!onPrompts.has(id)) onPrompts.set(id, await ask(runner.invocations("UserPromptSubmit", { prompt: text })));
    }
    const value = await run.transact((tx, agent) => {
      const prompts = promptsOf(tx.mailbox.of(agent.id));
      if (prompts.some(({ id }) => !onPrompts.has(id))) return UNSCREENED;
      // The start of a tree has said this already.
      if (prompts.length > 0 && !isNew) for (const text of runner.hooks.notices) runner.warn(tx, text);
      addContext(tx, agent, onStart);
      const refusals = prompts.flatMap(({ id }) => admitPrompt(tx, agent, id, onPrompts.get(id) ?? []) ?? []);
      // A root's title is the start of its first prompt, and its children are told it.
      if (isNew && runner.isRoot && refusals.length > 0) tx.agents.update(agent.id, { title: "Blocked by a hook" });
      const hasNoWork = refusals.length > 0 && isOpening && !tx.mailbox.wakes(agent.id);
      if (hasNoWork && wouldSettle(tx, agent.id)) {
        return void endRun(tx, agent, { status: "failed", text: "", cause: refusals.join("\n") });
      }
      for (const text of refusals) runner.warn(tx, text);
      return hasNoWork ? void endRun(tx, agent, { status: "completed", text: "" }) : read(tx, agent);
    });
    if (value !== UNSCREENED) return value;
  }
}

/** Whether its present run has read or said anything. */
function hasBegun({ transcripts }: Tables, { id, endedSeq }: Agent): boolean {
  const reply = transcripts.lastReply(id);
  if (reply && reply.seq > endedSeq) return true;
  return transcripts.after(id, endedSeq).some(({ body }) => body.kind === "mail");
}

function startInvocations(runner: HookRunner, tables: Tables, isNew: boolean): Invocation[] {
  const { id, type } = runner.agent;
  if (!runner.isRoot) return isNew ? runner.invocations("SubagentStart", {}, [type, claudeTypeName(type)]) : [];
  // Without a terminal, each time that the user speaks is a session of its own.
  const resumes = tables.trees.get(id).unattended && promptsOf(tables.mailbox.of(id)).length > 0;
  const source = isNew ? "startup" : "resume";
  return isNew || resumes ? runner.invocations("SessionStart", { source }, [source]) : [];
}

function promptsOf(unread: Unread[]): { id: number; text: string }[] {
  return unread.flatMap(({ id, mail }) => (mail.kind === "user" ? { id, text: mail.text } : []));
}

/** Returns why, if the prompt is blocked. It is then taken out of the mailbox, and no model sees it. */
function admitPrompt(tx: Tx, agent: Agent, id: number, answers: Answered[]): string | undefined {
  const reason = gathered(answers, "halt") ?? gathered(answers, "block");
  if (reason) tx.mailbox.remove(agent.id, id);
  else addContext(tx, agent, answers);
  return reason && `A hook blocked your message: ${reason}`;
}

function addContext(tx: Tx, agent: Agent, answers: Answered[]): void {
  const context = gathered(answers, "context");
  if (context) notify(tx, agent.id, `A hook of the user's adds: ${context}`);
}
