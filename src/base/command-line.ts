/** Calls a custom command whose name a front has taken for one of its own. */
export const CUSTOM_PREFIX = "custom:";

/** Splits `/name arguments`. Undefined for any other text. */
export function parseCommandLine(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ""] =
    /^\/([\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/-]{0,199})(?:\s+(.*))?$/su.exec(text.trim()) ?? [];
  return name ? { name, argument } : undefined;
}
