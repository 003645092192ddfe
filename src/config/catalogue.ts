import { oneLine } from "../base/text.ts";

const DESCRIPTION_CHARS = { least: 70, most: 200 };

/** As many entries as fit in `charsMax`, in the order given, and a last line about the rest. */
export function catalogue(
  entries: { name: string; description: string }[],
  charsMax: number,
  more: (count: number) => string,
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
  return lines.join("\n");
}

/** The same order in every locale. */
export function byName(a: { name: string }, b: { name: string }): number {
  return Number(a.name > b.name) - Number(a.name < b.name);
}
