import { Refusal } from "../../base/refusal.ts";
import type { Client } from "../../client/client.ts";

export interface Option {
  help: string;
  /** What it takes, such as `FILE`. Without this it is a flag. */
  value?: string;
  short?: string;
  multiple?: true;
}

type Options = Record<string, Option>;

type ValueOf<Declared extends Option> = Declared extends { multiple: true }
  ? string[]
  : Declared extends { value: string }
    ? string
    : boolean;

export interface Invocation<Declared extends Options = Options> {
  args: string[];
  options: { [Name in keyof Declared]?: ValueOf<Declared[Name]> };
  /** Connects on its first call. */
  client: Client;
}

/** A command of `coppice`. Its help and its page in the manual are made from this. */
export interface Command<Declared extends Options = Options> {
  name: string;
  /** Such as `AGENT [TEXT...]`. The number of arguments is checked against it. */
  usage: string;
  summary: string;
  details?: string;
  options: Declared;
  /** Resolves with the exit code, or with nothing for 0. Load heavy code here with `import()`, so other commands start fast. */
  run(invocation: Invocation<Declared>): Promise<number | undefined>;
}

export function command<const Declared extends Options>(definition: Command<Declared>): Command {
  return definition as unknown as Command;
}

export const json = { help: "Print JSON" };

export function usageError(message: string): Refusal {
  return new Refusal("usage", message);
}

/** Whether a usage such as `AGENT [TEXT...]` takes this many arguments. */
export function takesCount(usage: string, count: number): boolean {
  const words = usage.split(" ").filter(Boolean);
  const least = words.filter((word) => !word.startsWith("[")).length;
  return count >= least && (count <= words.length || usage.includes("..."));
}
