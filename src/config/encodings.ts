// The ways in which programs commonly write out a value: escaped for a URL or for JSON, and in base64 or hex.

/** The encoding of a shorter value could stand in other encoded data by chance. */
const ENCODED_BYTES_MIN = 6;
const ALIASES: Record<string, string> = { " ": "+", "+": "-", "/": "_" };

/**
 * The value in hex, and in base64 after zero, one and two other bytes, as in `user:PASSWORD`. The digits of base64 that
 * it shares with its neighbours are left out.
 */
export function encodingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  if (bytes.length < ENCODED_BYTES_MIN) return [];
  const inBase64 = [0, 1, 2].map((before) => {
    const digits = Buffer.concat([Buffer.alloc(before), bytes]).toBase64();
    return digits.slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3));
  });
  return [...inBase64, bytes.toHex(), bytes.toHex().toUpperCase()];
}

/** The source of a pattern that matches `text` with any of its characters escaped, and broken into lines anywhere. */
export function anySpellingOf(text: string): string {
  const patternOf = (char: string) => `(?:${[...spellingsOf(char)].map(RegExp.escape).join("|")})`;
  return Array.from(text, (char) => (/[a-zA-Z\d]/.test(char) ? char : patternOf(char))).join("\\n?");
}

/** A part that every spelling of `text` has, once its lines are joined. Looking for it is far quicker than matching. */
export function fixedPartOf(text: string): string {
  return text.split(/[^a-zA-Z\d]+/).reduce((longest, run) => (run.length > longest.length ? run : longest));
}

function spellingsOf(char: string): Set<string> {
  const inUrl = Buffer.from(char).toHex().replace(/../g, "%$&");
  const inJson = char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const inCapitals = (escaped: string) => escaped.replace(/[a-f]/g, (digit) => digit.toUpperCase());
  const escaped = [inUrl, inJson].flatMap((each) => [each, inCapitals(each)]);
  return new Set([...escaped, JSON.stringify(char).slice(1, -1), `\\${char}`, char, ALIASES[char] ?? char]);
}
