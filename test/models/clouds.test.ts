// Azure, Bedrock and Vertex, each against a mock on loopback of what its vendor documents.
import { describe, expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { callsOf, textOf } from "../../src/base/message.ts";
import { defaultModel, findModel, resolveModel } from "../../src/models/resolve.ts";
import { Scene } from "../support/scene.ts";
import { connect, event, KEY, prompt, result, streamOf } from "./support.ts";

const INPUT = { path: "hi.txt", content: "Hi" };
const writing = ({ results }) =>
  results.length > 0 ? { text: "Done." } : { reasoning: "Hm", calls: [{ name: "write", input: INPUT }] };

/** `answer` is given each request, and a function that hands a body to the scripted model. */
function cloud(answer) {
  const p = connect("openai-chat", writing);
  const seen = [];
  const relay = (path, body) =>
    fetch(`${p.url}/v1/${path}`, { method: "POST", body: JSON.stringify(body), proxy: false });
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(http) {
      const text = await http.text();
      const path = http.url.slice(server.url.origin.length);
      seen.push({ path, headers: http.headers.toJSON(), body: text.startsWith("{") ? JSON.parse(text) : text });
      return answer(seen.at(-1), relay);
    },
  });
  p.source.providers = {};
  const stop = () => [p.stop(), server.stop(true)];
  return { ...p, seen, url: server.url.origin, [Symbol.dispose]: stop };
}

async function roundTrip(c, name, request) {
  const first = await c.ask(undefined, { name, ...request });
  expect(first).toMatchObject({ kind: "reply" });
  const [call] = callsOf(first.reply);
  const second = await c.ask([prompt("hi"), first.reply, result(call, "ok")], { name, ...request });
  expect(second).toMatchObject({ kind: "reply" });
  expect([call.input, textOf(second.reply), second.spent.usd > 0]).toEqual([INPUT, "Done.", true]);
}

describe("Azure", () => {
  test.each(["/", "/openai/v1/", "/openai/responses?api-version=2025-04-01-preview"])(
    "by an endpoint that ends in %s",
    async (end) => {
      using c = cloud(({ body }, relay) => relay("responses", body));
      c.source.env = { AZURE_OPENAI_API_KEY: KEY, AZURE_OPENAI_ENDPOINT: c.url + end };
      await roundTrip(c, "azure/gpt-6.2-sol");
      const { path, headers, body } = c.seen[1];
      expect([path, headers["api-key"], headers.authorization]).toEqual(["/openai/v1/responses", KEY, undefined]);
      expect(body).toMatchObject({ model: "gpt-6.2-sol", store: false, tools: [{ strict: false }] });
      expect(body.input.map(({ type }) => type)).toContain("reasoning");
    },
  );
});

