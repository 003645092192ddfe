// Getting, refreshing and revoking the tokens of a ChatGPT plan.

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { type Fetch, withSignInLimits } from "../../config/network.ts";
import { loadSession, type Session, SIGN_IN_STEP, saveSession } from "./session.ts";

export const PLAN_SCOPE = "chatgpt.tokens.use.direct";
const REFRESH_EARLY_MS = 3 * 60_000;

const endpointsSchema = z.object({
  authorization_endpoint: z.url({ protocol: /^https?$/ }),
  token_endpoint: z.url(),
  revocation_endpoint: z.url(),
  jwks_uri: z.url(),
});
const grantSchema = z.object({
  access_token: z.string(),
  refresh_token: z.string(),
  id_token: z.string().optional(),
  expires_in: z.number(),
  scope: z.string().default(""),
});
const errorSchema = z.object({
  error: z.union([z.string(), z.object({ code: z.string() }).transform(({ code }) => code)]),
});

/** A refresh token is good for one use, so agents that need a refresh together share it. By home. */
const refreshes = new Map<string, Promise<string>>();

/** Gets `url`, or posts `form` to it. A 400 or 401 that names its reason is final, and is thrown as a refusal. */
export async function ask(fetch: Fetch, url: string, form?: Record<string, string>): Promise<Response> {
  const post = form && { method: "POST", body: new URLSearchParams(form) };
  const response = await withSignInLimits(fetch)(url, { ...post, redirect: "manual" });
  if (response.ok) return response;
  const reason = errorSchema.safeParse(await response.json().catch(() => undefined)).data?.error;
  if (reason && [400, 401].includes(response.status)) {
    throw new Refusal("no_credential", `OpenAI refused the ChatGPT sign-in (${reason}). ${SIGN_IN_STEP}`);
  }
  throw new Error(`${new URL(url).host} answered ${response.status}`);
}

export async function endpointsOf(fetch: Fetch, { issuer }: Session) {
  return endpointsSchema.parse(await (await ask(fetch, `${issuer}/.well-known/openid-configuration`)).json());
}

export async function requestGrant(fetch: Fetch, session: Session, form: Record<string, string>) {
  const { clientId = "", resource } = session;
  const { token_endpoint } = await endpointsOf(fetch, session);
  const grant = grantSchema.parse(
    await (await ask(fetch, token_endpoint, { ...form, client_id: clientId, resource })).json(),
  );
  const tokens = {
    access: grant.access_token,
    refresh: grant.refresh_token,
    expiresAt: Date.now() + grant.expires_in * 1000,
  };
  return { tokens, idToken: grant.id_token, scopes: grant.scope.split(" ") };
}

export async function accessToken(home: string, fetch: Fetch): Promise<string> {
  const session = loadSession(home);
  if (!session?.tokens) throw new Refusal("no_credential", `You are signed out of ChatGPT. ${SIGN_IN_STEP}`);
  const { access, refresh, expiresAt } = session.tokens;
  if (Date.now() < expiresAt - REFRESH_EARLY_MS) return access;
  return refreshes.getOrInsertComputed(home, () =>
    renew(home, fetch, session, refresh).finally(() => refreshes.delete(home)),
  );
}

async function renew(home: string, fetch: Fetch, session: Session, refresh: string): Promise<string> {
  // The user may sign in or out meanwhile, and that stands.
  const store = (tokens: Session["tokens"]) =>
    loadSession(home)?.tokens?.refresh === refresh && saveSession(home, { ...session, tokens });
  try {
    const { tokens } = await requestGrant(fetch, session, { grant_type: "refresh_token", refresh_token: refresh });
    store(tokens);
    return tokens.access;
  } catch (error) {
    if (error instanceof Refusal) store(undefined);
    throw error;
  }
}

/** Forgets the tokens, and tells whether there were any and whether OpenAI confirmed their end. */
export async function signOut(home: string, fetch: Fetch): Promise<{ changed: boolean; revoked: boolean }> {
  const session = loadSession(home);
  if (!session?.tokens) return { changed: false, revoked: false };
  saveSession(home, { ...session, tokens: undefined });
  const form = { token: session.tokens.refresh, token_type_hint: "refresh_token", client_id: session.clientId ?? "" };
  const revoking = endpointsOf(fetch, session).then(({ revocation_endpoint }) => ask(fetch, revocation_endpoint, form));
  return {
    changed: true,
    revoked: await revoking.then(
      () => true,
      () => false,
    ),
  };
}
