import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { sleep, systemClock } from "../../base/clock.ts";
import type { AnswerOf, CallName, InputOf } from "../../client/api.ts";
import { type LiveTranscript, type LiveTree, mayPass, readUntilDone, retryOnDaemonLoss } from "../view/live.ts";
import { calls } from "./calls.ts";

const REFRESH_MS = 1000;
const POLL_MS = 2000;
const SETTLE_MS = 300;
/** Anything may have changed while the user was in a terminal, or while the daemon was gone. */
const STALING_EVENTS = ["focus", "reconnect"];

/** Keeps a record current while the component is shown. `version` grows with each change. */
export function useLive<Live extends LiveTree | LiveTranscript>(create: () => Live, key: string) {
  const state = useMemo(() => ({ live: create(), version: 0, error: undefined as unknown }), [key]);
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const show = (error?: unknown) => {
      state.error = error;
      state.version++;
      redraw({});
    };
    void readUntilDone(() => state.live.keep(leaving.signal, show), show, leaving.signal);
    return () => leaving.abort();
  }, [state]);
  return state;
}

export interface Query<Answer> {
  answer?: Answer;
  error?: unknown;
}

/**
 * Asks once, and again after `version` changes, the user or the daemon comes back, or a refusal that may pass: one call at
 * a time, at most one a second, and the last always made.
 */
export function useQuery<Name extends CallName>(
  name: Name,
  input: InputOf<Name>,
  version?: unknown,
): Query<AnswerOf<Name>> {
  const key = name + JSON.stringify(input);
  const [result, setResult] = useState<Query<AnswerOf<Name>> & { key?: string }>({});
  const markStale = useRef<() => void>(undefined);
  useLayoutEffect(() => markStale.current?.(), [version]);
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    const keepAsking = async () => {
      while (!signal.aborted) {
        const stale = new Promise<void>((resolve) => {
          markStale.current = resolve;
        });
        const next = await retryOnDaemonLoss(() => calls.call(name, input, signal), { signal }).then(
          (answer) => ({ answer }),
          (error) => ({ error }),
        );
        if (!signal.aborted) setResult({ key, ...next });
        if ("error" in next && mayPass(next.error)) markStale.current?.();
        await Promise.all([stale, sleep(systemClock, REFRESH_MS, signal)]);
      }
    };
    for (const type of STALING_EVENTS) addEventListener(type, () => markStale.current?.(), { signal });
    void keepAsking();
    return () => leaving.abort();
  }, [key]);
  return result.key === key ? result : {};
}

/** The time, renewed every `everyMs` if that is given. */
export function useNow(everyMs?: number): number {
  const [, redraw] = useState({});
  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => redraw({}), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** A `version` for what changes with no event from the daemon, such as the user's files. */
export function usePolling(isWanted = true): number | undefined {
  const now = useNow(isWanted ? POLL_MS : undefined);
  return document.hidden || !isWanted ? undefined : Math.floor(now / POLL_MS);
}

/** The value, once it has stopped changing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
