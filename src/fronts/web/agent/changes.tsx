import { useState } from "preact/hooks";
import { plural } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { describeCount, describeNothing } from "../../view/changes.ts";
import { isBusy } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { Icon } from "../icons.tsx";
import { Awaited, Empty, Notice } from "../parts.tsx";
import { useComments } from "../review/comments.tsx";
import { Notices, useChanges, useMerge } from "../review/merging.tsx";
import { agentPath } from "../route.ts";
import { useStored } from "../stored.ts";
import { Files } from "../text/diff.tsx";
import { toast, useAction } from "../toasts.tsx";

function Scope({ showsAll, onChange }: { showsAll: boolean; onChange(showsAll: boolean): void }) {
  return (
    <div class="switch">
      <button type="button" aria-pressed={!showsAll} onClick={() => onChange(false)}>
        Since your comments
      </button>
      <button type="button" aria-pressed={showsAll} onClick={() => onChange(true)}>
        All changes
      </button>
    </div>
  );
}

function Undo({ agent }: { agent: AgentView }) {
  const [isPending, run] = useAction();
  const redo = async () => toast((await calls.call("redo", { target: agent.id })).message);
  const undo = async () => {
    const { message } = await calls.call("undo", { target: agent.id });
    toast(message, "attention", { label: "Redo", run: redo });
  };
  return (
    <button type="button" title="Take these changes out of your files" aria-busy={isPending} onClick={() => run(undo)}>
      Undo
    </button>
  );
}

export function Changes({ agent }: { agent: AgentView }) {
  // The snapshot that the last comments were about.
  const [commented, setCommented] = useStored<string | undefined>(`commented ${agent.id}`, undefined);
  const [showsAll, setShowsAll] = useState(false);
  const since = showsAll ? undefined : commented;
  const { changes, files, error } = useChanges(agent, since);
  const comments = useComments(agent, files);
  const { merge, failed } = useMerge(agent);
  const [isPending, run] = useAction();
  const scope = commented && <Scope showsAll={showsAll} onChange={setShowsAll} />;
  if (!changes) {
    return (
      <div class="view sheet">
        <div class="review-bar">{scope}</div>
        <Awaited error={error} />
      </div>
    );
  }
  const send = async () => {
    await comments.send();
    setCommented(changes.snapshot);
    setShowsAll(false);
  };
  const mergeAll = async () => (await merge(changes)) && setCommented(undefined);
  const hasWork = since ? agent.workspace.unmerged > 0 : files.length > 0;
  const isReady = hasWork && !isBusy(agent);
  const count = since ? `${plural(files.length, "file")} changed since your comments.` : describeCount(changes);
  const cut = changes.files.filter(({ truncated }) => truncated).length;
  return (
    <div class="view sheet">
      <div class="review-bar">
        {scope}
        <p class="hint">
          {(since || hasWork) && count} {isBusy(agent) && "It is still working."}
        </p>
        <div class="actions" data-guarded>
          {comments.count > 0 && (
            <button type="button" aria-busy={isPending} onClick={() => run(send)}>
              <Icon name="send" />
              Send {plural(comments.count, "comment")}
            </button>
          )}
          {changes.kind === "turn" && isReady && !since && <Undo key={changes.workId} agent={agent} />}
          {changes.kind !== "scratch" && isReady && (
            <a class="button" href={agentPath(agent.id, "pr")}>
              Pull request
            </a>
          )}
          {changes.kind === "work" && isReady && !changes.conflict && (
            // Other work makes it another button, which takes no click until there has been time to see that.
            <button
              key={changes.workId}
              type="button"
              class="primary"
              aria-busy={isPending}
              onClick={() => run(mergeAll)}
            >
              <Icon name="merge" />
              {since ? "Merge all" : "Merge"}
            </button>
          )}
        </div>
      </div>
      <Notices agent={agent} review={changes} failed={failed} />
      {cut > 0 && (
        <Notice
          text={`Only the start of ${plural(cut, "large file")} is shown. See \`${agent.workspace.directory}\`.`}
        />
      )}
      {comments.displaced}
      {!since && !hasWork && (
        <Empty title={changes.kind === "work" ? "No changes to merge" : "No changes"}>
          <p>{describeNothing(changes)}</p>
        </Empty>
      )}
      <Files files={files} commenting={agent.traits.converses ? comments.commenting : undefined} />
    </div>
  );
}
