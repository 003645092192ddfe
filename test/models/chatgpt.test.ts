import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { generateKeyPair } from "jose";
import { connect as connectGuest } from "../guests/support.ts";
import { OpenAI, refuse, SCOPE } from "./chatgpt-mock.ts";

const otherKeys = await generateKeyPair("RS256");
const name = "chatgpt/gpt-6.2-sol";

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
