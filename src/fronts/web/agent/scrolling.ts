// Which part of a long transcript is drawn, and where its reader is.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LiveTranscript } from "../../view/live.ts";

const NEAR_END_PX = 40;
/** A screenful or two. */
const FIRST_ROWS = 24;
const PAGE_ENTRIES = 200;

/** Keeps a scroller at its end as its content grows, for as long as the reader leaves it there. */
function useFollowing() {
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
    element.onscroll = look;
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

/** A range of entries, and the one to bring into view. Without `toSeq` it grows with the transcript. */
interface Range {
  fromSeq: number;
  toSeq?: number;
  atSeq?: number;
}

export function useScrolling(transcript: LiveTranscript) {
  const { scroller, following, isAway } = useFollowing();
  const { rows } = transcript;
  const last = { fromSeq: (rows.at(-FIRST_ROWS) ?? rows[0])?.seq ?? 0 };
  const [chosen, choose] = useState<Range>();
  if (!chosen && rows.length > 0) choose(last);
  const { fromSeq, toSeq = Infinity, atSeq }: Range = chosen ?? last;
  const shown = rows.filter(({ seq }) => seq >= fromSeq && seq <= toSeq);
  const marked = atSeq === undefined ? undefined : (shown.findLast(({ seq }) => seq <= atSeq) ?? shown[0]);
  useLayoutEffect(() => {
    if (!marked) return;
    following.current = false;
    scroller.current?.querySelector(`[data-seq="${marked.seq}"]`)?.scrollIntoView({ block: "start" });
  }, [chosen]);

  const open = async (range: Range) => {
    while (transcript.hasEarlier && (transcript.rows[0]?.seq ?? Infinity) > range.fromSeq)
      await transcript.loadEarlier();
    const reachesEnd = (range.toSeq ?? 0) >= (transcript.rows.at(-1)?.seq ?? 0);
    choose(reachesEnd ? { ...range, toSeq: undefined } : range);
  };
  const hasLater = (rows.at(-1)?.seq ?? 0) > toSeq;
  return {
    scroller,
    shown,
    isAway: isAway || hasLater,
    hasEarlier: transcript.hasEarlier || shown[0] !== rows[0],
    hasLater,
    showEarlier: () => open({ fromSeq: fromSeq - PAGE_ENTRIES, toSeq, atSeq: fromSeq }),
    showLater: () => open({ fromSeq, toSeq: toSeq + PAGE_ENTRIES, atSeq: toSeq }),
    showEntry: (seq: number) => open({ fromSeq: seq - FIRST_ROWS, toSeq: seq + PAGE_ENTRIES, atSeq: seq }),
    showEnd() {
      following.current = true;
      if (hasLater) choose(last);
      scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    },
  };
}
