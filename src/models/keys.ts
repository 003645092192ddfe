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
  azure: "AZURE_OPENAI_API_KEY",
  "amazon-bedrock": "AWS_BEARER_TOKEN_BEDROCK",
  "google-vertex": "GOOGLE_CLOUD_API_KEY",
} as const;

export type CatalogueProvider = keyof typeof KEY_VARIABLES;

/** Sent as a bearer token, as Claude Code sends it. */
export const BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN";

const ALTERNATIVES: Partial<Record<CatalogueProvider, string[]>> = {
  anthropic: [BEARER_VARIABLE],
  google: ["GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
  azure: ["AZURE_API_KEY"],
};

/** The usual one first, then those that the vendor's SDK or other agents read. */
export function keyVariablesOf(provider: CatalogueProvider): string[] {
  return [KEY_VARIABLES[provider], ...(ALTERNATIVES[provider] ?? [])];
}

/** A key that is exported beside one of these belongs to that URL, not to the vendor. */
export const URL_VARIABLES: Partial<Record<CatalogueProvider, string>> = {
  anthropic: "ANTHROPIC_BASE_URL",
  openai: "OPENAI_BASE_URL",
  google: "GOOGLE_GEMINI_BASE_URL",
};

/** Where Azure, Bedrock and Vertex are, and which files hold their credentials. None is a secret. */
const CLOUD_VARIABLES = `
  AZURE_OPENAI_ENDPOINT AZURE_OPENAI_BASE_URL AZURE_OPENAI_RESOURCE_NAME
  AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ENDPOINT_URL_BEDROCK_RUNTIME
  GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS GOOGLE_VERTEX_BASE_URL CLOUDSDK_CONFIG
  ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION
`;

/** All that says where a catalogue provider is, and its key. AWS's access keys are left out, since commands would get them. */
export function providerVariables(): string[] {
  const keys = Object.keys(KEY_VARIABLES).filter(inCatalogue).flatMap(keyVariablesOf);
  return [...keys, ...Object.values(URL_VARIABLES), ...CLOUD_VARIABLES.trim().split(/\s+/)];
}

/**
 * The other variables from which pi-ai, the vendors' SDKs and their agents read a key to a model. Credentials that open
 * a whole cloud or forge, such as AWS_SECRET_ACCESS_KEY and GITHUB_TOKEN, are not here, since commands need them.
 */
const OTHER_VARIABLES = `
  ANTHROPIC_ADMIN_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_AWS_API_KEY ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_API_KEY
  ANTHROPIC_FOUNDRY_AUTH_TOKEN ANTHROPIC_IDENTITY_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_API_KEY CLAUDE_CODE_OAUTH_TOKEN
  CLAUDE_CODE_OAUTH_REFRESH_TOKEN
  OPENAI_ADMIN_KEY OPENAI_CUSTOM_HEADERS CODEX_API_KEY CODEX_ACCESS_TOKEN
  AZURE_API_KEY AZURE_COGNITIVE_SERVICES_API_KEY AZURE_OPENAI_AD_TOKEN
  GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GOOGLE_VERTEX_API_KEY
  CLOUDFLARE_API_KEY COPILOT_GITHUB_TOKEN HUGGING_FACE_HUB_TOKEN HUGGINGFACE_API_KEY
  QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY
  QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_TEAM_CN_API_KEY DASHSCOPE_API_KEY ALIBABA_CODING_PLAN_API_KEY
  XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_CN_API_KEY XIAOMI_TOKEN_PLAN_SGP_API_KEY
  AI21_API_KEY ARK_API_KEY CHUTES_API_KEY CO_API_KEY CODESTRAL_API_KEY COHERE_API_KEY DEEPINFRA_API_KEY GROK_API_KEY
  LITELLM_API_KEY LLAMA_API_KEY LMSTUDIO_API_KEY META_MODEL_API_KEY NEBIUS_API_KEY NOVITA_API_KEY OLLAMA_API_KEY
  PERPLEXITY_API_KEY POE_API_KEY RADIUS_API_KEY REQUESTY_API_KEY SAMBANOVA_API_KEY SILICONFLOW_API_KEY
  TOGETHER_AI_API_KEY TYPESAFE_API_KEY VENICE_API_KEY ZHIPU_API_KEY ZHIPUAI_API_KEY
`;

const VARIABLES = new Set<string>([...Object.values(KEY_VARIABLES), ...OTHER_VARIABLES.trim().split(/\s+/)]);

/** `named` are the variables that the settings give as an `apiKeyEnv`. */
export function isProviderKey(variableName: string, named: readonly string[] = []): boolean {
  return VARIABLES.has(variableName) || named.includes(variableName);
}

export function inCatalogue(provider: string): provider is CatalogueProvider {
  return Object.hasOwn(KEY_VARIABLES, provider);
}

/** The URL variables that must be passed on with these variables, lest a gateway's key go to the vendor. */
export function missingUrlVariables(names: readonly string[]): string[] {
  return Object.entries(URL_VARIABLES)
    .filter(
      ([id, url]) => inCatalogue(id) && keyVariablesOf(id).some((name) => names.includes(name)) && !names.includes(url),
    )
    .map(([, url]) => url);
}
