// What a pull request will do, in the same words in every front.
import type { AnswerOf, InputOf } from "../../client/api.ts";
import { namesOf } from "./changes.ts";

type Plan = AnswerOf<"planPullRequest">;

const NOUNS = { gh: "pull request", glab: "merge request" };

export function stepsOf({ branch, files, remote, repository, base, program, draft }: Plan): string[] {
  return [
    `Make the branch ${branch}, with its changes to ${namesOf(files)}.`,
    `Push it to ${remote}.`,
    `Open a ${draft ? "draft " : ""}${NOUNS[program]} into ${base ?? "the default branch"} of ${repository}, with ${program}.`,
  ];
}

/** Not yet safe for a terminal. */
export function describePlan(plan: Plan): string {
  const steps = stepsOf(plan).map((step, index) => `${index + 1}. ${step}`);
  return [steps.join("\n"), ...plan.warnings, `Title: ${plan.title}`, plan.body].join("\n\n");
}

/** Does what `plan` says, or is refused. */
export function inputOf({ id, contentId, branch, remote, base, title, body, draft }: Plan): InputOf<"openPullRequest"> {
  return { target: id, shown: contentId, branch, remote, base, title, body, draft };
}

export function describeOpened({ branch, program }: AnswerOf<"openPullRequest">): string {
  return `Pushed ${branch}, and opened a ${NOUNS[program]}.`;
}
