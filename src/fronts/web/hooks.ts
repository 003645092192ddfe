import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { sleep, systemClock } from "../../base/clock.ts";
import type { AnswerOf, CallName, InputOf } from "../../client/api.ts";
import { type LiveTranscript, type LiveTree, retryOnDaemonLoss } from "../view/live.ts";
import { calls } from "./calls.ts";

const REFRESH_MS = 1000;

/** Keeps a record current while the component is shown. `version` grows with each change. */
export function useLive<Live extends LiveTree | LiveTranscript>(create: () => Live, key: string) {
  const state = useMemo(() => ({ live: create(), version: 0, error: undefined as unknown }), [key]);
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const onChange = () => {
      state.version++;
      redraw({});
    };
    state.live.keep(leaving.signal, onChange).catch((error) => {
      state.error = error;
      onChange();
    });
    return () => leaving.abort();
  }, [state]);
  return state;
}

export interface Query<Answer> {
  answer?: Answer;
  error?: unknown;
}

/** Asks once, and again after `version` changes: one call at a time, at most one a second, and the last always made. */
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
        const next = await retryOnDaemonLoss(() => calls.call(name, input, signal), undefined, signal).then(
          (answer) => ({ answer }),
          (error) => ({ error }),
        );
        if (!signal.aborted) setResult({ key, ...next });
        await Promise.all([stale, sleep(systemClock, REFRESH_MS, signal)]);
      }
    };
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

/** Text being typed, which outlives a change of page and a reload. */
export function useDraft(name: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(name) ?? "");
  const keep = (typed: string) => {
    setText(typed);
    sessionStorage.setItem(name, typed);
  };
  return [text, keep];
}

/** Gives an input a key that stays the same until `done`, so that sending it again after a loss cannot double it. */
export function useRetryKey() {
  const last = useRef<{ json: string; key: string }>(undefined);
  return {
    keyed<Input>(input: Input): Input & { key: string } {
      const json = JSON.stringify(input);
      if (last.current?.json !== json) last.current = { json, key: crypto.randomUUID() };
      return { ...input, key: last.current.key };
    },
    done() {
      last.current = undefined;
    },
  };
}
