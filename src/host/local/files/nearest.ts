const COMPARED_CHARS_MAX = 200;
const CANDIDATES_MAX = 20_000;
const LIKENESS_MIN = 0.5;

/** The indexes of up to `count` candidates that resemble `wanted`, best first, by their shared pairs of letters. */
export function nearest(wanted: string, candidates: string[], count: number): number[] {
  const target = pairsOf(wanted);
  return candidates
    .slice(0, CANDIDATES_MAX)
    .map((candidate, index) => {
      const pairs = pairsOf(candidate);
      return { index, likeness: (2 * pairs.intersection(target).size) / (pairs.size + target.size) };
    })
    .filter(({ likeness }) => likeness >= LIKENESS_MIN)
    .sort((a, b) => b.likeness - a.likeness)
    .slice(0, count)
    .map(({ index }) => index);
}

function pairsOf(text: string): Set<number> {
  const padded = ` ${text.trim().slice(0, COMPARED_CHARS_MAX).normalize("NFKD").toLowerCase()} `;
  const pairs = new Set<number>();
  for (let at = 1; at < padded.length; at++) pairs.add((padded.charCodeAt(at - 1) << 16) | padded.charCodeAt(at));
  return pairs;
}
