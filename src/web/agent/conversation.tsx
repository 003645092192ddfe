import { useLayoutEffect, useState } from "preact/hooks";
import { printable } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { actionsOf, detailOf, isBusy, standingOf } from "../../view/labels.ts";
import { LiveTranscript, type LiveTree } from "../../view/live.ts";
import { calls } from "../calls.ts";
import { useLive } from "../hooks.ts";
import { Awaited } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { Markdown } from "../text/markdown.tsx";
import { useAction } from "../toasts.tsx";
import { Composer } from "./composer.tsx";
import { Reasoning, RowView } from "./rows.tsx";
import { useFollowing } from "./scrolling.ts";

/** Rows are drawn from the end, a screenful or two at first. */
const ROWS_SHOWN = 40;

/** A message that is stored, and that the agent has yet to read. */
interface Sent {
  text: string;
  afterSeq: number;
}

/** The rows to draw, and a way to draw those from an earlier entry on. */
function useWindow(transcript: LiveTranscript, show: (selector: string) => void) {
  const [window, setWindow] = useState<{ fromSeq: number; atSeq?: number }>();
  const { rows } = transcript;
  const fromSeq = window?.fromSeq ?? rows.at(-ROWS_SHOWN)?.seq ?? rows[0]?.seq;
  if (!window && fromSeq !== undefined) setWindow({ fromSeq });
  const shown = rows.filter((row) => row.seq >= (fromSeq ?? 0));
  const marked = shown.findLast((row) => row.seq <= (window?.atSeq ?? 0));
  useLayoutEffect(() => marked && show(`[data-seq="${marked.seq}"]`), [window]);
  const reach = async (seq: number, atSeq: number) => {
    while (transcript.hasEarlier && (transcript.rows[0]?.seq ?? Infinity) > seq) await transcript.loadEarlier();
    setWindow({ fromSeq: Math.min(seq, fromSeq ?? seq), atSeq });
  };
  return { shown, reach, hasEarlier: transcript.hasEarlier || shown.length < rows.length };
}

function Progress({ agent, draft }: { agent: AgentView; draft: LiveTranscript["draft"] }) {
  return (
    <>
      {draft.reasoning && <Reasoning text={draft.reasoning} />}
      {draft.text && <Markdown text={draft.text} />}
      {isBusy(agent) && agent.state !== "needs_input" && (
        <p class="progress">
          <span class="spinner" />
          {detailOf(agent) || standingOf(agent).label}
        </p>
      )}
    </>
  );
}

export function Conversation({ agent, tree, seq }: { agent: AgentView; tree: LiveTree; seq?: number }) {
  const { live: transcript, error } = useLive(() => new LiveTranscript(calls, agent.id), agent.id);
  const { scroller, show, follow } = useFollowing();
  const { shown, reach, hasEarlier } = useWindow(transcript, show);
  const [isLoading, run] = useAction();
  const [sent, setSent] = useState<Sent[]>([]);
  const isReady = transcript.link !== "connecting";
  useLayoutEffect(() => {
    if (seq && isReady) run(() => reach(seq - ROWS_SHOWN, seq));
  }, [seq, isReady]);

  const firstSeq = shown[0]?.seq ?? Infinity;
  const afterSeq = shown.at(-1)?.seq ?? 0;
  const unread = sent.filter(
    (each) => !shown.some((row) => row.kind === "user" && row.seq > each.afterSeq && row.text === each.text),
  );
  const onSent = (text: string) => {
    setSent([...unread, { text, afterSeq }]);
    follow();
  };
  return (
    <div class="view conversation">
      <div class="scroller" ref={scroller}>
        <div class="transcript" role="log" aria-label="Transcript" aria-live="off">
          {(error || !isReady) && <Awaited error={error} />}
          {hasEarlier && (
            <button
              type="button"
              class="more"
              disabled={isLoading}
              onClick={() => run(() => reach(firstSeq - 5 * ROWS_SHOWN, firstSeq))}
            >
              Show earlier
            </button>
          )}
          {shown.map((row) => (
            <div key={row.key} class={`entry is-${row.kind} ${row.seq === seq ? "marked" : ""}`} data-seq={row.seq}>
              <RowView
                row={row}
                owner={agent.id}
                child={row.kind === "delegation" ? tree.agents.get(row.agentId) : undefined}
              />
            </div>
          ))}
          <Progress agent={agent} draft={transcript.draft} />
          {unread.map(({ text }, index) => (
            <div key={index} class="user unread">
              <p class="plain">{printable(text)}</p>
              <small>Stored. It reads this at its next step.</small>
            </div>
          ))}
        </div>
      </div>
      <div class="dock">
        <Requests requests={tree.requests} />
        {actionsOf(agent).includes("send") && <Composer agent={agent} onSent={onSent} />}
      </div>
    </div>
  );
}
