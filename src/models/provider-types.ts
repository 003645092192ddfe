import type { Env } from "../base/env.ts";

export interface ModelSettings {
  context?: number;
  output?: number;
  reasoning?: boolean;
  images?: boolean;
  /** USD per million tokens. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
}

export interface ProviderSettings {
  api?: "openai-chat" | "openai-responses" | "anthropic";
  baseUrl?: string;
  apiKey?: string;
  apiKeyEnv?: string;
  headers?: Record<string, string>;
  silenceSeconds?: number;
  models?: Record<string, ModelSettings>;
}

export interface ModelSource {
  providers: Record<string, ProviderSettings>;
  env: Env;
  /** Stored keys, by provider. */
  logins: Record<string, string>;
  /** Where a sign-in is kept. */
  home: string;
}

/** What a request may carry and no error may show. */
export interface Secrets {
  key?: string;
  /** The key goes in `Authorization`, whatever the wire format. */
  isBearer?: boolean;
  headers?: Record<string, string>;
  query?: string;
  aws?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

export interface Provider {
  id: string;
  settings: ProviderSettings;
  /** Absent where the catalogue's own URL applies. */
  baseUrl?: string;
  key?: string;
  isBearer?: boolean;
  /** Gets credentials that expire, before each request. It throws a refusal if trying again cannot help. */
  authorize?(): Promise<Secrets>;
  /** Its credentials are there for other work too, so it is used only when it is named. */
  isAmbient?: boolean;
  /** The variable that its key came from, unless the settings or a login gave it. */
  keyVariable?: string;
  /** The client's, for its proxy and its certificates. */
  env: Env;
  /** Why it cannot be used until the user gives it a key. */
  keyProblem?: string;
}
