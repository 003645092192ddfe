import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { messageOf, Refusal } from "../../base/refusal.ts";
import type { Provided } from "../../core/operations/operation.ts";
import { type Api, dispatch } from "../dispatch.ts";
import { callerFor } from "./caller.ts";
import { hubIn } from "./table.ts";

export interface Backend {
  services: Provided;
  api: Api;
  /** Keeps the daemon until the returned function is called. */
  hold(): () => void;
}

/** Runs an operation or a stream for a caller whose token has been checked. */
export async function serveCall(
  { services, api, hold }: Backend,
  name: string,
  input: unknown,
  signal: AbortSignal,
  emit: (event: unknown) => Promise<void> = async () => undefined,
): Promise<unknown> {
  const release = hold();
  try {
    return await dispatch(api, services, { caller: callerFor(services, name), signal }, name, input, emit);
  } finally {
    release();
  }
}

export function isStream({ api }: Backend, name: string): boolean {
  return "stream" in (api[name] ?? {});
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new Refusal("bad_input", `The input is not JSON (${messageOf(error)}). Send one JSON object.`);
  }
}

export function checkToken({ services }: Backend, given = ""): void {
  const digestOf = (text: string) => createHash("sha256").update(text).digest();
  if (timingSafeEqual(digestOf(given), digestOf(hubIn(services.store.read).get().token))) return;
  throw new Refusal(
    "unauthorized",
    "The token is missing or wrong. Run `coppice web` for a link that holds it, and send it as `Authorization: Bearer`.",
  );
}

/** Shows a page that whoever listens on the port again has the token, before the page sends its own copy. */
export function proofFor({ services }: Backend, challenge: string): string {
  return createHmac("sha256", hubIn(services.store.read).get().token).update(challenge).digest("hex");
}
