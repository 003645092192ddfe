// An OpenCode conversation, in the rows of the hub's own transcripts.
import { useLayoutEffect, useRef } from "preact/hooks";
import { summarizeCall } from "../../../base/calls.ts";
import { isRecord } from "../../../base/record.ts";
import { messageOf } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { ConversationItem, Task } from "../../../watch/conversation.ts";
import { type Branch, badgeOfRow, countsOf, totalOf } from "../../view/opencode.ts";
import type { RowBody } from "../../view/transcript.ts";
import { DelegationCard, RowView } from "../agent/rows.tsx";
import { anchorIn, type ScrollAnchor, scrollToAnchor, useFollowing } from "../agent/scrolling.ts";
import { Awaited, Notice } from "../parts.tsx";
import { openCodePath } from "../route.ts";
import { inVisit, readStored } from "../stored.ts";
import { useAction } from "../toasts.tsx";
import type { Messages } from "./messages.ts";
import type { Watched } from "./parts.tsx";

interface EntryProps {
  watched: Watched;
  branch: Branch;
  /** It is in the conversation's first message. */
  isFirst: boolean;
}

function rowOfCall({ call, result }: ConversationItem & { kind: "call" }, { state }: Branch): RowBody {
  const input = isRecord(call.input) ? { path: call.input.filePath, ...call.input } : {};
  const row = { kind: "call", call, summary: summarizeCall({ name: call.name, input }, 160), result } as const;
  if (result || state === "running") return row;
  const text = "The call never ended, and this server is not running it.";
  return { ...row, result: { kind: "result", callId: call.id, tool: call.name, text, isError: true } };
}

function rowOf(entry: ConversationItem, { watched: { branches }, branch, isFirst }: EntryProps): RowBody {
  const status = { kind: "status", tone: "plain" } as const;
  switch (entry.kind) {
    case "user": {
      const parent = branches.get(branch.parent ?? "");
      if (!parent || entry.images.length > 0) return entry;
      // OpenCode does not record whether a later prompt came from the parent or from a person.
      if (!isFirst) return { ...status, heading: "Follow-up", text: entry.text };
      return { ...status, heading: `Brief from ${parent.title}`, text: entry.text, agentId: parent.id };
    }
    case "call":
      return rowOfCall(entry, branch);
    case "task": {
      const heading = `${entry.error ? "Did not start" : "Starting"} ${oneLine(entry.title) || "a sub-agent"}`;
      return { ...status, heading, tone: entry.error ? "bad" : "plain", text: entry.error ?? "", literal: true };
    }
    case "handBack": {
      const { label, tone } = badgeOfRow({ state: entry.state, waitsFor: null });
      const heading = `${branches.get(entry.child)?.title ?? entry.child}: ${label}`;
      return { ...status, heading, tone, text: entry.text, agentId: entry.child };
    }
    case "notice":
      return {
        ...status,
        heading: `Notice: ${oneLine(entry.heading, 100)}`,
        text: entry.text,
        literal: true,
        minor: true,
      };
    case "failure":
      if (entry.isAborted) return { ...status, heading: "The turn was stopped", text: "" };
      return { ...status, heading: "The turn failed", tone: "bad", text: entry.text, literal: true };
    default:
      return entry;
  }
}

/** Its state is the child's own, never the call's. */
function TaskCard({ task, id, watched: { server, branches } }: { task: Task; id: string; watched: Watched }) {
  const child = branches.get(id);
  const details = [task.isBackground && "in the background", ...(child ? [child.type, ...countsOf(child)] : [])];
  return (
    <DelegationCard
      href={openCodePath(server, id)}
      title={oneLine(task.title, 200) || (child?.title ?? id)}
      detail={details.filter(Boolean).join(" · ")}
      badge={child && badgeOfRow(child)}
    >
      {child && totalOf(child)}
    </DelegationCard>
  );
}

function EntryView({ entry, name, ...props }: EntryProps & { entry: ConversationItem; name: string }) {
  const { watched, branch } = props;
  if (entry.kind === "task" && entry.child) {
    return (
      <div class="entry is-delegation" data-key={name}>
        <TaskCard task={entry} id={entry.child} watched={watched} />
      </div>
    );
  }
  const row = rowOf(entry, props);
  return (
    <div class={`entry is-${row.kind}`} data-key={name}>
      <RowView row={row} owner={branch.id} pathOf={(id) => openCodePath(watched.server, id)} />
    </div>
  );
}

export function Transcript({ watched, branch, messages }: { watched: Watched; branch: Branch; messages: Messages }) {
  const { held, error } = messages;
  const { scroller, following, isAway } = useFollowing();
  const [isPending, run] = useAction();
  /** Where the reader is to be once the next rows are drawn: at first, where this visit left them. */
  const wanted = useRef(readStored<ScrollAnchor>(inVisit("anchor")));
  useLayoutEffect(() => {
    if (!held || !wanted.current || !scroller.current) return;
    following.current = false;
    scrollToAnchor(scroller.current, wanted.current);
    wanted.current = undefined;
  }, [held?.messages[0]?.id]);
  const showEarlier = () => {
    wanted.current = scroller.current ? anchorIn(scroller.current) : undefined;
    run(messages.loadEarlier);
  };
  const showEnd = () => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  const isLive = !watched.watch?.stale;
  return (
    <div class="view conversation">
      <div class="scroller" ref={scroller}>
        <div class="transcript" role="log" aria-label="Transcript" aria-live="off">
          {!held && <Awaited error={error} />}
          {held?.messages.length === 0 && <p class="hint">Nothing has been said yet.</p>}
          {held?.earlier && (
            <button type="button" class="more" aria-busy={isPending} onClick={showEarlier}>
              Show earlier
            </button>
          )}
          {held?.messages.flatMap(({ id, entries }, position) =>
            entries.map((entry, index) => {
              const name = `${encodeURIComponent(id)}.${index}`;
              const isFirst = position === 0 && !held.earlier;
              return <EntryView key={name} {...{ name, entry, watched, branch, isFirst }} />;
            }),
          )}
          {branch.state === "running" && isLive && (
            <p class="progress">
              <span class="spinner" />
              {branch.waitsFor ? branch.evidence : "running"}
            </p>
          )}
        </div>
      </div>
      <div class="dock">
        {isAway && (
          <button type="button" class="latest" onClick={showEnd}>
            Jump to latest
          </button>
        )}
        {held && isLive && error !== undefined && <Notice tone="bad" text={messageOf(error)} />}
      </div>
    </div>
  );
}
