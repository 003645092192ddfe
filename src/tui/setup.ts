// Getting ready to work: a model, its key, and trust in the project.
import { join } from "node:path";
import { formatTokens } from "../base/format.ts";
import { Refusal } from "../base/refusal.ts";
import type { App } from "./app.ts";
import { choose } from "./panels/menu.ts";
import { textPager } from "./panels/pager.ts";
import { askSecret } from "./panels/secret.ts";

const OWN_SERVER = Symbol();

/** Asks at start for whatever stands between the user and a first message. */
export async function greet(app: App): Promise<void> {
  await offerTrust(app);
  const { model, problem } = await app.calls.call("models", {});
  app.defaultModel = model;
  if (!model && !app.next.model && !app.next.type && !app.agent) await setUpModel(app, problem);
}

/** Returns false if there is nothing to trust. */
export async function offerTrust(app: App): Promise<boolean> {
  const { wants, hash, trusted, project } = await app.calls.call("trustWanted", {});
  if (trusted || wants.length === 0) return false;
  const trusts = await choose(app, {
    title: "Trust this project's settings?",
    text: `Until you do, Coppice ignores these settings of ${project}:\n${wants.map((want) => `• ${want}`).join("\n")}`,
    // The safe choice is first, for an Enter that was meant for the editor.
    choices: [
      { label: "Not now", detail: "/trust asks again", value: false },
      { label: "Trust them", detail: "until they change", value: true },
    ],
  });
  if (trusts) {
    await app.calls.call("trust", { hash });
    app.say("Trusted.", "good");
  }
  return true;
}

export async function setUpModel(app: App, problem?: string): Promise<void> {
  const { models } = await app.calls.call("models", {});
  if (models.length > 0 && problem) app.say(problem, "attention");
  const provider = models.length > 0 ? "" : await logIn(app, "Coppice needs a model. Whose do you want to use?");
  const model = provider === undefined ? undefined : await pickModel(app, provider);
  if (!model) return;
  app.defaultModel = (await app.calls.call("useModel", { model })).model;
  app.say(`${app.defaultModel} is your default model. /model changes it.`, "good");
}

/** Stores a provider's key, and returns the provider. */
export async function logIn(app: App, text?: string): Promise<string | undefined> {
  const { providers } = await app.calls.call("models", {});
  const choices = providers.map((each) => ({ label: each.id, detail: each.keyVariable, value: each }));
  const provider = await choose<(typeof providers)[number] | typeof OWN_SERVER>(app, {
    title: "Choose a provider",
    text,
    choices: [
      ...choices,
      { label: "your own server", detail: "Ollama, llama.cpp, vLLM and the like", value: OWN_SERVER },
    ],
    searchable: true,
  });
  if (provider === OWN_SERVER) app.show(textPager("Your own server", ownServerAdvice(app)));
  if (!provider || provider === OWN_SERVER) return undefined;
  const where = `It is kept in ${join(app.launch.home, "auth.json")}, which only you can read.`;
  const key = await askSecret(app, `API key for ${provider.id}`, `Paste your key. ${where}`);
  if (!key) return undefined;
  await app.calls.call("login", { provider: provider.id, key });
  app.say(`Stored the key for ${provider.id}.`, "good");
  return provider.id;
}

export async function pickModel(app: App, provider = ""): Promise<string | undefined> {
  const { models } = await app.calls.call("models", {});
  const offered = models.filter(({ name }) => !provider || name.startsWith(`${provider}/`));
  if (offered.length === 0) throw new Refusal("no_model", "No model is set up. /login adds a provider.");
  const choices = offered.map(({ name, contextTokens, price }) => ({
    label: name,
    detail: `${formatTokens(contextTokens)} context${price ? ` · $${price.input} in, $${price.output} out` : ""}`,
    value: name,
  }));
  const initial = app.agent?.model ?? app.next.model ?? app.defaultModel ?? undefined;
  return choose(app, { title: "Choose a model", choices, initial, searchable: true });
}

function ownServerAdvice({ launch }: App): string {
  const local = {
    api: "openai-chat",
    baseUrl: "http://127.0.0.1:11434/v1",
    apiKey: "none",
    models: { qwen3: { context: 128_000 } },
  };
  const example = JSON.stringify({ model: "local/qwen3", providers: { local } }, null, 2);
  return `Put this in ${join(launch.home, "config.json")}, with your server's address and model. Your next message uses it.\n\n${example}`;
}
