// Listing and finding named things, of which a user may have hundreds.

import { foldName, oneLine } from "../base/text.ts";

const DESCRIPTION_CHARS = { least: 70, most: 200 };
const MATCHES_DESCRIBED = 15;
const MATCHES_NAMED_MAX = 500;

interface Described {
  name: string;
  description: string;
}

/** As many entries as fit in `charsMax`, in the order given, and a last line about the rest, or if these are not all. */
export function catalogue(
  entries: Described[],
  charsMax: number,
  more: (count: number) => string,
  isPartial = false,
): string {
  const share = Math.floor(charsMax / entries.length) - 30;
  const descriptionChars = Math.min(DESCRIPTION_CHARS.most, Math.max(DESCRIPTION_CHARS.least, share));
  const lines: string[] = [];
  let room = charsMax - more(entries.length).length;
  for (const { name, description } of entries) {
    const line = description ? `- ${name}: ${oneLine(description, descriptionChars)}` : `- ${name}`;
    room -= line.length + 1;
    if (room < 0) return [...lines, more(entries.length - lines.length)].join("\n");
    lines.push(line);
  }
  return [...lines, ...(isPartial ? [more(0)] : [])].join("\n");
}

/** The same order in every locale. */
export function byName(a: { name: string }, b: { name: string }): number {
  return Number(a.name > b.name) - Number(a.name < b.name);
}

/** The entries that mention words of the query, best first. A word counts most in the name. With no word, all. */
export function search<T extends Described>(entries: T[], query: string): T[] {
  const words = query
    .split(/[\s,:/*_-]+/, 16)
    .map(foldName)
    .filter(Boolean);
  if (words.length === 0) return entries;
  const score = (entry: T) => {
    const [name, description] = [foldName(entry.name), entry.description.normalize("NFC").toLowerCase()];
    const points = words.map((word) => (name.includes(word) ? 3 : Number(description.includes(word))));
    const isWhole = [name.replace(/[:/]/g, ""), lastPartOf(name)].includes(words.join(""));
    return points.reduce((sum, each) => sum + each, isWhole ? 10 : 0);
  };
  return entries
    .map((entry) => ({ entry, points: score(entry) }))
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points)
    .map(({ entry }) => entry);
}

/** For a model: the best matches with their descriptions, then the names of the others. */
export function describeMatches(entries: Described[], query: string): string {
  const matches = search(entries, query);
  if (matches.length === 0) return `None of the ${entries.length} matches. Try other words, or * for every name.`;
  const lines = matches
    .slice(0, MATCHES_DESCRIBED)
    .map(({ name, description }) => `- ${name}: ${oneLine(description, DESCRIPTION_CHARS.most)}`);
  const rest = matches.slice(MATCHES_DESCRIBED).map(({ name }) => name);
  if (rest.length > 0) lines.push(`Also: ${rest.slice(0, MATCHES_NAMED_MAX).join(", ")}`);
  if (rest.length > MATCHES_NAMED_MAX) lines.push(`${rest.length - MATCHES_NAMED_MAX} more match. Use rarer words.`);
  return lines.join("\n");
}

/** Names are compared in this form. Claude Code writes `team:review` where OpenCode writes `team/review`. */
export function keyOf(name: string): string {
  return foldName(name).replaceAll("/", ":");
}

function lastPartOf(name: string): string {
  return name.slice(name.search(/[^:/]*$/));
}

/** The entry with this name. Failing that, all that have it after a plugin's or a folder's prefix. */
export function entriesNamed<T extends { name: string }>(entries: T[], name: string): T[] {
  const key = keyOf(name);
  const exact = entries.find((entry) => keyOf(entry.name) === key);
  return exact ? [exact] : entries.filter((entry) => keyOf(entry.name).endsWith(`:${key}`));
}
