import { EFFORTS, type Effort, type Image } from "../../base/message.ts";
import type { Budget } from "../../base/profile.ts";
import { isRecord } from "../../base/record.ts";
import { messageOf } from "../../base/refusal.ts";
import { usageError } from "./command.ts";
import { readPiped } from "./input.ts";

export const promptOptions = {
  image: { value: "FILE", multiple: true, help: "Attach an image; may be repeated" },
  auto: { help: "Approve what a rule says to ask about, until you next speak to the tree" },
} as const;

export const budgetOption = {
  value: "AMOUNT",
  help: "Cap the spend: 5 (dollars), 200k (tokens), 30min, or several with commas",
} as const;

/** The words given, then whatever is piped in. */
export async function readPrompt(words: string[], { optional = false } = {}): Promise<string> {
  const typed = words.join(" ") === "-" ? "" : words.join(" ");
  const piped = await readPiped({ optional: optional || typed !== "" });
  return [typed, piped].filter((text) => text.trim()).join("\n\n");
}

export async function readImages(paths: string[] | undefined): Promise<Image[] | undefined> {
  if (!paths) return undefined;
  const { readImage } = await import("../../base/image.ts");
  return Promise.all(
    paths.map(async (path) => {
      const image = await readImage(path);
      if (!image) throw usageError(`${path} is not a PNG, JPEG, GIF or WebP image. Name other files in the prompt.`);
      return image;
    }),
  );
}

/** From a file, or from the text itself if that is an object. */
export async function readSchema(given: string | undefined): Promise<Record<string, unknown> | undefined> {
  if (given === undefined) return undefined;
  const isInline = given.trimStart().startsWith("{");
  try {
    const schema: unknown = Bun.JSONC.parse((isInline ? given : await Bun.file(given).text()).trim());
    if (isRecord(schema)) return schema;
    throw new Error("It is not an object");
  } catch (error) {
    const source = isInline ? "the text after --schema" : given;
    throw usageError(
      `Cannot read a JSON Schema from ${source}: ${messageOf(error)}. Give one such as {"type": "object"}, or its file.`,
    );
  }
}

const UNITS: Record<string, [keyof Budget, number]> = {
  "": ["usd", 1],
  usd: ["usd", 1],
  tokens: ["tokens", 1],
  k: ["tokens", 1e3],
  ktokens: ["tokens", 1e3],
  mtokens: ["tokens", 1e6],
  min: ["minutes", 1],
  minutes: ["minutes", 1],
  h: ["minutes", 60],
};

/** In `tokens=2m` the name says what the suffix alone could not. */
function unitOf(name: string | undefined, suffix: string): string {
  return name === "tokens" ? suffix + name : suffix || (name ?? "");
}

/** A bare `m` is refused, since it could be minutes or millions. So is `1,5`, which names dollars twice. */
export function parseBudget(text: string | undefined): Budget | undefined {
  if (text === undefined) return undefined;
  const budget: Budget = {};
  for (const part of text.toLowerCase().replace(/\s/g, "").split(",")) {
    const [, name, figure, suffix = ""] = /^(?:(usd|tokens|minutes)=|\$)?(\d*\.?\d+)([a-z]*)$/.exec(part) ?? [];
    const unit = unitOf(name, suffix);
    const [measure, scale = 0] = Object.hasOwn(UNITS, unit) ? (UNITS[unit] ?? []) : [];
    if (!measure || !(Number(figure) > 0) || measure in budget || (name && name !== measure)) {
      throw usageError(
        `--budget ${text} is not a budget. Write 2.50 (dollars), 200k or 2Mtokens, 30min or 2h, or several with commas.`,
      );
    }
    budget[measure] = Number(figure) * scale;
  }
  return budget;
}

export function parseEffort(text: string | undefined): Effort | undefined {
  const effort = EFFORTS.find((level) => level === text?.toLowerCase());
  if (text && !effort) throw usageError(`--effort takes one of ${EFFORTS.join(", ")}.`);
  return effort;
}

/** JSON would send what is not a number as null, which counts as left out. */
export function parseCount(what: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\s*\d{1,15}\s*$/.test(text)) throw usageError(`${what} takes a whole number, such as 8.`);
  return Number(text);
}
