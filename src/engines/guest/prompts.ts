// Which of a tree's requests OpenCode puts in its own permission prompt, which its `run` answers by itself.
import { isAbsolute, join } from "node:path";
import { z } from "zod";
import type { Action, Rule } from "../../base/profile.ts";
import * as field from "../../core/operations/fields.ts";
import { stream } from "../../core/operations/operation.ts";
import type { Request } from "../../core/store/requests.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import { label } from "../../core/tree/envelope.ts";
import { answerRequest, isApprovable, unattendedAnswer } from "../../core/tree/requests.ts";
import { matches } from "../../permissions/rules.ts";
import { foreignTool } from "../shared/offer.ts";
import { conversation } from "./ownership.ts";
import { guestsIn } from "./tables.ts";

/** A request in OpenCode's terms. */
export interface HarnessPrompt {
  request: string;
  permission: string;
  patterns: string[];
  /** What OpenCode saves if the answer is "always". */
  always: string[];
}

function actionOf(rules: Rule[], tool: string, subject: string): Action {
  return rules.findLast((rule) => matches(rule.tool, tool) && matches(rule.pattern, subject))?.action ?? "ask";
}

/** Undefined if OpenCode's rules would answer in a person's place, or if only a person may answer. */
function promptOf(
  tables: Tables,
  { id, agentId, rootId, ask }: Request,
  alwaysAsks: boolean,
): HarnessPrompt | undefined {
  if (ask.kind !== "permission" || !isApprovable(ask)) return undefined;
  const [rules = []] = tables.profiles.get(tables.agents.get(rootId).profile).authority.bounds;
  const isOwn = agentId === rootId;

  // The only paths that the conversation's own calls name are folders, and only those outside it are absolute.
  const outside = ask.grants.filter(({ tool, pattern }) => ["read", "edit"].includes(tool) && isAbsolute(pattern));
  const patterns = [...new Set(outside.map(({ pattern }) => join(pattern, "*")))];
  const isAboutFolders = isOwn && outside.length > 0 && outside.length === ask.grants.length;
  if (isAboutFolders && patterns.every((pattern) => actionOf(rules, "external_directory", pattern) === "ask"))
    return { request: id, permission: "external_directory", patterns, always: patterns };

  // OpenCode shows little but the name of a permission that it does not know.
  const permission = `coppice: ${ask.reason}`;
  const asker = isOwn ? ask.tool : label(tables.agents.get(agentId));
  const action = actionOf(rules, foreignTool(permission), asker);
  const isAsked = action === "ask" || (action === "allow" && alwaysAsks);
  return isAsked ? { request: id, permission, patterns: [asker], always: [] } : undefined;
}

export const guestPrompts = stream({
  summary: "Give the requests that an OpenCode conversation should put in its own prompt, each time that they change.",
  input: conversation.extend({
    call: field.word
      .optional()
      .describe("Those of this call. Without it: its workers', until it is shown or they rest"),
    alwaysAsks: field.flag.describe("The harness asks even where its rules allow"),
    spokenAt: z.number().optional().describe("Unless a TUI has shown it since then, refuse what it cannot put"),
  }),
  needs: ["feed", "screens"],
  async *stream({ read, transact, durable, feed, screens, signal }, input): AsyncGenerator<HarnessPrompt[], void> {
    const { call, alwaysAsks = false, spokenAt } = input;
    using changes = feed.subscribe(signal);
    for (let sent = "[]"; ; await changes.next()) {
      const rootId = guestsIn(read).find(input)?.rootId;
      const isHeadless = spokenAt !== undefined && !screens.hasShown(input.conversation, spokenAt);
      if (!call && (!isHeadless || !rootId || !read.agents.anyUnfinished(rootId))) return;
      const isWanted = (request: Request) =>
        request.rootId === rootId && (call ? request.callId === call : request.agentId !== rootId);
      const waiting = read.requests.unanswered().filter(isWanted);
      const prompts = waiting.flatMap((request) => promptOf(read, request, alwaysAsks) ?? []);
      const unasked = waiting.filter(({ id }) => !prompts.some(({ request }) => request === id));
      if (isHeadless && unasked.length > 0) await transact((tx) => refuse(tx, unasked));
      if (JSON.stringify(prompts) === sent) continue;
      sent = JSON.stringify(prompts);
      await durable();
      yield prompts;
    }
  },
});

function refuse(tx: Tx, requests: Request[]): void {
  for (const { id, ask } of requests)
    if (tx.requests.find(id)?.answer === null) answerRequest(tx, id, unattendedAnswer(ask));
}
