// From the names that people write to models that can be called.

import { nearest } from "../base/near.ts";
import { hasCode, Refusal } from "../base/refusal.ts";
import { foldName, oneLine } from "../base/text.ts";
import { catalogueOf, DEFAULT_IDS } from "./catalogue.ts";
import { CHATGPT } from "./chatgpt/session.ts";
import { inCatalogue, KEY_VARIABLES } from "./keys.ts";
import { type Model, modelIdsOf, modelOf } from "./model.ts";
import { providerIds, providerOf, requireUsable } from "./provider.ts";
import type { ModelSource, Provider } from "./provider-types.ts";

export type { Model } from "./model.ts";

export interface ModelRow {
  name: string;
  contextTokens: number;
  outputTokens: number;
  reasoning: boolean;
  images: boolean;
  /** USD per million tokens; null if unknown. */
  price: { input: number; output: number } | null;
  /** Its provider has a key, or needs none. */
  available: boolean;
}

/** Throws `unknown_model` or `no_credential`. Loads no more than the one provider's part of the catalogue. */
export async function resolveModel(name: string, source: ModelSource): Promise<Model> {
  const model = await lookUp(name, source);
  if (model) return model;
  const near = await nearModels(name, source);
  const hint = near.length > 0 ? ` Did you mean ${near.join(", ")}?` : "";
  throw new Refusal(
    "unknown_model",
    `There is no model "${oneLine(name)}".${hint} Names are provider/model: \`coppice models --all\` lists them, ` +
      `and "providers" in config.json adds more.`,
  );
}

/** What an agent file pins, among the models that the user can call. The provider of `near` is tried first. */
export async function findModel(wanted: string, near: string, source: ModelSource): Promise<Model | undefined> {
  const pin = wanted.trim().replace(/\[1m\]$/i, "");
  const exact = await lookUp(pin, source).catch(unlessRefused);
  if (exact) return exact;
  const home = near.split("/")[0];
  const providers = providersOf(source).filter(
    ({ id, keyProblem, isAmbient }) => !keyProblem && (!isAmbient || id === home),
  );
  // Bedrock lists each model once for every geography, and a child must stay in its parent's.
  const geography = /^amazon-bedrock\/(\w+\.)\w+\./.exec(near)?.[1] ?? "";
  for (const provider of providers.sort((a, b) => Number(b.id === home) - Number(a.id === home))) {
    const id = matchModelId(
      pin,
      (await modelIdsOf(provider)).filter((id) => provider.id !== home || id.startsWith(geography)),
    );
    const model = id && (await lookUp(`${provider.id}/${id}`, source).catch(unlessRefused));
    if (model) return model;
  }
  return undefined;
}

export async function defaultModel(source: ModelSource): Promise<string> {
  // A key under another name may be there for something else, as GOOGLE_API_KEY is for maps.
  const isSecondChoice = ({ id, keyVariable }: Provider) =>
    Number(inCatalogue(id) && Boolean(keyVariable) && keyVariable !== KEY_VARIABLES[id]);
  for (const provider of providersOf(source).sort((a, b) => isSecondChoice(a) - isSecondChoice(b))) {
    const id = provider.keyProblem || provider.isAmbient ? undefined : await defaultIdOf(provider);
    if (id) return `${provider.id}/${id}`;
  }
  throw new Refusal(
    "no_model",
    [
      "No model is set up. Do one of these:",
      "  set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY",
      "  run `coppice login` to store a key for one of those or another provider",
      "  run `coppice login chatgpt` to use a ChatGPT plan",
      "  pass --model ollama/NAME, lmstudio/NAME or llamacpp/NAME for a local server",
      "`coppice demo` needs no model.",
    ].join("\n"),
  );
}

export async function listModels(source: ModelSource, { all = false } = {}): Promise<ModelRow[]> {
  const rows: ModelRow[] = [];
  for (const provider of providersOf(source).filter((provider) => all || !provider.keyProblem)) {
    for (const id of await modelIdsOf(provider)) {
      const model = await modelOf(provider, id);
      if (!model) continue;
      const { name, contextTokens, outputTokens, priced, spec } = model;
      const price = priced ? { input: spec.cost.input, output: spec.cost.output } : null;
      const images = spec.input.includes("image");
      rows.push({
        name,
        contextTokens,
        outputTokens,
        reasoning: spec.reasoning,
        images,
        price,
        available: !provider.keyProblem,
      });
    }
  }
  return rows;
}

export function listProviders(): { id: string; keyVariable: string }[] {
  return Object.entries(KEY_VARIABLES).map(([id, keyVariable]) => ({ id, keyVariable }));
}

function providersOf(source: ModelSource): Provider[] {
  return providerIds(source).map((id) => providerOf(id, source));
}

async function lookUp(name: string, source: ModelSource): Promise<Model | undefined> {
  const [head = "", ...rest] = name.trim().split("/");
  const ids = providerIds(source);
  const providerId = ids.includes(head) ? head : ids.find((id) => foldName(id) === foldName(head));
  if (!providerId) return undefined;
  const provider = providerOf(providerId, source);
  const id = rest.join("/");
  const model =
    (await modelOf(provider, id)) ??
    (await modelOf(provider, (await modelIdsOf(provider)).find((known) => foldName(known) === foldName(id)) ?? ""));
  if (model) requireUsable(provider);
  return model;
}

function unlessRefused(error: unknown): undefined {
  if (!hasCode(error, "no_credential", "unknown_model")) throw error;
}

/** The id that names the same model as `pin`, or the newest of the family that it names. */
export function matchModelId(pin: string, ids: string[]): string | undefined {
  const bare = (id: string) => foldName(id.slice(id.lastIndexOf("/") + 1)).replace(/20\d{6}$/, "");
  const family = /^(sonnet|opus|haiku|fable)$/.exec(bare(pin))?.[0];
  const same = ids.find((id) => id === pin) ?? ids.find((id) => bare(id) === bare(pin));
  if (same || !family) return same;
  const members = ids.filter((id) => new RegExp(`${family}\\d+$`).test(bare(id)));
  return members.sort((a, b) => bare(b).localeCompare(bare(a)))[0];
}

/** Without a known favourite, the dearest model is taken for the strongest. */
async function defaultIdOf({ id, settings }: Provider): Promise<string | undefined> {
  const configured = Object.keys(settings.models ?? {})[0];
  if (id === CHATGPT && !settings.baseUrl) return DEFAULT_IDS[id];
  if (!inCatalogue(id) || (settings.baseUrl && settings.api)) return configured;
  if (DEFAULT_IDS[id]) return DEFAULT_IDS[id];
  return [...(await catalogueOf(id)).values()].sort((a, b) => b.cost.output - a.cost.output)[0]?.id;
}

/** Models that the user can call come first among equals. A name with no provider may be any part of one. */
async function nearModels(name: string, source: ModelSource): Promise<string[]> {
  const usableFirst = providersOf(source).sort((a, b) => Number(Boolean(a.keyProblem)) - Number(Boolean(b.keyProblem)));
  const names: string[] = [];
  for (const provider of usableFirst) for (const id of await modelIdsOf(provider)) names.push(`${provider.id}/${id}`);
  const [typed, folded] = [foldName(name), names.map(foldName)];
  const holding = name.includes("/") ? [] : names.filter((_, index) => folded[index]?.includes(typed));
  return holding.length > 0 ? holding.slice(0, 3) : nearest(typed, folded, 3).flatMap((index) => names[index] ?? []);
}
