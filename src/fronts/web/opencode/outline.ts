// Which rows of a server's trees are drawn, given a filter and what is folded. A busy row is never folded or cut away.
import { matchesQuery } from "../../view/agents.ts";
import { type Branch, badgeOfRow, hasWork } from "../../view/opencode.ts";

/** How many of a conversation's children, or of the roots, are drawn until more are asked for. */
export const ROWS_SHOWN = 25;
/** The key of the roots, among those of parents. */
export const TOP = "";

export interface Choices {
  query: string;
  isBusyOnly: boolean;
  /** By parent, how many children are drawn. With 0 it is folded. */
  limits: Record<string, number>;
  /** Whether a parent that `limits` lacks is folded. */
  isFoldedAtFirst: boolean;
  /** Rows that have had work during this visit. They stay when it ends, so that nothing moves. */
  worked: ReadonlySet<string>;
}

export type Line =
  | { kind: "row"; branch: Branch; depth: number; isOpen: boolean }
  | { kind: "more"; parent: string; depth: number; limit: number; left: number };

export function outline(tops: Branch[], { query, isBusyOnly, limits, isFoldedAtFirst, worked }: Choices): Line[] {
  const isFiltered = isBusyOnly || query.trim() !== "";
  const isMatch = (branch: Branch) =>
    (!isBusyOnly || worked.has(branch.id) || hasWork(branch)) &&
    matchesQuery(query, [branch.id, branch.title, branch.type, branch.directory, badgeOfRow(branch).label]);
  const isFound = (branch: Branch): boolean => !isFiltered || isMatch(branch) || branch.children.some(isFound);
  const limitOf = (id: string) => limits[id] ?? (id === TOP || isFiltered || !isFoldedAtFirst ? ROWS_SHOWN : 0);

  function linesOf(parent: string, children: Branch[], depth: number): Line[] {
    const limit = limitOf(parent);
    const found = children.filter(isFound);
    const isKept = (branch: Branch) => hasWork(branch) || (worked.has(branch.id) && limits[parent] !== 0);
    const shown = found.filter((branch, index) => index < limit || isKept(branch));
    const lines = shown.flatMap((branch): Line[] => [
      { kind: "row", branch, depth, isOpen: limitOf(branch.id) > 0 },
      ...linesOf(branch.id, branch.children, depth + 1),
    ]);
    const left = found.length - shown.length;
    return limit > 0 && left > 0 ? [...lines, { kind: "more", parent, depth, limit, left }] : lines;
  }
  return linesOf(TOP, tops, 0);
}
