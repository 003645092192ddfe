// What the user has typed or chosen is kept in the tab's storage, so that it outlives a change of view and a reload.
import { useMemo, useState } from "preact/hooks";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { currentVisit } from "./route.ts";

export function readStored<Value>(name: string): Value | undefined {
  const json = sessionStorage.getItem(`json ${name}`);
  return json === null ? undefined : JSON.parse(json);
}

export function writeStored(name: string, value: unknown): void {
  if (value === undefined) sessionStorage.removeItem(`json ${name}`);
  else sessionStorage.setItem(`json ${name}`, JSON.stringify(value));
}

/** A name for something that Back and a reload bring back, and that a new visit to the same address starts without. */
export function inVisit(name: string): string {
  return `${currentVisit()} ${name}`;
}

/** As `useState`. Setting it to undefined forgets it. */
export function useStored<Value>(name: string, initial: Value): [Value, (value: Value | undefined) => void] {
  const held = useMemo(() => ({ value: readStored<Value>(name) }), [name]);
  const [, redraw] = useState({});
  const set = (value: Value | undefined) => {
    held.value = value;
    redraw({});
    writeStored(name, value);
  };
  return [held.value ?? initial, set];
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
