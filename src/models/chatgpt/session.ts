// What Sign in with ChatGPT leaves on disk.

import { join } from "node:path";
import * as z from "zod/mini";
import { lazy } from "../../base/lazy.ts";
import { writePrivately } from "../../config/files.ts";
import { loadJson } from "../../config/json.ts";

export const CHATGPT = "chatgpt";
export const SIGN_IN_STEP = "Run `coppice login chatgpt`.";

const schema = lazy(() =>
  z.object({
    /** Names this installation to OpenAI. It and `clientId` outlast a sign-out. */
    hostId: z.string(),
    issuer: z.string(),
    /** The API that the tokens are for. They go nowhere else. */
    resource: z.string(),
    clientId: z.optional(z.string()),
    /** The account that the client was issued to. */
    subject: z.optional(z.string()),
    tokens: z.optional(z.object({ access: z.string(), refresh: z.string(), expiresAt: z.number() })),
  }),
);
export type Session = z.infer<ReturnType<typeof schema>>;

const pathOf = (home: string) => join(home, "chatgpt.json");

/** A damaged file counts as none, since signing in again replaces it. */
export function loadSession(home: string): Session | undefined {
  const file = loadJson(pathOf(home));
  return file && schema().safeParse(file.fields).data;
}

export function saveSession(home: string, session: Session): void {
  writePrivately(pathOf(home), `${JSON.stringify(session, null, 2)}\n`);
}
