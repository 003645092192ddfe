// Getting ready to work: a model, its key, and trust in the project.
import { join } from "node:path";
import { formatTokens } from "../../base/format.ts";
import { Refusal } from "../../base/refusal.ts";
import type { App } from "./app.ts";
import { askLine } from "./panels/line-prompt.ts";
import { choose } from "./panels/menu.ts";

const OWN_SERVER = Symbol();
const OLLAMA_URL = "http://127.0.0.1:11434/v1";

/** Asks at start for whatever stands between the user and a first message. */
export async function askForSetup(app: App): Promise<void> {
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

/** Stores a provider's key or the user's own server, and returns the provider. */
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
  if (provider === OWN_SERVER) return addServer(app);
  return provider && (await storeKey(app, provider.id)) ? provider.id : undefined;
}

async function storeKey(app: App, provider: string, { optional = false } = {}): Promise<boolean> {
  const how = optional ? "Paste your key, or press Enter if the server needs none." : "Paste your key.";
  const text = `${how} It is kept in ${join(app.launch.home, "auth.json")}, which only you can read.`;
  const fallback = optional ? "" : undefined;
  const key = await askLine(app, { title: `API key for ${provider}`, text, secret: true, fallback });
  if (!key) return false;
  await app.calls.call("login", { provider, key });
  app.say(`Stored the key for ${provider}.`, "good");
  return true;
}

async function addServer(app: App): Promise<string | undefined> {
  const text = `Where does it serve the OpenAI API? Enter takes Ollama's ${OLLAMA_URL}.`;
  const baseUrl = await askLine(app, { title: "Your server's address", text, fallback: OLLAMA_URL });
  if (!baseUrl) return undefined;
  const name = await askLine(app, { title: "Its model", text: "The name by which it knows the model, such as qwen3." });
  if (!name) return undefined;
  const { provider, model } = await app.calls.call("addServer", { baseUrl, model: name });
  await storeKey(app, provider, { optional: true });
  app.say(`Added ${model} to ${join(app.launch.home, "config.json")}. /model switches to it.`, "good");
  return provider;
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
