// What someone may have meant. Short names are compared slip by slip, and longer texts by their pairs of letters.
import { foldName } from "./text.ts";

const NAME_CHARS_MAX = 64;
const TEXT_CHARS_MAX = 200;
const TEXTS_MAX = 20_000;
const LIKENESS_MIN = 0.5;

/** The candidates that `name` may be a slip for, likeliest first. */
export function nearNames(name: string, candidates: readonly string[], slipsMax = 2): string[] {
  const typed = foldName(name).slice(0, NAME_CHARS_MAX);
  return candidates
    .map((candidate) => ({ candidate, folded: foldName(candidate).slice(0, NAME_CHARS_MAX) }))
    .filter(({ folded }) => Math.abs(folded.length - typed.length) <= slipsMax)
    .map(({ candidate, folded }) => ({ candidate, slips: distance(typed, folded) }))
    .filter(({ slips }) => slips <= Math.min(slipsMax, typed.length / 2))
    .sort((a, b) => a.slips - b.slips)
    .map(({ candidate }) => candidate);
}

/** The next step for someone who typed `name` where one of `candidates` belongs. */
export function suggest(name: string, candidates: readonly string[]): string {
  const [near] = nearNames(name, candidates);
  return near ? `write "${near}"` : `use one of ${candidates.join(", ")}`;
}

/** A slip is a letter added, dropped or changed, or two neighbours swapped. */
function distance(a: string, b: string): number {
  let earlier: number[] = [];
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const edited = Math.min((row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1, (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1));
      const isSwap = a[i] === b[j - 1] && a[i - 1] === b[j];
      next.push(isSwap ? Math.min(edited, (earlier[j - 1] ?? 0) + 1) : edited);
    }
    [earlier, row] = [row, next];
  }
  return row[b.length] ?? 0;
}

/** The indexes of up to `count` texts that resemble `wanted`, best first, and in their own order among equals. */
export function nearest(wanted: string, texts: string[], count: number): number[] {
  const target = pairsOf(wanted);
  return texts
    .slice(0, TEXTS_MAX)
    .map((text, index) => {
      const pairs = pairsOf(text);
      return { index, likeness: (2 * pairs.intersection(target).size) / (pairs.size + target.size) };
    })
    .filter(({ likeness }) => likeness >= LIKENESS_MIN)
    .sort((a, b) => b.likeness - a.likeness)
    .slice(0, count)
    .map(({ index }) => index);
}

function pairsOf(text: string): Set<number> {
  const padded = ` ${text.trim().slice(0, TEXT_CHARS_MAX).normalize("NFKD").toLowerCase()} `;
  const pairs = new Set<number>();
  for (let at = 1; at < padded.length; at++) pairs.add((padded.charCodeAt(at - 1) << 16) | padded.charCodeAt(at));
  return pairs;
}
