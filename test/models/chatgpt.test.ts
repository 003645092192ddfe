// Sign in with ChatGPT, against a mock on loopback of what OpenAI documents for open-source tools.
import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { connect as connectGuest } from "../guests/support.ts";
import { Scene, until } from "../support/scene.ts";
import { connect } from "./support.ts";

const [keys, otherKeys] = await Promise.all([generateKeyPair("RS256"), generateKeyPair("RS256")]);
const UNSUPPORTED = ["max_output_tokens", "prompt_cache_retention", "temperature", "previous_response_id", "metadata"];
const SCOPE = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
const name = "chatgpt/gpt-6.2-sol";
const refuse = (error, status = 400) => Response.json({ error }, { status });
const writing = ({ results }) =>
  results.length > 0
    ? { text: "Done." }
    : { reasoning: "Hm", calls: [{ name: "write", namespace: "coppice", input: { path: "hi.txt", content: "Hi" } }] };

/** `bent` changes what it answers. */
class OpenAI {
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

test("a user signs in under our name, works, signs out, and comes back to the same client", async () => {
  await using openai = new OpenAI();
  const { scene } = openai;
  expect(await scene.coppice("login", "chatgpt")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/background.*--yes/s),
  });
  expect(await openai.login()).toMatchObject({ code: 0 });
  expect(statSync(join(scene.home, "chatgpt.json")).mode & 0o777).toBe(0o600);

  expect(await scene.coppice("run", "Greet me.")).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(scene.read("hi.txt")).toBe("Hi");

  await scene.coppice("login", "chatgpt", "--remove");
  expect(openai.revoked).toEqual(["refresh-1"]);
  expect((await scene.coppice("run", "--model", name, "Hi")).stderr).toContain("coppice login chatgpt");

  await openai.login();
  const [first, second] = openai.authorizations;
  expect(first).toMatchObject({
    client_id: "dynamic_agent_client",
    agent_name_hint: "Coppice",
    scope: SCOPE,
    redirect_uri: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/auth\/callback$/),
  });
  expect([second.client_id, second.agent_name_hint, second.ext_agent_host_id]).toEqual([
    "oaiapp_1",
    undefined,
    first.ext_agent_host_id,
  ]);
});

test("a sign-in that cannot be proven stores no token", async () => {
  await using openai = new OpenAI();
  for (const [bent, cause] of [
    [{ callback: { code: "", error: "access_denied" } }, "access_denied"],
    [{ key: otherKeys.privateKey }, "signature"],
    [{ claims: { aud: "oaiapp_2" } }, "aud"],
    [{ claims: { iss: "http://127.0.0.1:1" } }, "iss"],
    [{ claims: { exp: 1 } }, "exp"],
    [{ claims: { nonce: "old" } }, "another sign-in"],
    [{ grant: { scope: "openid" } }, "plan was not allowed"],
    [{ callback: { client_id: "oaiapp_2" } }, "not for this client"],
  ]) {
    openai.bent = bent;
    expect((await openai.login()).stderr).toContain(cause);
    expect(openai.scene.read(join(openai.scene.home, "chatgpt.json"))).not.toContain("tokens");
  }
});

test("another account replaces the first only when that is asked for", async () => {
  await using openai = new OpenAI();
  await openai.login();
  openai.bent = { claims: { sub: "you" } };
  expect((await openai.login()).stderr).toContain("--new-account");
  expect((await openai.login("--new-account")).code).toBe(0);
  expect(openai.authorizations[2].client_id).toBe("dynamic_agent_client");
});

test("agents share one refresh, an outage keeps the tokens, and a refused refresh ends them", async () => {
  await using openai = new OpenAI({ grant: { expires_in: 1 } });
  await openai.login();
  using p = openai.connect();
  const ask = () => p.ask(undefined, { name });

  openai.bent.token = () => new Response(null, { status: 503 });
  expect((await ask()).error).toMatch(/8 times.*503/);
  openai.bent = {};
  expect((await Promise.all([ask(), ask(), ask()])).map(({ kind }) => kind)).toEqual(Array(3).fill("reply"));
  expect(openai.grants).toBe(2);

  openai.bent = { grant: { expires_in: 1 } };
  await openai.login();
  openai.bent.token = () => refuse({ code: "refresh_token_invalidated" }, 401);
  expect((await ask()).error).toMatch(/refresh_token_invalidated.*coppice login chatgpt/);
  await expect(ask()).rejects.toThrow("not signed in");
});

test("a spent plan fails at once, with the page that shows it", async () => {
  await using openai = new OpenAI({
    response: () => refuse({ code: "subscription_sharing_usage_limit_exceeded", message: "Limit" }, 429),
  });
  await openai.login();
  using p = openai.connect();
  expect((await p.ask(undefined, { name })).error).toMatch(/^chatgpt\/[\w.-]+: .*settings\/usage/);
});

test("another program's agents cannot use the plan", async () => {
  await using openai = new OpenAI();
  await openai.login();
  await using guest = await connectGuest(openai.scene);
  await guest.call("agent", { task: "Work.", isolation: "none" });
  expect(await guest.call("agent_wait")).toContain("on behalf of another program");
  expect(openai.scene.model.requests).toHaveLength(0);
});
