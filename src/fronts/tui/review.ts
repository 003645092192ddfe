// Reading an agent's changes, commenting on them, and taking them.
import { type FilePatch, hunksOf, type PatchLine } from "../../base/patch.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentView, AnswerOf } from "../../client/api.ts";
import {
  describeCount,
  describeLocation,
  describeNothing,
  filesOf,
  mergeShown,
  messageOfComments,
  noticesOf,
  type Review,
  sendReview,
} from "../view/changes.ts";
import { actionsOf, isBusy, nameOf } from "../view/labels.ts";
import { describeOpened, describePlan, inputOf } from "../view/pull-request.ts";
import type { App } from "./app.ts";
import { askLine } from "./panels/line-prompt.ts";
import { choose } from "./panels/menu.ts";
import { DiffPager } from "./panels/pager.ts";

export async function showDiff(app: App, agent: AgentView): Promise<void> {
  const changes = await app.calls.call("diff", { target: agent.id });
  const notices = noticesOf(changes);
  if (changes.files.length === 0)
    return app.say([describeNothing(changes), ...notices].join(" "), notices.length > 0 ? "attention" : "plain");
  const files = filesOf(changes);
  const leaveFor = (next: () => Promise<void>) => () => {
    app.close(pager);
    app.attempt(next);
  };
  const m = actionsOf(agent).includes("merge") && leaveFor(() => mergeReviewed(app, agent, changes));
  const p = changes.kind !== "scratch" && !isBusy(agent) && leaveFor(() => offerPullRequest(app, agent));
  const c = agent.traits.converses && (() => app.attempt(() => comment(app, agent, files, pager.fileInView)));
  const pager: DiffPager = new DiffPager(`${nameOf(agent)} · ${describeCount(changes)}`, files, {
    notices,
    keys: { m, c, p },
    hints: { c: c && "comment", m: m && "merge", p: p && "pull request" },
  });
  app.show(pager);
}

/** Each hunk, without the unchanged lines at its ends. */
function changesIn(file: FilePatch): PatchLine[][] {
  const isChanged = ({ kind }: PatchLine) => kind !== "kept";
  return hunksOf(file)
    .map((hunk) => hunk.slice(hunk.findIndex(isChanged), hunk.findLastIndex(isChanged) + 1))
    .filter((hunk) => hunk.length > 0);
}

async function comment(app: App, agent: AgentView, files: FilePatch[], inView?: FilePatch): Promise<void> {
  const choices = files.flatMap((file) =>
    [[], ...changesIn(file)].map((lines) => ({
      label: describeLocation({ path: file.path, lines }),
      detail: lines[0] ? oneLine((lines.find(({ kind }) => kind === "added") ?? lines[0]).text) : "the whole file",
      value: { path: file.path, lines },
    })),
  );
  const initial = choices.find(({ value }) => value.path === inView?.path)?.value;
  const location = await choose(app, { title: "Comment on what?", choices, initial, searchable: true });
  const text =
    location && (await askLine(app, { title: `Comment to ${nameOf(agent)}`, text: describeLocation(location) }));
  if (!location || !text) return;
  await sendReview(app.calls, app.find(agent.id) ?? agent, { text: messageOfComments([{ ...location, text }]) });
  app.say(`Sent your comment to ${nameOf(agent)}.`, "good");
}

/** Without the diff. Whatever that would have warned of is asked about first. */
export async function merge(app: App, agent: AgentView): Promise<void> {
  const review = await app.calls.call("review", { target: agent.id });
  const choices = [
    { label: "Leave it", detail: "its work stays unmerged", value: false },
    { label: "Merge it", value: true },
  ];
  const isPlain = review.conflict || review.warnings.length === 0;
  if (isPlain || (await choose(app, { title: `Merge ${nameOf(agent)}?`, text: review.warnings.join("\n"), choices })))
    await mergeReviewed(app, agent, review);
}

async function mergeReviewed(app: App, agent: AgentView, review: Review): Promise<void> {
  const tell = ({ status, message }: AnswerOf<"merge">) =>
    app.say(message, status === "merged" ? "good" : status === "checkFailed" ? "bad" : "attention");
  app.say(`Merging ${nameOf(agent)}…`, "busy");
  const merged = await mergeShown(app.calls, review);
  if (!merged.canHandBack) return tell(merged);
  app.notice = undefined;
  const handsBack = await choose(app, {
    title: "The merge conflicts",
    text: merged.message,
    choices: [
      { label: "Leave it", detail: "its work stays unmerged", value: false },
      { label: "Hand it back", detail: "the agent resolves the conflict", value: true },
    ],
  });
  if (handsBack) tell(await mergeShown(app.calls, review, "handBack"));
}

export async function offerPullRequest(app: App, agent: AgentView): Promise<void> {
  const plan = await app.calls.call("planPullRequest", { target: agent.id });
  const answer = await choose(app, {
    title: "Open a pull request?",
    text: describePlan(plan),
    choices: [
      { label: "Not now", value: "no" },
      { label: "Push and open it", value: "ready" },
      { label: "Push and open it as a draft", value: "draft" },
    ],
  });
  if (!answer || answer === "no") return;
  app.say(`Pushing ${plan.branch}…`, "busy");
  const opened = await app.calls.call("openPullRequest", inputOf({ ...plan, draft: answer === "draft" }));
  // Good news would fade before its address could be used.
  app.say(`${describeOpened(opened)} ${opened.url}`, "attention");
}
