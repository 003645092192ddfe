// Merging from the hub: only what was shown, and with whatever stands in the way on the page.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { plural, printable } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { describeConflict, filesOf, mergeShown, noticesOf, type Review } from "../../view/changes.ts";
import { isBusy, nameOf } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { usePolling, useQuery } from "../hooks.ts";
import { Notice, Sentence } from "../parts.tsx";
import { agentPath, navigate } from "../route.ts";
import { readStored, useStored, writeStored } from "../stored.ts";
import { toast, useAction } from "../toasts.tsx";

/** An agent's changes, kept current. The diff may be large, so it is fetched again only once its review differs. */
export function useChanges({ id, state, workspace }: AgentView, since?: string) {
  const { answer: review } = useQuery("review", { target: id }, `${usePolling()} ${state} ${workspace.unmerged}`);
  const [mismatches, setMismatches] = useState(0);
  const { answer: changes, error } = useQuery("diff", { target: id, since }, `${JSON.stringify(review)} ${mismatches}`);
  const files = useMemo(() => (changes ? filesOf(changes) : []), [changes]);
  useLayoutEffect(() => {
    if (!changes) return;
    writeStored(`shown ${id}`, changes.workId);
    // The diff may have caught a state that came and went between two reviews, and then no review would differ.
    if (review && review.workId !== changes.workId && !document.hidden) setMismatches((count) => count + 1);
  }, [changes]);
  return { changes, files, error };
}

/** The last merge that failed its check. Only running the check again could tell of it otherwise. */
interface FailedCheck {
  workId: string;
  message: string;
}

export function useMerge(agent: AgentView) {
  const [failed, setFailed] = useStored<FailedCheck | undefined>(`failed check ${agent.id}`, undefined);
  return { failed, merge: (review: Review) => merge(agent, review, setFailed) };
}

/** Resolves with whether the work is in. */
async function merge(agent: AgentView, review: Review, keep: (failed?: FailedCheck) => void): Promise<boolean> {
  const { status, message, files, reminders } = await mergeShown(calls, review);
  keep(status === "checkFailed" ? { workId: review.workId, message } : undefined);
  const merged = `Merged ${nameOf(agent)}${agent.depth > 1 ? " into its parent's files" : ""}.`;
  if (reminders) toast(`${merged} ${printable(reminders)}`, "attention");
  else if (status === "merged") toast(merged);
  else if (status === "nothing") toast(`${nameOf(agent)} has nothing new to merge.`, "plain");
  else if (files.length > 0)
    toast(`An edit got in the way after ${plural(files.length, "file")} had been merged.`, "bad");
  else toast("Nothing was merged.", "plain");
  return status === "merged" || status === "nothing";
}

/** From a view that does not show the changes. If there is anything to read first, it opens the one that does. */
export async function mergeUnseen(agent: AgentView): Promise<void> {
  const review = await calls.call("review", { target: agent.id });
  const isAsShown = (readStored<string>(`shown ${agent.id}`) ?? review.workId) === review.workId;
  if (!isAsShown || noticesOf(review).length > 0) toast("Nothing was merged yet. Look at this first.", "plain");
  else if (await merge(agent, review, (failed) => writeStored(`failed check ${agent.id}`, failed))) return;
  navigate(agentPath(agent.id, "changes"));
}

function Conflict({ agent, review }: { agent: AgentView; review: Review }) {
  const [isPending, run] = useAction();
  const { conflict } = review;
  const handBack = async () => {
    const { status, conflicts } = await mergeShown(calls, review, "handBack");
    const name = nameOf(agent);
    if (status === "handedBack") toast(`${name} is resolving conflicts in ${plural(conflicts.length, "file")}.`);
    else if (status === "queued") toast(`${name} waits for a sibling that is resolving the same files.`, "attention");
    else if (status === "merged") toast(`The conflict had gone, so ${name} was merged.`);
    else toast("Nothing was merged or handed back.", "attention");
  };
  return conflict ? (
    <div class="notice bad conflict" role="alert" data-guarded>
      <Sentence text={describeConflict(conflict)} />
      {conflict.canHandBack && !isBusy(agent) && (
        <button type="button" title="Have the agent resolve it" aria-busy={isPending} onClick={() => run(handBack)}>
          Hand it back
        </button>
      )}
    </div>
  ) : null;
}

export function Notices({ agent, review, failed }: { agent: AgentView; review: Review; failed?: FailedCheck }) {
  return (
    <>
      <Conflict agent={agent} review={review} />
      {failed?.workId === review.workId && <pre class="notice bad">{printable(failed.message)}</pre>}
      {review.warnings.length > 0 && <Notice text={review.warnings.join("\n")} />}
    </>
  );
}
