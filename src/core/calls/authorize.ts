import { Refusal } from "../../base/refusal.ts";
import type { Access } from "../../permissions/access.ts";
import { judge } from "../../permissions/judge.ts";
import type { CallContext } from "./tool.ts";

/** Judges a call, and asks a person where a rule says to. Returns if it may go ahead; otherwise refuses. */
export async function authorize(
  tool: string,
  accesses: Access[],
  context: CallContext,
  preview: () => Promise<string> | string,
): Promise<void> {
  if (accesses.length === 0) return;
  const judgement = await judge(accesses, context);
  if (judgement.action === "allow") return;
  if (judgement.action === "deny") throw new Refusal("denied", judgement.reason);
  const { reason, grants, personOnly } = judgement;
  const answer = await context.ask({ kind: "permission", tool, reason, detail: await preview(), grants, personOnly });
  if (answer.kind === "no") {
    throw new Refusal(
      "denied",
      `Not allowed. ${reason}\n${answer.reason ?? "The user said no. Do not try it another way."}`,
    );
  }
  // The wait may have been long, and the user may have turned on plan mode or added a rule meanwhile.
  const now = await judge(accesses, context);
  if (now.action === "deny") throw new Refusal("denied", now.reason);
  // Or a path may lead elsewhere by now, and the yes was not for that.
  const isCovered = (grant: unknown) => grants.some((each) => Bun.deepEquals(each, grant));
  if (now.action === "ask" && !now.grants.every(isCovered)) await authorize(tool, accesses, context, preview);
}
