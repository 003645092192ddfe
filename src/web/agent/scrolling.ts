import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PX = 40;

/** Keeps a scroller at its end as its content grows, for as long as the reader leaves it there. */
export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    let lastTop = 0;
    element.onscroll = () => {
      // Only a move upwards lets go: the content may have grown since we scrolled.
      if (element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX) isFollowing.current = true;
      else if (element.scrollTop < lastTop) isFollowing.current = false;
      lastTop = element.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      if (isFollowing.current) element.scrollTop = element.scrollHeight;
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return {
    scroller,
    /** Brings one element to the top, and stays there. */
    show(selector: string) {
      isFollowing.current = false;
      scroller.current?.querySelector(selector)?.scrollIntoView({ block: "start" });
    },
    follow() {
      isFollowing.current = true;
      scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    },
  };
}
