import type { Api, Model } from "@earendil-works/pi-ai";
import { CHATGPT } from "./chatgpt/session.ts";
import type { CatalogueProvider } from "./keys.ts";

/** A model as pi-ai describes it. */
export type Spec = Model<Api>;

/** Each list is loaded alone, because all of them together take longer than the rest of a cold start. */
const LISTS: Record<CatalogueProvider, () => Promise<Record<string, Record<string, { type?: string }>>>> = {
  anthropic: () => import("@earendil-works/pi-ai/providers/anthropic.models"),
  openai: () => import("@earendil-works/pi-ai/providers/openai.models"),
  google: () => import("@earendil-works/pi-ai/providers/google.models"),
  openrouter: () => import("@earendil-works/pi-ai/providers/openrouter.models"),
  deepseek: () => import("@earendil-works/pi-ai/providers/deepseek.models"),
  xai: () => import("@earendil-works/pi-ai/providers/xai.models"),
  "vercel-ai-gateway": () => import("@earendil-works/pi-ai/providers/vercel-ai-gateway.models"),
  opencode: () => import("@earendil-works/pi-ai/providers/opencode.models"),
  zai: () => import("@earendil-works/pi-ai/providers/zai.models"),
  moonshotai: () => import("@earendil-works/pi-ai/providers/moonshotai.models"),
  "kimi-coding": () => import("@earendil-works/pi-ai/providers/kimi-coding.models"),
  minimax: () => import("@earendil-works/pi-ai/providers/minimax.models"),
  mistral: () => import("@earendil-works/pi-ai/providers/mistral.models"),
  groq: () => import("@earendil-works/pi-ai/providers/groq.models"),
  cerebras: () => import("@earendil-works/pi-ai/providers/cerebras.models"),
  fireworks: () => import("@earendil-works/pi-ai/providers/fireworks.models"),
  together: () => import("@earendil-works/pi-ai/providers/together.models"),
  baseten: () => import("@earendil-works/pi-ai/providers/baseten.models"),
  nvidia: () => import("@earendil-works/pi-ai/providers/nvidia.models"),
  meta: () => import("@earendil-works/pi-ai/providers/meta.models"),
  xiaomi: () => import("@earendil-works/pi-ai/providers/xiaomi.models"),
  "ant-ling": () => import("@earendil-works/pi-ai/providers/ant-ling.models"),
  "qwen-token-plan": () => import("@earendil-works/pi-ai/providers/qwen-token-plan.models"),
  "minimax-cn": () => import("@earendil-works/pi-ai/providers/minimax-cn.models"),
  "zai-coding-cn": () => import("@earendil-works/pi-ai/providers/zai-coding-cn.models"),
  huggingface: () => import("@earendil-works/pi-ai/providers/huggingface.models"),
  azure: () => import("@earendil-works/pi-ai/providers/azure.models"),
  "amazon-bedrock": () => import("@earendil-works/pi-ai/providers/amazon-bedrock.models"),
  "google-vertex": () => import("@earendil-works/pi-ai/providers/google-vertex.models"),
};

/** A strong coding model of each provider that has a clear one. */
export const DEFAULT_IDS: Partial<Record<CatalogueProvider | typeof CHATGPT, string>> = {
  anthropic: "claude-opus-5-6",
  openai: "gpt-6.2-sol",
  google: "gemini-pro-latest",
  openrouter: "anthropic/claude-sonnet-5.6",
  deepseek: "deepseek-v4-pro",
  xai: "grok-4.7",
  "vercel-ai-gateway": "anthropic/claude-sonnet-5.6",
  opencode: "claude-sonnet-5-6",
  zai: "glm-5.4",
  moonshotai: "kimi-k3.1-pro",
  "kimi-coding": "kimi-for-coding",
  minimax: "MiniMax-M4",
  mistral: "mistral-large-latest",
  groq: "openai/gpt-oss-120b",
  cerebras: "gpt-oss-120b",
  azure: "gpt-6.2-sol",
  "amazon-bedrock": "global.anthropic.claude-opus-5-5",
  "google-vertex": "gemini-3.1-pro-preview",
  chatgpt: "gpt-6.2-sol",
};

export const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const loaded = new Map<CatalogueProvider, Promise<Map<string, Spec>>>();

/** The chat models of a provider, by id. */
export function catalogueOf(provider: CatalogueProvider): Promise<Map<string, Spec>> {
  return loaded.getOrInsertComputed(provider, async () => {
    const entries = Object.values(await LISTS[provider]()).flatMap((list) => Object.values(list));
    const specs = entries.filter((entry): entry is Spec => entry.type === "chat");
    return byId([...specs.map(withPlainApi), ...(provider === "google-vertex" ? await claudesOnVertex() : [])]);
  });
}

/** OpenAI's reasoning models, with no price, since a plan has none for a token. Not every plan has them all. */
export async function planCatalogue(): Promise<Map<string, Spec>> {
  const specs = [...(await catalogueOf("openai")).values()].filter(
    ({ id, reasoning }) => reasoning && id.startsWith("gpt-"),
  );
  return byId(specs.map((spec) => ({ ...spec, provider: CHATGPT, cost: NO_COST })));
}

/** Only how a Claude thinks. Its other traits need beta features that gateways and clouds may not pass on. */
export function thinkingOf({ compat, thinkingLevelMap }: Spec): Pick<Spec, "compat" | "thinkingLevelMap"> {
  const { forceAdaptiveThinking } = (compat ?? {}) as { forceAdaptiveThinking?: boolean };
  return { compat: { forceAdaptiveThinking }, thinkingLevelMap };
}

function byId(specs: Spec[]): Map<string, Spec> {
  return new Map(specs.map((spec) => [spec.id, spec]));
}

/** Azure's v1 API is OpenAI's, but for the header of the key. */
function withPlainApi(spec: Spec): Spec {
  return spec.api === "azure-openai-responses" ? { ...spec, api: "openai-responses" } : spec;
}

/** pi-ai lists only Gemini there. Vertex has Anthropic's names, but for an @ before a date. */
async function claudesOnVertex(): Promise<Spec[]> {
  return [...(await catalogueOf("anthropic")).values()].map((spec) => ({
    ...spec,
    ...thinkingOf(spec),
    id: spec.id.replace(/-(?=\d{8}$)/, "@"),
    provider: "google-vertex",
  }));
}
