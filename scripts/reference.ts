// The manual's reference pages, made from the definitions that the product itself uses.
import type { z } from "zod";
import { toJSONSchema } from "zod";
import { settingsJsonSchema } from "../src/config/settings.ts";
import { operations } from "../src/daemon/operations.ts";
import { toolSpecs } from "../src/daemon/tools.ts";
import { SECTIONS } from "../src/fronts/cli/commands/index.ts";
import { optionRows, synopsisOf } from "../src/fronts/cli/help.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const NOTE = "<!-- Made by `npm run docs` from the definitions in src/. Change those, not this. -->";

const code = (text: string) => `\`${text}\``;

function table(headings: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

function page(...blocks: (string | undefined)[]): string {
  return `${[NOTE, ...blocks].filter(Boolean).join("\n\n")}\n`;
}

function typeOf(schema: Schema): string {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(typeOf))].join(" or ");
  if (schema.enum) return schema.enum.map((value) => code(String(value))).join(", ");
  if (schema.const !== undefined) return code(String(schema.const));
  if (schema.type === "array") return `list of ${typeOf(schema.items as Schema)}`;
  return schema.properties ? code(`{${Object.keys(schema.properties).join(", ")}}`) : String(schema.type ?? "any");
}

function meaningOf({ description, default: fallback }: Schema): string {
  return [description, fallback !== undefined && `Default: ${code(JSON.stringify(fallback))}`]
    .filter(Boolean)
    .join(" ");
}

function inputTable({ properties = {}, required = [] }: Schema): string {
  const rows = Object.entries(properties as Record<string, Schema>).map(([name, field]) => {
    return [required.includes(name) ? `**${code(name)}**` : code(name), typeOf(field), meaningOf(field)];
  });
  return table(["Input", "Type", "Meaning"], rows);
}

function settingRows(schema: Schema, path: string[] = []): string[][] {
  const named = Object.entries((schema.properties ?? {}) as Record<string, Schema>);
  const each = schema.additionalProperties;
  if (typeof each === "object" && each.properties) return settingRows(each, [...path, "NAME"]);
  return named.flatMap(([name, field]) => [
    [code([...path, name].join(".")), field.properties ? "object" : typeOf(field), meaningOf(field)],
    ...settingRows(field, [...path, name]),
  ]);
}

/** By their paths in the package. */
export function referencePages(): Record<string, string> {
  const commands = Object.entries(SECTIONS).flatMap(([heading, section]) => [
    `## ${heading}`,
    ...section.flatMap((command) => [
      `### ${code(synopsisOf(command))}`,
      `${command.summary}.`,
      // Indented lines are a list that is laid out in columns.
      command.details?.replace(/^(?: {2}.*\n)+/gm, "```text\n$&```\n"),
      table(
        ["Option", "Meaning"],
        optionRows(command).map(([option, help]) => [code(option), help]),
      ),
    ]),
  ]);
  const tools = toolSpecs();
  return {
    "docs/reference/commands.md": page(
      "# Commands",
      "`AGENT` is an id, or a name in one of this folder's recent trees.",
      ...commands,
    ),
    "docs/reference/tools.md": page(
      "# The model's tools",
      "Each is described in the words that the model gets. Inputs in bold are required.",
      ...tools.flatMap(({ name, description, parameters }) => [
        `## ${code(name)}`,
        description,
        inputTable(parameters as Schema),
      ]),
    ),
    "docs/reference/operations.md": page(
      "# Operations",
      "What [a script](../scripting.md) or [the HTTP API](../web.md) can call. Inputs in bold are required.",
      ...Object.entries(operations).flatMap(([name, operation]) => [
        `## ${code(name)}${"stream" in operation ? " (stream)" : ""}`,
        operation.summary,
        inputTable(toJSONSchema(operation.input, { io: "input" })),
      ]),
    ),
    "docs/reference/settings.md": page(
      "# Settings",
      "Coppice reads `COPPICE_HOME/config.json`, then the project's `.coppice/config.json`, then flags. Comments are " +
        "allowed. A project's file can only tighten until you run `coppice trust`. A tree takes up changed rules and limits " +
        "when you next speak to it. For completion in an editor, point `$schema` at [settings.schema.json](settings.schema.json).",
      table(["Key", "Type", "Meaning"], settingRows(settingsJsonSchema())),
      "## Environment",
      table(
        ["Variable", "Meaning"],
        [
          [
            "`COPPICE_HOME`",
            "Where settings, keys and the store are. Default: `$XDG_DATA_HOME/coppice`, or `~/.local/share/coppice`",
          ],
          ["`COPPICE_IDLE_MS`", "How long a daemon with nothing to do stays. Default: 30000"],
          ["`NO_COLOR`", "Turns colour off"],
        ],
      ),
    ),
    "docs/reference/settings.schema.json": `${JSON.stringify(settingsJsonSchema(), null, 2)}\n`,
  };
}

if (import.meta.main) {
  for (const [path, text] of Object.entries(referencePages()))
    await Bun.write(`${import.meta.dirname}/../${path}`, text);
}
