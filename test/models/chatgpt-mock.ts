// A mock on loopback of what OpenAI documents of Sign in with ChatGPT for open-source tools.
import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { Scene, until } from "../support/scene.ts";
import { connect } from "./support.ts";

const keys = await generateKeyPair("RS256");
const UNSUPPORTED = ["max_output_tokens", "prompt_cache_retention", "temperature", "previous_response_id", "metadata"];
export const SCOPE = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
export const refuse = (error, status = 400) => Response.json({ error }, { status });
const writing = ({ results }) =>
  results.length > 0
    ? { text: "Done." }
    : { reasoning: "Hm", calls: [{ name: "write", namespace: "coppice", input: { path: "hi.txt", content: "Hi" } }] };

/** `bent` changes what it answers. */
export class OpenAI {
  scene = new Scene(writing, { settings: { model: undefined, providers: {} } });
  server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => this.answer(request) });
  url = this.server.url.origin;
  authorizations = [];
  revoked = [];
  grants = 0;

  constructor(public bent = {}) {}

  async answer(request) {
    const { pathname, searchParams } = new URL(request.url);
    const { url } = this;
    if (pathname === "/.well-known/openid-configuration") {
      return Response.json({
        authorization_endpoint: `${url}/authorize`,
        token_endpoint: `${url}/token`,
        revocation_endpoint: `${url}/revoke`,
        jwks_uri: `${url}/jwks`,
      });
    }
    if (pathname === "/jwks") return Response.json({ keys: [await exportJWK(keys.publicKey)] });
    if (pathname === "/authorize") {
      this.authorizations.push(Object.fromEntries(searchParams));
      const back = { code: "code", state: searchParams.get("state"), client_id: "oaiapp_1", ...this.bent.callback };
      return Response.redirect(`${searchParams.get("redirect_uri")}?${new URLSearchParams(back)}`);
    }
    if (pathname === "/v1/responses") return this.respond(request);
    const form = Object.fromEntries(await request.formData());
    if (pathname === "/token") return this.bent.token?.() ?? this.grant(form);
    this.revoked.push(form.token);
    return new Response();
  }

  async grant(form) {
    const asked = this.authorizations.at(-1);
    const isProven =
      form.grant_type === "refresh_token"
        ? form.refresh_token === `refresh-${this.grants}`
        : Bun.SHA256.hash(form.code_verifier, "base64url") === asked.code_challenge &&
          form.redirect_uri === asked.redirect_uri;
    if (!isProven || form.client_id !== "oaiapp_1" || form.resource !== `${this.url}/v1`)
      return refuse("invalid_grant");
    const count = ++this.grants;
    const claims = {
      iss: this.url,
      aud: "oaiapp_1",
      sub: "me",
      nonce: asked.nonce,
      exp: Date.now() / 1000 + 60,
      ...this.bent.claims,
    };
    const id_token = await new SignJWT(claims)
      .setProtectedHeader({ alg: "RS256" })
      .sign(this.bent.key ?? keys.privateKey);
    return Response.json({
      access_token: `access-${count}`,
      refresh_token: `refresh-${count}`,
      id_token,
      expires_in: 3600,
      scope: SCOPE,
      ...this.bent.grant,
    });
  }

  async respond(request) {
    if (request.headers.get("authorization") !== `Bearer access-${this.grants}`)
      return refuse({ message: "Bad token" }, 401);
    const body = await request.json();
    const isSupported =
      body.store === false &&
      !UNSUPPORTED.some((field) => field in body) &&
      body.tools?.every(({ type }) => type === "namespace") &&
      body.input.every(
        ({ role, type, namespace }) =>
          role !== "system" && type !== "configuration_update" && (type !== "function_call" || namespace),
      );
    if (!isSupported) return refuse({ code: "subscription_sharing_unsupported_capability", message: "Unsupported" });
    return (
      this.bent.response?.() ??
      fetch(`${this.scene.model.url}/v1/responses`, { method: "POST", body: JSON.stringify(body), proxy: false })
    );
  }

  /** Runs the command, and does what the user's browser would. */
  async login(...flags) {
    const link = join(this.scene.top, "link");
    const browser = join(this.scene.top, "browser");
    this.scene.write(link, "");
    await Bun.write(browser, `#!/bin/sh\ncp "\${1#file://}" "${link}"\n`);
    Bun.spawnSync(["chmod", "+x", browser]);
    const { done } = this.scene.spawn(["login", "chatgpt", "--yes", ...flags], {
      env: { COPPICE_CHATGPT_URL: this.url, BROWSER: browser },
    });
    const href = () => /href="([^"]+)"/.exec(this.scene.read(link))?.[1];
    await until(() => href() || Bun.peek.status(done) !== "pending");
    if (href()) await fetch(href().replaceAll("&amp;", "&"), { proxy: false });
    return done;
  }

  /** The adapter alone, on this home. */
  connect() {
    const p = connect("openai-chat", () => ({}));
    p.source.home = this.scene.home;
    return p;
  }

  async [Symbol.asyncDispose]() {
    await this.scene[Symbol.asyncDispose]();
    this.server.stop(true);
  }
}
