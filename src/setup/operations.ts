// What the user has set up: models, keys, types, settings and trust.
import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { saveSetting } from "../config/edit.ts";
import { explainSettings, ignoredSettings } from "../config/explain.ts";
import { removeLogin, saveLogin } from "../config/logins.ts";
import { projectOf } from "../config/lookup.ts";
import { loadSettings, trustOf } from "../config/settings.ts";
import { loadTypes, withSkills } from "../config/types.ts";
import * as field from "../core/operations/fields.ts";
import { type Context, lookupOf, operation, type User } from "../core/operations/operation.ts";
import type { Tx } from "../core/store/tables.ts";
import { inCatalogue, KEY_VARIABLES } from "../models/keys.ts";
import { LOCAL_URLS, own } from "../models/provider.ts";
import { defaultModel, findModel, listModels, listProviders, resolveModel } from "../models/resolve.ts";

/** The model that a new tree would get, or why there is none. */
export async function currentModel(
  context: Context<User, "environments">,
  at?: string,
): Promise<{ model: string | null; problem?: string }> {
  const settings = loadSettings(lookupOf(context, at));
  try {
    return { model: (await resolveModel(settings.model ?? (await defaultModel(settings)), settings)).name };
  } catch (error) {
    if (error instanceof Refusal) return { model: null, problem: error.message };
    throw error;
  }
}

export const models = operation({
  summary: "List the models that can be called, the one that a new tree would get, and the providers that take a key.",
  input: z.strictObject({ folder: field.folder, all: field.flag.describe("Those that lack a key too") }),
  query: true,
  needs: ["environments"],
  run: async (context, input) => ({
    ...(await currentModel(context, input.folder)),
    models: await listModels(loadSettings(lookupOf(context, input.folder)), input),
    providers: listProviders(),
  }),
});

export const useModel = operation({
  summary: "Make a model the default, in the user's settings.",
  input: z.strictObject({ model: field.word }),
  needs: ["environments", "home"],
  async run(context, input) {
    const { name } = await resolveModel(input.model, loadSettings(lookupOf(context)));
    await saveSetting(context.home, "model", name);
    return { model: name };
  },
});

export const addServer = operation({
  summary: "Add a model of an OpenAI-compatible server to the user's settings. The provider is named after the host.",
  input: z.strictObject({ baseUrl: field.word.describe("Such as http://127.0.0.1:8080/v1"), model: field.word }),
  needs: ["environments", "home"],
  async run(context, { baseUrl, model }) {
    const url = URL.parse(baseUrl);
    if (!url || !/^https?:$/.test(url.protocol))
      throw new Refusal("bad_input", "That is not a server's address. Write one like http://127.0.0.1:8080/v1.");
    const provider = [...LOCAL_URLS].find(([, usual]) => usual === baseUrl)?.[0] ?? url.host.replace(/\W+/g, "-");
    const isListed = own(own(loadSettings(lookupOf(context)).providers, provider)?.models, model) !== undefined;
    await saveSetting(context.home, ["providers", provider, "baseUrl"], baseUrl);
    if (!isListed) await saveSetting(context.home, ["providers", provider, "models", model], {});
    return { provider, model: `${provider}/${model}` };
  },
});

export const login = operation({
  summary: "Store a provider's API key in a file that only the user can read. Without a key, remove it.",
  input: z.strictObject({ provider: field.word, key: z.string().max(10_000).optional() }),
  needs: ["environments", "home"],
  run(context, { provider: asked, key }) {
    const known = [...Object.keys(loadSettings(lookupOf(context)).providers), ...listProviders().map(({ id }) => id)];
    const provider = known.find((id) => id.toLowerCase() === asked.toLowerCase());
    if (!provider)
      throw new Refusal("unknown_provider", `That is not a provider. Use one of these: ${known.join(", ")}.`);
    if (key === undefined) return { provider, changed: removeLogin(context.home, provider) };
    saveLogin(context.home, provider, key);
    const usual = inCatalogue(provider) ? KEY_VARIABLES[provider] : undefined;
    const replaced = own(loadSettings(lookupOf(context)).providers, provider)?.apiKeyEnv ?? usual;
    return (tx: Tx) => {
      // Trees that wait for the provider's variable go on with the stored key.
      for (const rootId of new Set(tx.agents.unfinished().map((agent) => agent.rootId))) {
        if (replaced && context.environments.missingSecretsOf(rootId).includes(replaced))
          context.environments.renew(tx, rootId, [replaced], {});
      }
      return { provider, changed: true };
    };
  },
});

export const types = operation({
  summary: "List the agent types, each with its source and its problems.",
  input: z.strictObject({ folder: field.folder }),
  query: true,
  needs: ["environments"],
  async run(context, input) {
    const lookup = lookupOf(context, input.folder);
    const settings = loadSettings(lookup);
    const found = loadTypes(lookup).map((type) => withSkills(lookup, type));
    const lacking = new Set<string | undefined>();
    for (const pinned of new Set(found.flatMap((type) => (type.model && !type.acp ? type.model : [])))) {
      if (!(await findModel(pinned, settings.model ?? "", settings))) lacking.add(pinned);
    }
    return found.map(({ name, description, tools, disallowedTools, model, source, problems, acp }) => ({
      name,
      description,
      engine: acp ? "acp" : "native",
      tools,
      disallowedTools,
      model: model ?? null,
      source,
      problems:
        !acp && lacking.has(model)
          ? [...problems, `Its model ${model} is not set up, so it uses its parent's.`]
          : problems,
    }));
  },
});

export const settings = operation({
  summary:
    "List the settings in force, each with where it comes from, and those that are ignored for want of trust. Secrets are masked.",
  input: z.strictObject({ folder: field.folder }),
  query: true,
  needs: ["environments"],
  async run(context, input) {
    const lookup = lookupOf(context, input.folder);
    const written = explainSettings(lookup);
    const { model, problem } = await currentModel(context, input.folder);
    const chosen = written.some(({ key }) => key === "model")
      ? []
      : [{ key: "model", value: model, source: "default" }];
    return {
      settings: [...chosen, ...written],
      ignored: ignoredSettings(lookup),
      notices: [...loadSettings(lookup).notices, ...(problem ? [problem] : [])],
    };
  },
});

export const trustWanted = operation({
  summary: "List what a project's own settings would do if they were trusted.",
  input: z.strictObject({ folder: field.folder }),
  query: true,
  needs: ["environments"],
  run(context, input) {
    const lookup = lookupOf(context, input.folder);
    return { project: projectOf(lookup.folder), ...trustOf(lookup) };
  },
});

export const trust = operation({
  summary:
    "Trust a project's own settings, as they were when `trustWanted` gave this hash. Without a hash, stop trusting them.",
  input: z.strictObject({ folder: field.folder, hash: field.word.optional() }),
  needs: ["environments"],
  run:
    (context, { folder: at, hash }) =>
    (tx: Tx) => {
      const lookup = lookupOf(context, at);
      const project = projectOf(lookup.folder);
      if (hash === undefined) tx.trust.remove(project);
      else if (hash === trustOf(lookup).hash) tx.trust.put(project, hash);
      else throw new Refusal("settings_changed", "The project's settings have changed since you saw them. Look again.");
      return { project, trusted: hash !== undefined };
    },
});
