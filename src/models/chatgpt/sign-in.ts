// Sign in with ChatGPT, as OpenAI documents it for open-source tools. pi-ai's own sign-in registers a new client each
// time and does not validate the ID token, and OpenAI asks otherwise on both counts.

import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from "jose";
import type { Env } from "../../base/env.ts";
import { type Fetch, fetchIn } from "../../config/network.ts";
import { loadSession, type Session, saveSession } from "./session.ts";
import { ask, endpointsOf, PLAN_SCOPE, requestGrant } from "./tokens.ts";

const OPENAI = { issuer: "https://auth.openai.com", resource: "https://api.openai.com/v1" };
const SCOPE = `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`;

const random = () => Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("base64url");

/** One attempt. The stored tokens stay as they are until it has succeeded. */
export class SignIn {
  private readonly nonce = random();
  private readonly verifier = random();
  private readonly fetch: Fetch;
  private readonly stored: Session;
  private readonly session: Session;

  /** A client belongs to one account and workspace, so `isNewAccount` registers another. */
  constructor(
    private readonly home: string,
    env: Env,
    private readonly redirectUri: string,
    isNewAccount: boolean,
  ) {
    const standIn = env.COPPICE_CHATGPT_URL;
    const server = standIn ? { issuer: standIn, resource: `${standIn}/v1` } : OPENAI;
    this.fetch = fetchIn(env);
    this.stored = loadSession(home) ?? { hostId: `urn:uuid:${crypto.randomUUID()}`, ...server };
    saveSession(home, this.stored);
    const isKnown = !isNewAccount && this.stored.issuer === server.issuer;
    this.session = isKnown ? this.stored : { hostId: this.stored.hostId, ...server };
  }

  /** The address to open in a browser. */
  async url(state: string): Promise<string> {
    const { clientId, hostId, resource } = this.session;
    const query = new URLSearchParams({
      ...(clientId ? { client_id: clientId } : { client_id: "dynamic_agent_client", agent_name_hint: "Coppice" }),
      ext_agent_host_id: hostId,
      response_type: "code",
      redirect_uri: this.redirectUri,
      resource,
      scope: SCOPE,
      state,
      nonce: this.nonce,
      code_challenge: Bun.SHA256.hash(this.verifier, "base64url"),
      code_challenge_method: "S256",
    });
    return `${(await endpointsOf(this.fetch, this.session)).authorization_endpoint}?${query}`;
  }

  /** `issuedId` is the client that the browser came back with, which a later sign-in may leave out. */
  async finish(code: string, issuedId: string | null): Promise<void> {
    const clientId = issuedId ?? this.session.clientId;
    if (!clientId || clientId !== (this.session.clientId ?? clientId)) throw new Error("it is not for this client");
    const session = { ...this.session, clientId };
    // The next attempt uses this client, even if this one fails.
    if (!this.stored.clientId) saveSession(this.home, session);
    const form = {
      grant_type: "authorization_code",
      code,
      code_verifier: this.verifier,
      redirect_uri: this.redirectUri,
    };
    const { tokens, idToken = "", scopes } = await requestGrant(this.fetch, session, form);
    const subject = await this.subjectOf(idToken, clientId);
    if (subject !== (session.subject ?? subject))
      throw new Error("it is another account's: add --new-account for that");
    if (!scopes.includes(PLAN_SCOPE)) throw new Error("the use of your plan was not allowed");
    saveSession(this.home, { ...session, subject, tokens });
  }

  private async subjectOf(idToken: string, audience: string): Promise<string | undefined> {
    const { jwks_uri } = await endpointsOf(this.fetch, this.session);
    const keys = createLocalJWKSet((await (await ask(this.fetch, jwks_uri)).json()) as JSONWebKeySet);
    const checks = { issuer: this.session.issuer, audience, algorithms: ["RS256"], requiredClaims: ["sub", "exp"] };
    const { payload } = await jwtVerify(idToken, keys, checks);
    if (payload.nonce !== this.nonce) throw new Error("its ID token is for another sign-in");
    return payload.sub;
  }
}
