import { unlessAborted } from "../base/abort.ts";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { foldName } from "../base/text.ts";
import { catalogueOf, NO_COST, planCatalogue, type Spec, thinkingOf } from "./catalogue.ts";
import { CHATGPT } from "./chatgpt/session.ts";
import { inCatalogue } from "./keys.ts";
import { LOCAL_URLS, own } from "./provider.ts";
import type { Provider, Secrets } from "./provider-types.ts";

export interface Model {
  /** `provider/model`. */
  name: string;
  provider: string;
  contextTokens: number;
  outputTokens: number;
  priced: boolean;
  silenceMs: number;
  spec: Spec;
  /** A function, so that printing or storing a model shows no key. */
  secrets(): Secrets & { env: Env };
  authorize?: Provider["authorize"];
}

const APIS = {
  "openai-chat": "openai-completions",
  "openai-responses": "openai-responses",
  anthropic: "anthropic-messages",
} as const;

const CONTEXT_TOKENS = 128_000;
const LOCAL_CONTEXT_TOKENS = 32_768;
const OUTPUT_TOKENS = 16_384;
/** Long, because some models reason in silence, and a local one reads a long prompt slowly. */
export const SILENCE_MS = 5 * 60_000;
/** Threads keep the history at the vendor and in pi-ai. Ours is in the store. */
const NO_THREADS = { supportsMessageThreads: false };
/** A ChatGPT plan refuses some of these. Without the rest, tools are at the top, where dialects.ts looks for them. */
const PLAN_COMPAT = {
  supportsMaxOutputTokens: false,
  supportsMidConvoEffort: false,
  supportsToolSearch: false,
  supportsAdditionalTools: false,
};
/** This makes pi-ai send `strict: false`. Without that, the Responses API makes every optional argument required. */
const COMPAT_DEFAULTS: Record<string, object> = { "openai-responses": { supportsStrictMode: true } };

/** An entry with both a URL and a format stands alone, whatever its name. */
async function listedBy({ id, settings, key }: Provider): Promise<Map<string, Spec> | undefined> {
  if (id === CHATGPT && !settings.baseUrl) return planCatalogue();
  if (!inCatalogue(id) || (settings.baseUrl && settings.api)) return undefined;
  const listed = await catalogueOf(id);
  // Vertex takes an API key only for Google's own models.
  return id === "google-vertex" && key ? new Map(listed.entries().filter(([, { api }]) => api === id)) : listed;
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

  const base = known ?? (await withClaudeThinking(unlistedSpec(provider, id, listed?.values().next().value)));
  const { context = base.contextWindow, reasoning = base.reasoning, images, price } = settings ?? {};
  const output = settings?.output ?? Math.min(base.maxTokens, Math.floor(context / 4));
  // The clients add their paths to the end of the URL, so its query is kept apart.
  const [, url = "", query] = /^([^?#]*)(?:\?([^#]*))?/.exec(provider.baseUrl ?? base.baseUrl) ?? [];
  const isAnthropic = base.api === APIS.anthropic;
  const spec: Spec = {
    ...base,
    // These two clients add the version themselves.
    baseUrl: url.replace(isAnthropic || base.api === "mistral-conversations" ? /(\/v1)?\/*$/ : /\/*$/, ""),
    reasoning,
    input: (images ?? base.input.includes("image")) ? ["text", "image"] : ["text"],
    cost: price ? { cacheRead: price.input, cacheWrite: price.input, ...price } : base.cost,
    compat: {
      ...COMPAT_DEFAULTS[base.api],
      ...base.compat,
      ...(isAnthropic && NO_THREADS),
      ...(provider.id === CHATGPT && PLAN_COMPAT),
    },
  } as Spec;
  const { key, isBearer, env } = provider;
  const { headers, silenceSeconds } = provider.settings;
  return {
    name: `${provider.id}/${id}`,
    provider: provider.id,
    contextTokens: context,
    outputTokens: output,
    // The catalogue writes an unknown price as zero.
    priced: Boolean(price) || local || base.cost.output > 0 || (Boolean(known) && id.endsWith(":free")),
    silenceMs: silenceSeconds ? silenceSeconds * 1000 : SILENCE_MS,
    spec,
    secrets: () => ({ key, isBearer, headers, query, env }),
    authorize: provider.authorize,
  };
}

/** The model with credentials that are good now. */
export async function authorized(model: Model, signal: AbortSignal): Promise<Model> {
  if (!model.authorize) return model;
  const [fixed, fresh] = [model.secrets(), await unlessAborted(model.authorize(), signal)];
  return { ...model, secrets: () => ({ ...fixed, ...fresh, headers: { ...fresh.headers, ...fixed.headers } }) };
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
    // pi-ai gives a model that does not reason a system message, which a ChatGPT plan refuses.
    reasoning: provider.id === CHATGPT,
    // Many chat servers refuse an image, and it would stay in the history.
    input: isChat ? ["text"] : ["text", "image"],
    cost: NO_COST,
    contextWindow: local ? LOCAL_CONTEXT_TOKENS : CONTEXT_TOKENS,
    maxTokens: OUTPUT_TOKENS,
    compat: isChat ? { supportsStore: false, maxTokensField: local ? "max_tokens" : undefined } : undefined,
  } as Spec;
}

/** Each Claude takes one form of `thinking` and some efforts, under whatever name a gateway has for it. */
async function withClaudeThinking(spec: Spec): Promise<Spec> {
  if (spec.api !== APIS.anthropic || !/claude/i.test(spec.id)) return spec;
  const claudes = [...(await catalogueOf("anthropic")).values()].sort((a, b) => b.id.length - a.id.length);
  const same = claudes.find(({ id }) => foldName(spec.id).includes(foldName(id)));
  return same ? { ...spec, ...thinkingOf(same) } : spec;
}
