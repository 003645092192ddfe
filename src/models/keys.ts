/**
 * The catalogue providers and their key variables, in the order in which a default is sought. No two share a
 * variable, so a key is never tried at a provider that did not issue it.
 */
export const KEY_VARIABLES = {
  anthropic: "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
  google: "GEMINI_API_KEY",
  openrouter: "OPENROUTER_API_KEY",
  deepseek: "DEEPSEEK_API_KEY",
  xai: "XAI_API_KEY",
  "vercel-ai-gateway": "AI_GATEWAY_API_KEY",
  opencode: "OPENCODE_API_KEY",
  zai: "ZAI_API_KEY",
  moonshotai: "MOONSHOT_API_KEY",
  "kimi-coding": "KIMI_API_KEY",
  minimax: "MINIMAX_API_KEY",
  mistral: "MISTRAL_API_KEY",
  groq: "GROQ_API_KEY",
  cerebras: "CEREBRAS_API_KEY",
  fireworks: "FIREWORKS_API_KEY",
  together: "TOGETHER_API_KEY",
  baseten: "BASETEN_API_KEY",
  nvidia: "NVIDIA_API_KEY",
  meta: "META_API_KEY",
  xiaomi: "XIAOMI_API_KEY",
  "ant-ling": "ANT_LING_API_KEY",
  "qwen-token-plan": "QWEN_TOKEN_PLAN_API_KEY",
  "minimax-cn": "MINIMAX_CN_API_KEY",
  "zai-coding-cn": "ZAI_CODING_CN_API_KEY",
  huggingface: "HF_TOKEN",
} as const;

export type CatalogueProvider = keyof typeof KEY_VARIABLES;

/** The keys of providers that need an entry in the settings, or that Coppice does not use. They are secrets too. */
const OTHER_VARIABLES = [
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_OAUTH_TOKEN",
  "AWS_BEARER_TOKEN_BEDROCK",
  "AZURE_OPENAI_API_KEY",
  "CLAUDE_CODE_OAUTH_TOKEN",
  "CLOUDFLARE_API_KEY",
  "CODEX_API_KEY",
  "COPILOT_GITHUB_TOKEN",
  "GOOGLE_CLOUD_API_KEY",
  "GOOGLE_GENERATIVE_AI_API_KEY",
  "OPENAI_ADMIN_KEY",
  "QWEN_TOKEN_PLAN_CN_API_KEY",
  "QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY",
  "QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY",
  "QWEN_TOKEN_PLAN_TEAM_API_KEY",
  "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY",
  "RADIUS_API_KEY",
  "TYPESAFE_API_KEY",
  "XIAOMI_TOKEN_PLAN_AMS_API_KEY",
  "XIAOMI_TOKEN_PLAN_CN_API_KEY",
  "XIAOMI_TOKEN_PLAN_SGP_API_KEY",
];

const VARIABLES = new Set<string>([...Object.values(KEY_VARIABLES), ...OTHER_VARIABLES]);

export function isProviderKey(variableName: string): boolean {
  return VARIABLES.has(variableName);
}

export function inCatalogue(provider: string): provider is CatalogueProvider {
  return Object.hasOwn(KEY_VARIABLES, provider);
}
