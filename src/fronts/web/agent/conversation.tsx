import { useLayoutEffect, useState } from "preact/hooks";
import { plural, printable } from "../../../base/text.ts";
import type { AgentView, RequestView } from "../../../client/api.ts";
import { actionsOf, badgeOf, detailOf, isBusy } from "../../view/labels.ts";
import type { LiveTranscript, LiveTree } from "../../view/live.ts";
import { Awaited, Fold } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { Markdown } from "../text/markdown.tsx";
import { useAction } from "../toasts.tsx";
import { Composer } from "./composer.tsx";
import { Reasoning, RowView } from "./rows.tsx";
import { useScrolling } from "./scrolling.ts";

/** A message that is stored, and that the agent had yet to read at this entry. */
interface PendingMessage {
  text: string;
  afterSeq: number;
}

/** What is not in the transcript yet: the reply being written, and the user's messages that wait for the next step. */
function Pending({
  agent,
  draft,
  unread,
}: {
  agent: AgentView;
  draft: LiveTranscript["draft"];
  unread: PendingMessage[];
}) {
  return (
    <>
      {draft.reasoning && <Reasoning text={draft.reasoning} />}
      {draft.text && <Markdown text={draft.text} />}
      {isBusy(agent) && agent.state !== "needs_input" && (
        <p class="progress">
          <span class="spinner" />
          {detailOf(agent) || badgeOf(agent).label}
        </p>
      )}
      {unread.map(({ text }, index) => (
        <div key={index} class="user unread">
          <p class="plain">{printable(text)}</p>
          <small>Stored. It reads this at its next step.</small>
        </div>
      ))}
    </>
  );
}

/** On a phone they would cover the transcript, so there they begin folded unless this agent is one that asks. */
function DockedRequests({ requests, agent }: { requests: RequestView[]; agent: AgentView }) {
  if (requests.length === 0) return null;
  const isOpen = agent.state === "needs_input" || matchMedia("(width >= 860px)").matches;
  const summary = <strong>{plural(requests.length, "request")} in this tree</strong>;
  return (
    <Fold class="docked" summary={summary} isOpenAtFirst={isOpen}>
      <Requests requests={requests} />
    </Fold>
  );
}

export interface ConversationProps {
  agent: AgentView;
  tree: LiveTree;
  transcript: LiveTranscript;
  /** An entry to open it at. */
  seq?: number;
}

export function Conversation({ agent, tree, transcript, seq }: ConversationProps) {
  const view = useScrolling(transcript);
  const [isLoading, run] = useAction();
  const [sent, setSent] = useState<PendingMessage[]>([]);
  const isReady = transcript.link !== "connecting";
  useLayoutEffect(() => {
    if (seq && isReady) run(() => view.showEntry(seq));
  }, [seq, isReady]);

  const { rows, draft } = transcript;
  const unread = sent.filter(
    (each) => !rows.some((row) => row.seq > each.afterSeq && row.kind === "user" && row.text === each.text),
  );
  // Taken before the message is sent, since the agent may read it before the answer comes.
  const afterSeq = rows.at(-1)?.seq ?? 0;
  const onSent = (text: string) => {
    setSent([...unread, { text, afterSeq }]);
    view.showEnd();
  };
  const more = (label: string, show: () => Promise<void>) => (
    <button type="button" class="more" disabled={isLoading} onClick={() => run(show)}>
      {label}
    </button>
  );
  return (
    <div class="view conversation">
      <div class="scroller" ref={view.scroller}>
        <div class="transcript" role="log" aria-label="Transcript" aria-live="off">
          {!isReady && <Awaited />}
          {view.hasEarlier && more("Show earlier", view.showEarlier)}
          {view.shown.map((row) => (
            <div key={row.key} class={`entry is-${row.kind} ${row.seq === seq ? "marked" : ""}`} data-seq={row.seq}>
              <RowView
                row={row}
                owner={agent.id}
                child={row.kind === "delegation" ? tree.agents.get(row.agentId) : undefined}
              />
            </div>
          ))}
          {view.hasLater ? more("Show later", view.showLater) : <Pending agent={agent} draft={draft} unread={unread} />}
        </div>
      </div>
      <div class="dock">
        {view.isAway && (
          <button type="button" class="latest" onClick={view.showEnd}>
            Jump to latest
          </button>
        )}
        <DockedRequests requests={tree.requests} agent={agent} />
        {actionsOf(agent).includes("send") && <Composer agent={agent} onSent={onSent} />}
      </div>
    </div>
  );
}