/** One message of AWS's event stream: two lengths, a checksum, the headers, the payload and another checksum. */
function frame(name, payload, kind = "event") {
  const number = (value, bytes) => Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
  const checked = (bytes) => Buffer.concat([bytes, number(Bun.hash.crc32(bytes), 4)]);
  const fields = { ":message-type": kind, [`:${kind}-type`]: name, ":content-type": "application/json" };
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([key, value]) => [
      number(key.length, 1),
      Buffer.from(key),
      number(7, 1),
      number(value.length, 2),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = checked(Buffer.concat([number(16 + headers.length + body.length, 4), number(headers.length, 4)]));
  return checked(Buffer.concat([prelude, headers, body]));
}

const framed = (...frames) =>
  new Response(Buffer.concat([frame("messageStart", { role: "assistant" }), ...frames]), {
    headers: { "content-type": "application/vnd.amazon.eventstream", "x-amzn-requestid": "1" },
  });
const awsError = (status, type, message) =>
  Response.json({ message }, { status, headers: { "x-amzn-errortype": type } });

function converse({ body }) {
  const isAnswered = body.messages.some(({ content }) => content.some((block) => block.toolResult));
  const delta = (contentBlockIndex, delta) => frame("contentBlockDelta", { contentBlockIndex, delta });
  const stop = (contentBlockIndex) => frame("contentBlockStop", { contentBlockIndex });
  const calling = [
    delta(0, { reasoningContent: { text: "Hm" } }),
    delta(0, { reasoningContent: { signature: "c2ln" } }),
    stop(0),
    frame("contentBlockStart", { contentBlockIndex: 1, start: { toolUse: { toolUseId: "tooluse_1", name: "write" } } }),
    delta(1, { toolUse: { input: JSON.stringify(INPUT) } }),
    stop(1),
  ];
  return framed(
    ...(isAnswered ? [delta(0, { text: "Done." }), stop(0)] : calling),
    frame("messageStop", { stopReason: isAnswered ? "end_turn" : "tool_use" }),
    frame("metadata", { usage: { inputTokens: 100, outputTokens: 10, totalTokens: 110 }, metrics: { latencyMs: 1 } }),
  );
}

describe("Bedrock", () => {
  const name = "amazon-bedrock/global.anthropic.claude-opus-5-5";
  const envOf = ({ url }, more = { AWS_BEARER_TOKEN_BEDROCK: KEY }) => ({
    AWS_REGION: "eu-west-1",
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    ...more,
  });

  test.each([
    [{ AWS_BEARER_TOKEN_BEDROCK: KEY }, new RegExp(`^Bearer ${KEY}$`)],
    [
      { AWS_ACCESS_KEY_ID: "AKIDTEST", AWS_SECRET_ACCESS_KEY: KEY },
      /^AWS4-HMAC-SHA256 Credential=AKIDTEST\/\d+\/eu-west-1\/bedrock\//,
    ],
  ])("makes a round trip with %j", async (credentials, authorization) => {
    using c = cloud(converse);
    c.source.env = envOf(c, credentials);
    await roundTrip(c, name, { mayWait: true });
    const { path, headers, body } = c.seen[1];
    expect([path, headers.authorization]).toEqual([
      `/model/${name.split("/")[1]}/converse-stream`,
      expect.stringMatching(authorization),
    ]);
    expect(body.messages[1].content[0].reasoningContent.reasoningText).toEqual({ text: "Hm", signature: "c2ln" });
    expect(body.messages[2].content.at(-1)).toEqual({ cachePoint: { type: "default", ttl: "1h" } });
  });

  test("works through the command, with a profile from the client's own files", async () => {
    using c = cloud(converse);
    await using scene = new Scene(() => ({ status: 400 }), { settings: { model: name } });
    const path = join(scene.top, "credentials");
    scene.write(path, `[work]\naws_access_key_id = AKIDWORK\naws_secret_access_key = ${KEY}\n`);
    const run = (AWS_PROFILE) =>
      scene.spawn(["run", "Greet me."], { env: envOf(c, { AWS_PROFILE, AWS_SHARED_CREDENTIALS_FILE: path }) }).done;
    expect(await run("work")).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect([scene.read("hi.txt"), c.seen[0].headers.authorization]).toEqual([
      "Hi",
      expect.stringContaining("AKIDWORK"),
    ]);
    expect(await run("none")).toMatchObject({ code: 1, stderr: expect.stringContaining("aws sso login") });
  });

  test.each([
    [
      "a denial",
      () => awsError(403, "AccessDeniedException", `No access for ${KEY}`),
      "failed",
      /for \[key\].*check the key/,
    ],
    [
      "an overflow",
      () => awsError(400, "ValidationException", "Input is too long for requested model."),
      "overflow",
      /too long/,
    ],
    [
      "a limit in the stream",
      () => framed(frame("throttlingException", { message: "Too many tokens" }, "exception")),
      "failed",
      /20 times/,
    ],
    ["a cut stream", () => framed(), "failed", /8 times/],
  ])("%s is told apart", async (_, answer, kind, cause) => {
    using c = cloud(answer);
    c.source.env = envOf(c);
    expect(await c.ask(undefined, { name })).toMatchObject({ kind, error: expect.stringMatching(cause) });
  });

  test("follows the tree's proxy", async () => {
    using c = cloud(converse);
    using proxy = cloud(converse);
    c.source.env = { ...envOf(c), HTTP_PROXY: proxy.url };
    expect([(await c.ask(undefined, { name })).kind, c.seen.length, proxy.seen.length]).toEqual(["reply", 0, 1]);
  });

  test("the end of the last request is marked behind many mails", async () => {
    using c = cloud(converse);
    c.source.env = envOf(c);
    const { reply } = await c.ask(undefined, { name });
    await c.ask([prompt("hi"), reply, result(callsOf(reply)[0], "ok"), ...Array(30).fill(prompt("mail"))], { name });
    expect(c.seen[1].body.messages[0]).toEqual(c.seen[0].body.messages[0]);
  });
});

describe("Vertex", () => {
  const gemini = "google-vertex/gemini-3.1-pro-preview";
  function vertex({ path, body }, relay) {
    if (path === "/token") {
      if (body.includes("revoked")) return Response.json({ error: "invalid_grant" }, { status: 400 });
      return Response.json({ access_token: "ya29.fresh", expires_in: 3600, token_type: "Bearer" });
    }
    if (path.includes("/anthropic/")) return relay("messages", { ...body, model: "claude-opus-5-6" });
    const isAnswered = JSON.stringify(body).includes("functionResponse");
    const part = isAnswered ? { text: "Done." } : { functionCall: { name: "write", args: INPUT } };
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 7, totalTokenCount: 107 };
    return streamOf(
      event({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }),
    );
  }
  const user = ({ url }, refresh_token = "r") => ({
    type: "authorized_user",
    client_id: "c",
    client_secret: "s",
    refresh_token,
    quota_project_id: "payer",
    token_uri: `${url}/token`,
  });
  function signIn(c, scene, credentials) {
    scene.write(
      join(scene.env.HOME, ".config/gcloud/application_default_credentials.json"),
      JSON.stringify(credentials),
    );
    c.source.env = {
      HOME: scene.env.HOME,
      GOOGLE_CLOUD_PROJECT: "mine",
      GOOGLE_CLOUD_LOCATION: "us-east5",
      GOOGLE_VERTEX_BASE_URL: c.url,
    };
  }
  const scratch = () => new Scene(() => ({ status: 400 }), { git: false, settings: { model: gemini } });
  const AT = "/v1/projects/mine/locations/us-east5/publishers";

  test("Gemini by an API key", async () => {
    using c = cloud(vertex);
    c.source.env = { GOOGLE_CLOUD_API_KEY: KEY, GOOGLE_VERTEX_BASE_URL: c.url };
    await roundTrip(c, gemini);
    const path = "/v1/publishers/google/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse";
    expect(c.seen[1]).toMatchObject({ path, headers: { "x-goog-api-key": KEY } });
    expect(await findModel("opus", gemini, c.source)).toBeUndefined();
  });

  test("Gemini through the command, by gcloud's login, whose token is fetched once", async () => {
    using c = cloud(vertex);
    await using scene = scratch();
    signIn(c, scene, user(c));
    const ran = await scene.spawn(["run", "--auto", "Greet me."], { env: c.source.env }).done;
    expect(ran).toMatchObject({ code: 0, stdout: "Done.\n" });
    const path = `${AT}/google/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse`;
    expect(c.seen.map((each) => each.path)).toEqual(["/token", path, path]);
    expect(c.seen[2].headers).toMatchObject({ authorization: "Bearer ya29.fresh", "x-goog-user-project": "payer" });
    expect(JSON.stringify(c.seen)).not.toContain("withheld");
  });

  test("Claude, whose name goes in the URL", async () => {
    using c = cloud(vertex);
    await using scene = scratch();
    signIn(c, scene, user(c));
    await roundTrip(c, "google-vertex/claude-opus-5-6");
    const { path, body } = c.seen[2];
    expect([path, body.model]).toEqual([`${AT}/anthropic/models/claude-opus-5-6:streamRawPredict`, undefined]);
    expect(body).toMatchObject({
      anthropic_version: "vertex-2023-10-16",
      stream: true,
      thinking: { type: "adaptive" },
    });
  });

  test("a service account signs its own token", async () => {
    using c = cloud(vertex);
    await using scene = scratch();
    const private_key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
      type: "pkcs8",
      format: "pem",
    });
    signIn(c, scene, { type: "service_account", client_email: "bot@example.com", private_key });
    // Should the library ever ask Google for a token, that request ends here.
    c.source.env.HTTPS_PROXY = c.url;
    await roundTrip(c, gemini);
    const claims = JSON.parse(Buffer.from(c.seen[0].headers.authorization.split(".")[1], "base64url").toString());
    expect(claims).toMatchObject({ iss: "bot@example.com", scope: expect.stringContaining("cloud-platform") });
  });

  test("a revoked login fails at once, with the way out", async () => {
    using c = cloud(vertex);
    await using scene = scratch();
    signIn(c, scene, user(c, "revoked"));
    expect([(await c.ask(undefined, { name: gemini })).error, c.seen.length]).toEqual([
      expect.stringMatching(/invalid_grant.*gcloud auth/),
      1,
    ]);
  });
});

test("a cloud's own credentials are used only when the cloud is named", async () => {
  const source = {
    providers: {},
    logins: {},
    home: "/nonexistent",
    env: { AWS_PROFILE: "work", AWS_REGION: "eu-west-1" },
  };
  const near = "amazon-bedrock/eu.anthropic.claude-sonnet-4-6";
  await expect(defaultModel(source)).rejects.toMatchObject({ code: "no_model" });
  expect(await findModel("opus", "ollama/x", source)).toBeUndefined();
  expect((await findModel("opus", near, source)).name).toStartWith("amazon-bedrock/eu.anthropic.claude-opus");
  expect((await resolveModel(near, source)).spec.baseUrl).toBe("https://bedrock-runtime.eu-west-1.amazonaws.com");
  source.env.AWS_REGION = "example.com/";
  await expect(resolveModel(near, source)).rejects.toThrow("Set AWS_REGION");
});
