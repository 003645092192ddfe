import type { Api, Model } from "@earendil-works/pi-ai";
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
};

/** A strong coding model of each provider that has a clear one. */
export const DEFAULT_IDS: Partial<Record<CatalogueProvider, string>> = {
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
};

const loaded = new Map<CatalogueProvider, Promise<Map<string, Spec>>>();

/** The chat models of a provider, by id. */
export function catalogueOf(provider: CatalogueProvider): Promise<Map<string, Spec>> {
  return loaded.getOrInsertComputed(provider, async () => {
    const entries = Object.values(await LISTS[provider]()).flatMap((list) => Object.values(list));
    return new Map(entries.filter((entry): entry is Spec => entry.type === "chat").map((spec) => [spec.id, spec]));
  });
}
