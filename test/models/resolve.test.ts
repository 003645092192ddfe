import { expect, test } from "bun:test";
import { getBuiltinProviders } from "@earendil-works/pi-ai/providers/all";
import { findEnvKeys } from "../../node_modules/@earendil-works/pi-ai/dist/env-api-keys.js";
import { loadApi } from "../../src/models/apis.ts";
import { isProviderKey, missingUrlVariables } from "../../src/models/keys.ts";
import { defaultModel, findModel, listModels, listProviders, resolveModel } from "../../src/models/resolve.ts";
import { connect, HOME, KEY } from "./support.ts";

const source = (env = {}, providers = {}, logins = {}) => ({ env: { HOME, ...env }, providers, logins, home: HOME });
const refusal = (name, from) => resolveModel(name, from).catch(({ code, message }) => `${code}: ${message}`);
const variablesOf = (provider) => findEnvKeys(provider, new Proxy({}, { get: () => "set" })) ?? [];
const OPUS = "anthropic/claude-opus-5-6";

test("every key variable of the catalogue is known as one", () => {
  expect(
    getBuiltinProviders()
      .flatMap(variablesOf)
      .filter((name) => !isProviderKey(name)),
  ).toEqual([]);
  expect(isProviderKey("PATH")).toBe(false);
});

test.each(listProviders())("$id has a default model by its usual variable", async ({ id, keyVariable }) => {
  const from = source({ [keyVariable]: "secret", AWS_REGION: "us-east-1", AZURE_OPENAI_RESOURCE_NAME: "mine" });
  const model = await resolveModel(await defaultModel(from), from);
  // pi-ai reads Bedrock's variable in another place.
  if (id !== "amazon-bedrock") expect(variablesOf(id)).toContain(keyVariable);
  expect([model.provider, model.secrets().key]).toEqual([id, "secret"]);
  expect(Bun.inspect(model)).not.toContain('"secret"');
  expect(await loadApi(model.spec.api)).toHaveProperty("streamSimple");
});

test("refusals name the next step", async () => {
  expect(await refusal(OPUS, source())).toMatch(/^no_credential.*ANTHROPIC_API_KEY.*coppice login anthropic/);
  expect(await refusal("anthropic/claude-opsu-5-6", source())).toMatch(/^unknown_model.*anthropic\/claude-opus-5-6/);
  expect(await refusal(OPUS, source({ ANTHROPIC_API_KEY: "sk-ant-oat01-x" }))).toContain("subscription");
  expect(await refusal("p/a", source({}, { p: {} }))).toContain("providers.p.baseUrl");
  await expect(defaultModel(source())).rejects.toMatchObject({ code: "no_model" });
});

test("a vendor's key goes to another URL only when told to", async () => {
  const [env, baseUrl] = [{ ANTHROPIC_API_KEY: "k" }, "http://127.0.0.1:1"];
  expect(await refusal(OPUS, source(env, { anthropic: { baseUrl } }, { anthropic: "k" }))).toStartWith("no_credential");
  const told = await resolveModel(OPUS, source(env, { anthropic: { baseUrl, apiKeyEnv: "ANTHROPIC_API_KEY" } }));
  const exported = await resolveModel(OPUS, source({ ...env, ANTHROPIC_BASE_URL: baseUrl }));
  const stored = await resolveModel(OPUS, source({ ANTHROPIC_BASE_URL: baseUrl }, {}, { anthropic: "k" }));
  expect([told, exported, stored].map((model) => model.spec.baseUrl)).toEqual([
    baseUrl,
    baseUrl,
    "https://api.anthropic.com",
  ]);
});

test("a local server needs no entry, and names forgive case", async () => {
  expect((await resolveModel("Ollama/qwen3:8b", source())).spec.baseUrl).toBe("http://127.0.0.1:11434/v1");
  expect((await resolveModel(" Anthropic/Claude-Opus-5.6", source({ ANTHROPIC_API_KEY: "k" }))).name).toBe(OPUS);
});

test("a pin finds what the user has, near the parent", async () => {
  const both = source({ ANTHROPIC_API_KEY: "k", OPENROUTER_API_KEY: "k" });
  const found = async (pin, near, from = both) => (await findModel(pin, near, from))?.name;
  expect(await found("opus", "ollama/x")).toBe(OPUS);
  expect(await found("sonnet", "openrouter/x")).toBe("openrouter/anthropic/claude-sonnet-5.6");
  expect(await found("anthropic/claude-haiku-4-5-20251001", OPUS, source({ OPENROUTER_API_KEY: "k" }))).toBe(
    "openrouter/anthropic/claude-haiku-4.5",
  );
  expect(await found("sonnet", "ollama/x", source())).toBeUndefined();
});

test("the list has what can be called, or all", async () => {
  const from = source({}, { p: { baseUrl: "http://127.0.0.1:1", models: { a: { context: 8000 } } } });
  expect(await listModels(from)).toMatchObject([{ name: "p/a", contextTokens: 8000, price: null, available: true }]);
  expect((await listModels(from, { all: true })).find((row) => row.name === OPUS).available).toBe(false);
});

test.each(["GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"])(
  "%s is a key for Gemini, after the usual one",
  async (name) => {
    const keyIn = async (env) => (await resolveModel(await defaultModel(source(env)), source(env))).secrets().key;
    expect([await keyIn({ [name]: "k" }), await keyIn({ [name]: "k", GEMINI_API_KEY: "usual" })]).toEqual([
      "k",
      "usual",
    ]);
  },
);

test("a key under another name does not displace a provider with its usual one", async () => {
  expect(await defaultModel(source({ GOOGLE_API_KEY: "maps", OPENROUTER_API_KEY: "k" }))).toStartWith("openrouter/");
});

test("ANTHROPIC_AUTH_TOKEN goes to the gateway as a bearer token, and the vendor's key does not", async () => {
  using p = connect("anthropic", () => ({ text: "ok" }));
  p.source.env = { ANTHROPIC_AUTH_TOKEN: KEY, ANTHROPIC_API_KEY: "vendor", ANTHROPIC_BASE_URL: p.url };
  await p.ask(undefined, { name: OPUS });
  const { headers } = p.requests[0];
  expect([headers.authorization, headers["x-api-key"]]).toEqual([`Bearer ${KEY}`, undefined]);
  expect(missingUrlVariables(["ANTHROPIC_AUTH_TOKEN"])).toEqual(["ANTHROPIC_BASE_URL"]);
  expect(await refusal(OPUS, source({ ANTHROPIC_AUTH_TOKEN: "sk-ant-oat01-x" }))).toContain("subscription");
});
