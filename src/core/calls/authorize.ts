import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Access } from "../../permissions/access.ts";
import { judge } from "../../permissions/judge.ts";
import { hideSecretsInPreview } from "../../permissions/secret-values.ts";
import type { Ask } from "../store/requests.ts";
import type { Review } from "./interceptor.ts";
import type { CallContext } from "./tool.ts";

/** Judges a call, and asks a person where a rule or the review says to. Returns if it may go ahead; otherwise refuses. */
export async function authorize(
  tool: string,
  accesses: Access[],
  context: CallContext,
  preview: () => Promise<string> | string,
  review: Review = {},
): Promise<void> {
  const { askBecause } = review;
  if (accesses.length === 0 && !askBecause) return;
  const judgement = await judge(accesses, context);
  if (judgement.action === "deny") throw new Refusal("denied", judgement.reason);
  const asked = judgement.action === "ask" ? judgement : undefined;
  const { grants = [], personOnly = false, isByRule = false } = asked ?? {};
  const isApproved = review.isApproved && !personOnly && !isByRule;
  if (!askBecause && (!asked || isApproved)) return;

  const reason = [askBecause && oneLine(askBecause, 500), asked?.reason].filter(Boolean).join("; ");
  const shown = await preview();
  const isEdit = accesses.some(({ kind }) => kind === "edit") && !accesses.some(({ kind }) => kind === "command");
  // No grant would keep the review from asking again, so "always" has nothing to store.
  const ask: Ask = {
    kind: "permission",
    tool,
    reason,
    detail: isEdit ? await hideSecretsInPreview(shown, context) : shown,
    grants: askBecause ? [] : grants,
    personOnly,
  };
  const offered = await review.answer?.();
  const answer = offered && (offered.kind === "no" || !personOnly) ? offered : await context.ask(ask);
  if (answer.kind === "no") {
    // Lists of denials join the two lines, so the first must end as a sentence.
    const sentence = /[.?!]$/.test(reason) ? reason : `${reason}.`;
    const why = answer.reason ?? "The user said no. Do not try it another way.";
    // A judgement's reason begins with a verb, and a review's does not.
    throw new Refusal("denied", `Not allowed${askBecause ? ":" : " to"} ${sentence}\n${why}`);
  }
  // The wait may have been long, and the user may have turned on plan mode or added a rule meanwhile.
  const now = await judge(accesses, context);
  if (now.action === "deny") throw new Refusal("denied", now.reason);
  // Or a path may lead elsewhere by now, and the yes was not for that.
  const isCovered = (grant: unknown) => grants.some((each) => Bun.deepEquals(each, grant));
  if (now.action === "ask" && !now.grants.every(isCovered)) await authorize(tool, accesses, context, preview, review);
}
