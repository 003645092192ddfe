import { plural } from "../../../base/text.ts";
import type { AgentView, RequestView } from "../../../client/api.ts";
import { actionsOf, activityOf, badgeOf, isBusy, whenRead } from "../../view/labels.ts";
import type { LiveTranscript, LiveTree } from "../../view/live.ts";
import { Icon } from "../icons.tsx";
import { Awaited, Fold, Notice } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { entryPath } from "../route.ts";
import { Markdown } from "../text/markdown.tsx";
import { Composer } from "./composer.tsx";
import { Reasoning, RowView } from "./rows.tsx";
import { useScrolling } from "./scrolling.ts";

/** What is not in the transcript yet: the reply being written, and the mail that waits to be read. */
function Pending({ agent, transcript: { draft, unread } }: { agent: AgentView; transcript: LiveTranscript }) {
  return (
    <>
      {draft.reasoning && <Reasoning text={draft.reasoning} />}
      {draft.text && <Markdown text={draft.text} />}
      {isBusy(agent) && agent.state !== "needs_input" && (
        <p class="progress">
          <span class="spinner" />
          {activityOf(agent) || badgeOf(agent).label}
        </p>
      )}
      {unread.map((row) => (
        <div key={row.key} class={`entry unread is-${row.kind}`}>
          <RowView row={row} owner={agent.id} />
          <small>Stored. {whenRead(agent)}</small>
        </div>
      ))}
    </>
  );
}

/** On a phone they would cover the transcript, so there they begin folded unless this agent is one that asks. */
function DockedRequests({ requests, agent }: { requests: RequestView[]; agent: AgentView }) {
  if (requests.length === 0) return null;
  const isOpen = agent.state === "needs_input" || matchMedia("(width >= 860px) and (height >= 500px)").matches;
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
  const view = useScrolling(transcript, seq);
  const more = (label: string, show: () => void) => (
    <button type="button" class="more" onClick={show}>
      {label}
    </button>
  );
  return (
    <div class="view conversation">
      <div class="scroller" ref={view.scroller}>
        <div class="transcript" role="log" aria-label="Transcript" aria-live="off">
          {transcript.link === "connecting" && <Awaited />}
          {view.hasEarlier && more("Show earlier", view.showEarlier)}
          {view.shown.map((row) => {
            const isLinked = view.linked.includes(row);
            const own = ("resultSeq" in row && row.resultSeq) || row.seq;
            const child = row.kind === "delegation" ? tree.agents.get(row.agentId) : undefined;
            return (
              <div
                key={row.key}
                class={`entry is-${row.kind} ${isLinked ? "marked" : ""}`}
                data-key={row.key}
                data-seq={row.seq}
              >
                <RowView row={row} owner={agent.id} child={child} isLinked={isLinked} />
                <a class="permalink" href={entryPath(agent.id, own)} aria-label={`Link to entry ${own}`}>
                  <Icon name="link" />
                </a>
              </div>
            );
          })}
          {view.hasLater ? more("Show later", view.showLater) : <Pending agent={agent} transcript={transcript} />}
        </div>
      </div>
      <div class="dock">
        {view.isAway && (
          <button type="button" class="latest" onClick={view.showEnd}>
            Jump to latest
          </button>
        )}
        {view.isMissing && (
          <Notice text={`There is no entry ${seq}. This is the end, at entry ${transcript.lastSeq}.`} />
        )}
        <DockedRequests requests={tree.requests} agent={agent} />
        {actionsOf(agent).includes("send") && <Composer agent={agent} onSent={view.showEnd} />}
      </div>
    </div>
  );
}
