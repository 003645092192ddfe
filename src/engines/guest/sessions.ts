// Finding the tree of an outside conversation, and keeping it true to what the host says.
import { z } from "zod";
import type { Rule } from "../../base/profile.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { GENERAL } from "../../config/built-in-types.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { loadSettings, type Settings } from "../../config/settings.ts";
import { inheritedFrom, profileOf } from "../../core/agents/profile.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, lookupOf, operation, type User } from "../../core/operations/operation.ts";
import { plantTree } from "../../core/operations/start.ts";
import { speakTo } from "../../core/operations/turn.ts";
import type { Commit } from "../../core/store/store.ts";
import type { Tx } from "../../core/store/tables.ts";
import { unlatch } from "../../core/tree/mail.ts";
import { revise, withPolicy } from "../../core/tree/profiles.ts";
import { refresh } from "../../core/tree/states.ts";
import { signal } from "../../host/local/processes/ending.ts";
import { defaultModel } from "../../models/resolve.ts";
import { hostRules } from "./host-rules.ts";
import { withHostRules } from "./rules.ts";
import { GUEST_PROGRAMS, type Guest } from "./tables.ts";

const RULES_MAX = 20_000;
const UNVISITED = { hostModel: null, hostCommand: null, acknowledgedSeq: 0, mailSeq: 0, wakingSeq: 0 };

export const conversation = z.strictObject({
  host: z.enum(GUEST_PROGRAMS),
  conversation: field.word.describe("The host's id for it"),
  pid: z.int().positive().describe("The process that speaks for it"),
});

export const visit = conversation.extend({
  client: field.word,
  title: z.string().optional(),
  turn: field.word.optional().describe("A new value means that the user has spoken"),
  rules: z.array(z.unknown()).max(RULES_MAX).optional().describe("OpenCode's resolved permission rules"),
  hostModel: field.word.optional(),
  hostCommand: field.path.optional(),
  ...field.manner,
});

type Visit = z.infer<typeof visit>;

export function guestProfile(settings: Settings) {
  return withHostRules(profileOf(GENERAL, inheritedFrom(settings)), []);
}

/** Empty if there is none. OpenCode's keys are in its environment too, so there only a chosen model counts. */
async function modelForChildren({ host }: Visit, lookup: ConfigLookup, settings: Settings): Promise<string> {
  if (settings.model || host === "opencode") return settings.model ?? "";
  try {
    return await defaultModel({ ...settings, env: lookup.env });
  } catch (error) {
    if (hasCode(error, "no_model")) return "";
    throw error;
  }
}

/** Plants the conversation's tree if it has none, and brings it up to date. The commit gives the root's id. */
export async function receive(context: Context<User>, given: Visit): Promise<Commit<string>> {
  const { host, client, conversation, pid, auto, unattended } = given;
  const lookup = lookupOf(context);
  const settings = loadSettings(lookup);
  const model = await modelForChildren(given, lookup, settings);
  const rules = given.rules && hostRules(given.rules, lookup.env);
  const plant = (tx: Tx): Guest => {
    const profile = guestProfile(settings);
    const seed = { title: client, type: "guest", engine: "guest", model, effort: settings.effort ?? null } as const;
    const { id: rootId } = plantTree(context, tx, { lookup, settings, auto, unattended }, { ...seed, profile });
    const text = `This conversation is in ${client}. Only its calls to Coppice and its mail are shown here.`;
    tx.transcripts.append(rootId, tx.now(), { kind: "log", text });
    const guest = { ...UNVISITED, rootId, host, client, conversation, pid, turn: given.turn ?? null };
    tx.guests.add(guest);
    return guest;
  };
  return (tx) => {
    const guest = tx.guests.find(given) ?? plant(tx);
    const { rootId } = guest;
    const { turn = guest.turn, hostModel = guest.hostModel, hostCommand = guest.hostCommand } = given;
    hold(tx, guest, pid);
    tx.guests.update(rootId, { turn, hostModel, hostCommand });
    tx.agents.update(rootId, { model, ...(given.title && { title: oneLine(given.title, 60) }) });
    if (turn !== guest.turn) beginGuestTurn(context, tx, rootId, given);
    applyRules(tx, rootId, settings, rules);
    return rootId;
  };
}

function applyRules(tx: Tx, rootId: string, settings: Settings, rules: Rule[] | undefined): void {
  revise(tx, rootId, (profile) => withPolicy(rules ? withHostRules(profile, rules) : profile, settings));
}

/** As a message does for any root, the user's next words lift a stop or a close from the guest alone. */
export function beginGuestTurn(
  context: Context,
  tx: Tx,
  rootId: string,
  manner: Pick<Visit, "auto" | "unattended">,
): void {
  speakTo(context, tx, rootId, manner);
  unlatch(tx, tx.agents.get(rootId));
  refresh(tx, rootId);
}

export function hold(tx: Tx, guest: Guest, pid: number): void {
  if (guest.pid === pid) return;
  // A crash can leave the request of a call that nobody waits for.
  if (!isHeldByAnother(guest, pid)) tx.requests.withdraw(guest.rootId);
  tx.guests.update(guest.rootId, { pid });
}

export function isHeldByAnother(guest: Guest, pid: number): boolean {
  return guest.pid !== pid && guest.conversation !== null && signal(guest.pid, 0);
}

export const guestVisit = operation({
  summary: "Tell the tree of an outside conversation, if it has one, of a new turn, model or rules. Gives its root.",
  input: visit,
  run: (context, given): Promise<Commit<string | null>> | null =>
    context.store.read.guests.find(given) ? receive(context, given) : null,
});

export const guestAdopt = operation({
  summary: "Give an outside conversation a tree that another in the same folder has left behind.",
  input: conversation.extend({ tree: field.address }),
  run:
    ({ caller }, { tree, ...given }) =>
    (tx: Tx) => {
      const guest = tx.guests.inFolder(given.host, caller.folder).find(({ rootId }) => rootId === tree.toLowerCase());
      if (!guest)
        throw new Refusal("unknown_tree", `No conversation in this folder has left a tree "${oneLine(tree)}".`);
      if (isHeldByAnother(guest, given.pid))
        throw new Refusal("tree_held", `${guest.client} (process ${guest.pid}) still has that tree. Quit it first.`);
      const own = tx.guests.find(given);
      if (own) tx.guests.update(own.rootId, { conversation: null });
      hold(tx, guest, given.pid);
      tx.guests.update(guest.rootId, { conversation: given.conversation });
      // So that watchers hear whose it is now.
      tx.agents.update(guest.rootId, { updatedAt: tx.now() });
      return guest.rootId;
    },
});
