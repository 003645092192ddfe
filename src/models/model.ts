import { Refusal } from "../base/refusal.ts";
import { catalogueOf, type Spec } from "./catalogue.ts";
import { inCatalogue } from "./keys.ts";
import { LOCAL_URLS, own, type Provider } from "./provider.ts";

export interface Model {
  /** `provider/model`. */
  name: string;
  provider: string;
  contextTokens: number;
  outputTokens: number;
  priced: boolean;
  spec: Spec;
  /** A function, so that printing or storing a model shows no key. */
  secrets(): { key?: string; headers?: Record<string, string> };
}

const APIS = {
  "openai-chat": "openai-completions",
  "openai-responses": "openai-responses",
  anthropic: "anthropic-messages",
} as const;

const CONTEXT_TOKENS = 128_000;
const LOCAL_CONTEXT_TOKENS = 32_768;
const OUTPUT_TOKENS = 16_384;
const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** An entry with both a URL and a format stands alone, whatever its name. */
async function listedBy({ id, settings }: Provider): Promise<Map<string, Spec> | undefined> {
  return inCatalogue(id) && !(settings.baseUrl && settings.api) ? catalogueOf(id) : undefined;
}

export async function modelIdsOf(provider: Provider): Promise<string[]> {
  const listed = (await listedBy(provider))?.keys() ?? [];
  return [...new Set([...Object.keys(provider.settings.models ?? {}), ...listed])];
}

/** A local server, and an entry that lists no models, are taken to have any model. */
export async function modelOf(provider: Provider, id: string): Promise<Model | undefined> {
  const listed = await listedBy(provider);
  const known = listed?.get(id);
  const settings = own(provider.settings.models, id);
  const local = LOCAL_URLS.has(provider.id);
  if (!id || (!known && !settings && !local && (listed || provider.settings.models))) return undefined;

  const base = known ?? unlistedSpec(provider, id, listed?.values().next().value);
  const { context = base.contextWindow, reasoning = base.reasoning, images, price } = settings ?? {};
  const output = settings?.output ?? Math.min(base.maxTokens, Math.floor(context / 4));
  const url = provider.baseUrl ?? base.baseUrl;
  const isAnthropic = base.api === APIS.anthropic;
  const spec: Spec = {
    ...base,
    // These two clients add the version themselves.
    baseUrl: url.replace(isAnthropic || base.api === "mistral-conversations" ? /(\/v1)?\/*$/ : /\/*$/, ""),
    reasoning,
    input: (images ?? base.input.includes("image")) ? ["text", "image"] : ["text"],
    cost: price ? { cacheRead: price.input, cacheWrite: price.input, ...price } : base.cost,
    // Threads keep the history at the vendor and in pi-ai. Ours is in the store.
    compat: isAnthropic ? { ...base.compat, supportsMessageThreads: false } : base.compat,
  } as Spec;
  return {
    name: `${provider.id}/${id}`,
    provider: provider.id,
    contextTokens: context,
    outputTokens: output,
    // The catalogue writes an unknown price as zero.
    priced: Boolean(price) || local || base.cost.output > 0 || (Boolean(known) && id.endsWith(":free")),
    spec,
    secrets: () => ({ key: provider.key, headers: provider.settings.headers }),
  };
}

/** A model that the catalogue lacks. It is reached as its `sibling` in the catalogue is, if it has one. */
function unlistedSpec(provider: Provider, id: string, sibling: Spec | undefined): Spec {
  const baseUrl = provider.baseUrl ?? sibling?.baseUrl;
  if (!baseUrl || !/^https?:\/\/./i.test(baseUrl)) {
    throw new Refusal(
      "unknown_model",
      `Set providers.${provider.id}.baseUrl to the server's address, such as http://127.0.0.1:8080/v1.`,
    );
  }
  const api = provider.settings.api ? APIS[provider.settings.api] : (sibling?.api ?? APIS["openai-chat"]);
  const isChat = api === APIS["openai-chat"];
  const local = LOCAL_URLS.has(provider.id);
  return {
    id,
    name: id,
    provider: provider.id,
    api,
    baseUrl,
    reasoning: false,
    // Many chat servers refuse an image, and it would stay in the history.
    input: isChat ? ["text"] : ["text", "image"],
    cost: NO_COST,
    contextWindow: local ? LOCAL_CONTEXT_TOKENS : CONTEXT_TOKENS,
    maxTokens: OUTPUT_TOKENS,
    compat: isChat ? { supportsStore: false, maxTokensField: local ? "max_tokens" : undefined } : undefined,
  } as Spec;
}
