// What the user has chosen is kept in the tab's storage, so that it outlives a change of view and a reload. What they
// have written and not sent is kept in the browser's, so that it outlives the tab too.
import { useEffect, useMemo, useState } from "preact/hooks";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { currentVisit } from "./route.ts";

export function readStored<Value>(name: string, storage = sessionStorage): Value | undefined {
  const json = storage.getItem(`json ${name}`);
  return json === null ? undefined : JSON.parse(json);
}

export function writeStored(name: string, value: unknown, storage = sessionStorage): void {
  if (value === undefined) storage.removeItem(`json ${name}`);
  else storage.setItem(`json ${name}`, JSON.stringify(value));
}

/** A name for something that Back and a reload bring back, and that a new visit to the same address starts without. */
export function inVisit(name: string): string {
  return `${currentVisit()} ${name}`;
}

/** As `useState`. Setting it to undefined forgets it. */
export function useStored<Value>(
  name: string,
  initial: Value,
  storage = sessionStorage,
): [Value, (value: Value | undefined) => void] {
  const held = useMemo(() => ({ value: readStored<Value>(name, storage) }), [name, storage]);
  const [, redraw] = useState({});
  // Another tab has changed it, and the next change here must not write over that.
  useEffect(() => {
    const follow = ({ key }: StorageEvent) => {
      if (key !== `json ${name}`) return;
      held.value = readStored(name, storage);
      redraw({});
    };
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, [held, name, storage]);
  const set = (value: Value | undefined) => {
    held.value = value;
    redraw({});
    writeStored(name, value, storage);
  };
  return [held.value ?? initial, set];
}

/** As `useStored`, for text that has not been sent yet. All tabs share it. */
export function useDraft<Value>(name: string, initial: Value) {
  return useStored(name, initial, localStorage);
}

/**
 * Gives `send` the input with a key. Until a send succeeds, the same input gets the same key, so trying again cannot
 * double it, even after a reload.
 */
export async function sendOnce<Input, Answer>(
  name: string,
  input: Input,
  send: (keyed: Input & { key: string }) => Promise<Answer>,
): Promise<Answer> {
  const attempt = readStored<string>(`attempt ${name}`) ?? crypto.randomUUID();
  writeStored(`attempt ${name}`, attempt);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(input)));
  try {
    const answer = await send({ ...input, key: `${attempt} ${btoa(String.fromCharCode(...new Uint8Array(digest)))}` });
    writeStored(`attempt ${name}`, undefined);
    return answer;
  } catch (error) {
    if (!hasCode(error, "key_reused")) throw error;
    // The same command can expand to other words the second time.
    writeStored(`attempt ${name}`, undefined);
    throw new Refusal("key_reused", "This arrived the first time. Send it again only if you want it twice.");
  }
}
