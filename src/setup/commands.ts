// Turning `/name arguments` into the prompt that it stands for. Every front asks here, and sends what it gets.
import { z } from "zod";
import { CUSTOM_PREFIX, parseCommandLine } from "../base/command-line.ts";
import { nearNames } from "../base/near.ts";
import { Refusal } from "../base/refusal.ts";
import { foldName, oneLine } from "../base/text.ts";
import { byName, entriesNamed } from "../config/catalogue.ts";
import { fillTemplate } from "../config/command-template.ts";
import { loadCallable } from "../config/commands.ts";
import { guardNotice, guardsInHeader } from "../config/dropped-guards.ts";
import { isOn, textOf } from "../config/frontmatter.ts";
import { type ConfigLookup, projectOf } from "../config/lookup.ts";
import type { PromptFile } from "../config/prompt-file.ts";
import { loadSettings } from "../config/settings.ts";
import { findType } from "../config/types.ts";
import * as field from "../core/operations/fields.ts";
import { type Context, lookupOf, operation, type User } from "../core/operations/operation.ts";
import type { Agent } from "../core/store/agents.ts";
import { resolveAddress } from "../core/tree/addresses.ts";
import { findModel } from "../models/resolve.ts";
import { COMMAND_NEEDS, renderPieces } from "./command-context.ts";

export interface Expansion {
  /** Null if the text calls no command, and is to be sent as it is. */
  command: string | null;
  text: string;
  /** What to give `start`, if there is no agent yet. */
  start: { title?: string; type?: string; model?: string };
  notices: string[];
}

const where = {
  target: field.address.optional().describe("The agent that will get it. Absent for a new tree"),
  folder: field.path.optional().describe("For a new tree. By default, the client's"),
};

function locate(context: Context<User, "environments">, { target, folder }: { target?: string; folder?: string }) {
  const agent = target === undefined ? undefined : resolveAddress(context.read, context.caller, target);
  return { agent, lookup: agent ? context.environments.lookupOf(agent.rootId) : lookupOf(context, folder) };
}

export const commands = operation({
  summary: "List the custom commands and the skills that the user can call as /name.",
  input: z.strictObject(where),
  query: true,
  needs: ["environments"],
  run: (context, input) =>
    loadCallable(locate(context, input).lookup)
      .map(({ name, description, source, fields }) => ({
        name,
        description: oneLine(description, 200),
        argumentHint: hintOf(fields.argumenthint),
        source,
      }))
      .sort(byName),
});

/** People write `[issue]` without quotes, which YAML takes for a list. */
function hintOf(value: unknown): string {
  return oneLine(Array.isArray(value) ? `[${value.map(textOf).join(", ")}]` : textOf(value));
}

export const expandCommand = operation({
  summary: "Give the prompt that `/name arguments` stands for, to pass to start or send. Other text is given back.",
  input: z.strictObject({
    text: field.text,
    ...where,
    type: field.word.optional().describe("The type that a new tree will have, whose rules then bind the command"),
    strict: field.flag.describe("Refuse an unknown name even where it may begin a sentence"),
  }),
  needs: COMMAND_NEEDS,
  async run(context, { text, strict, type, ...input }): Promise<Expansion> {
    const line = parseCommandLine(text);
    const plain = { command: null, text, start: {}, notices: [] };
    if (!line) return plain;
    const { agent, lookup } = locate(context, input);
    const command = commandNamed(loadCallable(lookup), line.name, strict || !line.argument);
    if (!command) return plain;
    const pieces = fillTemplate(command, line.argument, projectOf(lookup.folder));
    const { preface, notices, ...start } = await chooseAgent(command, lookup, agent);
    notices.push(...guardsInHeader(command).map(guardNotice));
    const types = [type, textOf(command.fields.agent)].flatMap((name) => (name ? findType(lookup, name) : []));
    const prompt = await renderPieces(pieces, context, lookup, { agent, types });
    return { command: command.name, text: preface + prompt, start: { ...start, title: oneLine(text) }, notices };
  },
});

/** Undefined for what reads as a sentence, such as "/tmp is full", or as a path. A slip of the finger is refused. */
function commandNamed(all: PromptFile[], name: string, mustExist: boolean) {
  const list = (names: string[]) =>
    names
      .slice(0, 8)
      .map((each) => `/${each}`)
      .join(", ");
  const [command, ...others] = entriesNamed(
    all,
    name.startsWith(CUSTOM_PREFIX) ? name.slice(CUSTOM_PREFIX.length) : name,
  );
  if (command && others.length === 0) return command;
  if (command) {
    throw new Refusal(
      "usage",
      `Several commands are called /${name}: ${list([command, ...others].map((each) => each.name))}. Give one in full.`,
    );
  }
  const near = nearNames(
    name,
    [...new Set(all.flatMap((each) => [each.name, each.name.replace(/.*[:/]/, "")]))],
    name.length > 5 ? 2 : 1,
  );
  if (near.length === 0 && (!mustExist || /[./]/.test(name))) return undefined;
  const offer = near.length > 0 ? `Nearest: ${list(near)}.` : "`coppice doctor` lists yours.";
  throw new Refusal("usage", `There is no command /${name}. ${offer} To send it as text, put a word before it.`);
}

/** A command may name a type and a model. A new tree takes them. An agent keeps its own, so it is told to delegate. */
async function chooseAgent({ name, fields }: PromptFile, lookup: ConfigLookup, agent?: Agent) {
  const notices: string[] = [];
  const type = fields.agent ? findType(lookup, textOf(fields.agent)).name : undefined;
  const asked = foldName(textOf(fields.model)) === "inherit" ? "" : textOf(fields.model);
  const settings = loadSettings(lookup);
  const found = asked && (await findModel(asked, agent?.model ?? settings.model ?? "", settings));
  const model = found ? found.name : undefined;
  if (asked && !model) notices.push(`/${name} asks for the model ${oneLine(asked)}, which is not set up.`);
  const forks = isOn(fields.subtask) || foldName(textOf(fields.context)) === "fork";
  if (forks || (agent && type && type !== agent.type)) {
    const choice = JSON.stringify({ type: type ?? "general", model });
    return { preface: `Start one agent with ${choice}, and give it the task below word for word.\n\n`, notices };
  }
  if (agent && model && model !== agent.model)
    notices.push(`/${name} asks for ${model}, but an agent keeps its model.`);
  return { preface: "", type, model, notices };
}
