// Custom commands, as every front offers and sends them.
import { parseCommandLine } from "../../base/command-line.ts";
import { foldName } from "../../base/text.ts";
import type { AnswerOf, Calls, InputOf } from "../../client/api.ts";

export type CustomCommand = AnswerOf<"commands">[number];
export type Expansion = AnswerOf<"expandCommand">;

/** What to send for a text. One that does not begin like a command costs no call. */
export async function expand(calls: Calls, input: InputOf<"expandCommand">): Promise<Expansion> {
  const { text } = input;
  return parseCommandLine(text) ? calls.call("expandCommand", input) : { command: null, text, start: {}, notices: [] };
}

/** The part after the slash, while only a command's name has been typed. */
export function nameBeingTyped(text: string): string | undefined {
  return /^\/([\p{L}\p{M}\p{N}_.:-][\p{L}\p{M}\p{N}_.:/-]*|)$/u.exec(text)?.[1];
}

/** The whole name first, then those that begin so, with or without their prefix. */
export function completions(commands: CustomCommand[], typed: string): CustomCommand[] {
  const wanted = foldName(typed);
  const rankOf = ({ name }: CustomCommand) => {
    const forms = [name, name.replace(/.*[:/]/, "")].map(foldName);
    return [...forms.map((form) => form === wanted), ...forms.map((form) => form.startsWith(wanted))].indexOf(true);
  };
  return commands.filter((command) => rankOf(command) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
}
