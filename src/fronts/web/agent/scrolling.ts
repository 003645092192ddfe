// Which part of a long transcript is drawn, and where its reader is.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LiveTranscript } from "../../view/live.ts";
import type { Row } from "../../view/transcript.ts";
import { inVisit, readStored, writeStored } from "../stored.ts";
import { useAction } from "../toasts.tsx";

const NEAR_END_PX = 40;
/** A screenful or two. */
const FIRST_ROWS = 24;
const PAGE_ENTRIES = 200;
const LINKED_OFFSET_PX = 64;

/** A row, and how far below the top of the scroller it begins. */
export interface ScrollAnchor {
  key: string;
  seq: number;
  offset: number;
}

export function anchorIn(scroller: HTMLElement): ScrollAnchor | undefined {
  const { top } = scroller.getBoundingClientRect();
  const rows = [...scroller.querySelectorAll<HTMLElement>("[data-key]")];
  const first = rows.find((row) => row.getBoundingClientRect().bottom > top);
  return (
    first && {
      key: first.dataset.key ?? "",
      seq: Number(first.dataset.seq),
      offset: first.getBoundingClientRect().top - top,
    }
  );
}

export function scrollToAnchor(scroller: HTMLElement, { key, offset }: ScrollAnchor): void {
  const row = scroller.querySelector(`[data-key="${key}"]`);
  if (row) scroller.scrollTop += row.getBoundingClientRect().top - scroller.getBoundingClientRect().top - offset;
}

/** The rows that show an entry: for a result, its call; for one that people are not shown, the row before it. */
function rowsOf(rows: Row[], seq: number): Row[] {
  const own = rows.filter((row) => row.seq === seq || ("resultSeq" in row && row.resultSeq === seq));
  const nearest = rows.findLast((row) => row.seq < seq) ?? rows[0];
  return own.length > 0 || !nearest ? own : [nearest];
}

/** Keeps a scroller at its end as its content grows, for as long as the reader leaves it there. */
export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const [isAway, setAway] = useState(false);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    let lastTop = 0;
    const look = () => {
      // Only a move upwards lets go: the content may have grown since we scrolled.
      if (element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX) following.current = true;
      else if (element.scrollTop < lastTop) following.current = false;
      lastTop = element.scrollTop;
      setAway(!following.current);
    };
    element.onscroll = () => {
      look();
      writeStored(inVisit("anchor"), following.current ? undefined : anchorIn(element));
    };
    // What the reader unfolds must stay where it is.
    element.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary")) following.current = false;
    };
    const observer = new ResizeObserver(() => {
      if (following.current) element.scrollTop = element.scrollHeight;
      look();
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return { scroller, following, isAway };
}

/** A range of entries, and the anchor to scroll to. Without `toSeq` it grows with the transcript. */
interface Range {
  fromSeq: number;
  toSeq?: number;
  anchor?: ScrollAnchor;
}

/** It opens where the reader left it in this visit, else at the entry `seq`, else at its end. */
export function useScrolling(transcript: LiveTranscript, seq?: number) {
  const { scroller, following, isAway } = useFollowing();
  const [, run] = useAction();
  const { rows, lastSeq } = transcript;
  const last = { fromSeq: (rows.at(-FIRST_ROWS) ?? rows[0])?.seq ?? 0 };
  const [chosen, choose] = useState<Range>();
  if (!chosen && rows.length > 0) choose(last);
  const { fromSeq, toSeq = Infinity }: Range = chosen ?? last;
  const shown = rows.filter((row) => row.seq >= fromSeq && row.seq <= toSeq);
  const hasLater = (rows.at(-1)?.seq ?? 0) > toSeq;
  const linkedSeq = seq !== undefined && seq >= 1 && seq <= lastSeq ? seq : undefined;
  useLayoutEffect(() => {
    if (!chosen?.anchor || !scroller.current) return;
    following.current = false;
    scrollToAnchor(scroller.current, chosen.anchor);
  }, [chosen]);

  /** Without an anchor, it goes to the entry `atSeq`. */
  const open = (range: Range, atSeq: number) =>
    run(async () => {
      while (transcript.hasEarlier && (transcript.rows[0]?.seq ?? Infinity) > range.fromSeq)
        await transcript.loadEarlier();
      const [row] = rowsOf(transcript.rows, atSeq);
      choose({
        fromSeq: Math.min(range.fromSeq, row?.seq ?? Infinity),
        toSeq: (range.toSeq ?? 0) >= transcript.lastSeq ? undefined : range.toSeq,
        anchor: range.anchor ?? (row && { key: row.key, seq: row.seq, offset: LINKED_OFFSET_PX }),
      });
    });
  const showEnd = () => {
    following.current = true;
    if (hasLater) choose(last);
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  useLayoutEffect(() => {
    if (lastSeq === 0) return;
    const anchor = readStored<ScrollAnchor>(inVisit("anchor"));
    const atSeq = anchor?.seq ?? linkedSeq;
    if (atSeq) open({ fromSeq: atSeq - FIRST_ROWS, toSeq: atSeq + PAGE_ENTRIES, anchor }, atSeq);
    else showEnd();
  }, [inVisit("anchor"), lastSeq === 0]);

  return {
    scroller,
    shown,
    linked: linkedSeq ? rowsOf(rows, linkedSeq) : [],
    isMissing: seq !== undefined && !linkedSeq && transcript.link === "live",
    isAway: isAway || hasLater,
    hasEarlier: transcript.hasEarlier || shown[0] !== rows[0],
    hasLater,
    showEarlier: () => open({ fromSeq: fromSeq - PAGE_ENTRIES, toSeq }, fromSeq),
    showLater: () => open({ fromSeq, toSeq: toSeq + PAGE_ENTRIES }, toSeq),
    showEnd,
  };
}
