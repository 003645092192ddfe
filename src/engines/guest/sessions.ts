// Finding the tree of an outside conversation, and keeping it true to what the harness says.

import { z } from "zod";
import { EFFORTS } from "../../base/message.ts";
import type { Rule } from "../../base/profile.ts";
import { hasCode } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { GENERAL } from "../../config/built-in-types.ts";
import { loadSettings, type Settings } from "../../config/settings.ts";
import type { MakeContext } from "../../core/agents/prepare.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../../core/agents/prepare.ts";
import * as field from "../../core/operations/fields.ts";
import { lookupOf, operation, type User } from "../../core/operations/operation.ts";
import type { SpeakContext } from "../../core/operations/turn.ts";
import { speakTo } from "../../core/operations/turn.ts";
import type { Commit } from "../../core/store/store.ts";
import type { Tx } from "../../core/store/tables.ts";
import { logLine } from "../../core/tree/log.ts";
import { unlatch } from "../../core/tree/mail.ts";
import { revise, withPolicy } from "../../core/tree/profiles.ts";
import { refresh } from "../../core/tree/states.ts";
import { TITLE_CHARS_MAX } from "../../core/tree/titles.ts";
import { defaultModel } from "../../models/resolve.ts";
import { GUEST } from "./definition.ts";
import { harnessRules } from "./harness-rules.ts";
import { conversation, hold } from "./ownership.ts";
import { withHarnessRules } from "./rules.ts";
import type { Guest } from "./tables.ts";
import { guestsIn } from "./tables.ts";

const RULES_MAX = 20_000;
const NEW_GUEST = { hostModel: null, hostCommand: null, acknowledgedSeq: 0, mailSeq: 0, wakingSeq: 0 };

/** What a harness says of its conversation with each call. */
export const harnessSession = conversation.extend({
  client: field.word,
  title: z.string().optional(),
  turn: field.word.optional().describe("A new value means that the user has spoken"),
  rules: z.array(z.unknown()).max(RULES_MAX).optional().describe("OpenCode's resolved permission rules"),
  hostModel: field.word.optional(),
  hostEffort: z.string().optional().describe("The variant of that model; empty if it has none"),
  systemPrompt: z.string().optional().describe("The system prompt of the conversation's agent; empty if it has none"),
  hostCommand: field.path.optional(),
  ...field.approvalMode,
});

type HarnessSession = z.infer<typeof harnessSession>;

/** Empty if there is none. OpenCode's keys are in its environment too, so there only a chosen model counts. */
async function modelForChildren({ host }: HarnessSession, settings: Settings): Promise<string> {
  if (settings.model || host === "opencode") return settings.model ?? "";
  try {
    return await defaultModel(settings);
  } catch (error) {
    if (hasCode(error, "no_model")) return "";
    throw error;
  }
}

/** Makes the conversation's tree if it has none, and brings it up to date. The commit gives the root's id. */
export async function syncSession(context: MakeContext<User>, given: HarnessSession): Promise<Commit<string>> {
  const { host, client, conversation, pid, auto, unattended } = given;
  const lookup = lookupOf(context);
  const settings = loadSettings(lookup);
  const model = await modelForChildren(given, settings);
  const rules = given.rules && harnessRules(given.rules, lookup.env);
  const type = { ...GENERAL, name: "guest" };
  const make = await prepareAgent(context, lookup, {
    type,
    engine: GUEST.name,
    title: client,
    model,
    auto,
    unattended,
  });
  const addGuest = (tx: Tx): Guest => {
    const rootId = make(tx).agent.id;
    applyRules(tx, rootId, settings, []);
    const text = `This conversation is in ${client}. Only its calls to Coppice and its mail are shown here.`;
    logLine(tx, rootId, text);
    const guest = { ...NEW_GUEST, rootId, host, client, conversation, pid, turn: given.turn ?? null };
    guestsIn(tx).add(guest);
    return guest;
  };
  return (tx) => {
    const guest = guestsIn(tx).find(given) ?? addGuest(tx);
    const { rootId } = guest;
    const { turn = guest.turn, hostModel = guest.hostModel, hostCommand = guest.hostCommand } = given;
    hold(tx, guest, pid);
    guestsIn(tx).update(rootId, { turn, hostModel, hostCommand });
    tx.agents.update(rootId, { model, ...(given.title && { title: oneLine(given.title, TITLE_CHARS_MAX) }) });
    if (given.hostEffort !== undefined) {
      // Only workers that run on the harness have the conversation's model, and so its effort.
      const own = model === "" ? EFFORTS.find((effort) => effort === given.hostEffort) : undefined;
      tx.agents.update(rootId, { effort: own ?? settings.effort ?? null });
    }
    if (turn !== guest.turn) beginGuestTurn(context, tx, rootId, given);
    applyRules(tx, rootId, settings, rules);
    if (given.systemPrompt !== undefined) setPrompt(tx, rootId, given.systemPrompt);
    return rootId;
  };
}

function setPrompt(tx: Tx, rootId: string, prompt: string): void {
  const profile = tx.profiles.get(tx.agents.get(rootId).profile);
  if (profile.prompt !== prompt) tx.agents.update(rootId, { profile: tx.profiles.put({ ...profile, prompt }) });
}

function applyRules(tx: Tx, rootId: string, settings: Settings, rules: Rule[] | undefined): void {
  revise(tx, rootId, (profile) => withPolicy(rules ? withHarnessRules(profile, rules) : profile, settings));
}

/** As a message does for any root, the user's next words lift a stop or a close from the guest alone. */
export function beginGuestTurn(
  context: SpeakContext,
  tx: Tx,
  rootId: string,
  approvalMode: Pick<HarnessSession, "auto" | "unattended">,
): void {
  speakTo(context, tx, rootId, approvalMode);
  unlatch(tx, tx.agents.get(rootId));
  refresh(tx, rootId);
}

export const guestVisit = operation({
  summary: "Tell the tree of an outside conversation, if it has one, of a new turn, model or rules. Gives its root.",
  input: harnessSession,
  needs: TO_MAKE_AGENTS,
  run: (context, given): Promise<Commit<string | null>> | null =>
    guestsIn(context.read).find(given) ? syncSession(context, given) : null,
});
