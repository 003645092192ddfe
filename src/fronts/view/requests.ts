import type { Answer, Ask, RequestView } from "../../client/api.ts";
import { nameOf } from "./labels.ts";

/** Who asks, from the root down. */
export function askerOf({ ancestry }: RequestView): string {
  return ancestry.map(nameOf).join(" › ");
}

/** What is asked, as raw lines. The numbers of a question's options are those that `parseAnswer` reads. */
export function linesOf(ask: Ask): string[] {
  if (ask.kind === "permission") return [ask.reason, ask.detail];
  return [ask.text, ...ask.options.map((option, index) => `${index + 1}. ${option}`)];
}

/** Reads an answer as a person types it. Undefined if it is none that this request can take. */
export function parseAnswer(ask: Ask, typed: string): Answer | undefined {
  const text = typed.trim();
  if (ask.kind === "question") {
    return text ? { kind: "text", text: (/^\d+$/.test(text) && ask.options[Number(text) - 1]) || text } : undefined;
  }
  // Words after a yes could be a condition, which Coppice could not keep.
  if (/^(y|yes|once)$/i.test(text)) return { kind: "once" };
  if (/^(a|always)$/i.test(text)) return { kind: "always" };
  // One mark may end the word. Any other belongs to the reason, which may begin with a path.
  const refusal = /^(?:n|no|deny)(?:[\s,:.](.*))?$/is.exec(text);
  return refusal ? denial(refusal[1] ?? "") : undefined;
}

export function denial(reason: string): Answer {
  return { kind: "no", ...(reason.trim() && { reason: `The user said: ${reason.trim()}` }) };
}

type Permission = Extract<Ask, { kind: "permission" }>;

/** Only a change to files is drawn as a diff, which leaves its headers out. A command is shown to the letter. */
export function showsDiff({ tool }: Permission): boolean {
  return ["edit", "write", "apply_patch", "agent_merge"].includes(tool);
}

/** Some requests, such as a hook's, would come again whatever was granted. There "always" must not be offered. */
export function offersAlways({ grants }: Permission): boolean {
  return grants.length > 0;
}

/** How to type an answer that `parseAnswer` takes. */
export function describeAnswers(ask: Permission): string {
  return `[y]es, ${offersAlways(ask) ? "[a]lways in this tree, " : ""}[n]o and why`;
}

/** What the answer "always" would allow. Empty if that answer is not on offer. */
export function describeGrants({ grants }: Permission): string {
  return grants.map(({ tool, pattern }) => `${tool} ${pattern}`).join(", ");
}
