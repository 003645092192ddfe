import { renameSync } from "node:fs";
import { randomId } from "../../base/id.ts";

/** Gives a file a name that no program looks for, and returns that. */
export function setAside(path: string): string {
  const aside = `${path}.blocked-${randomId()}`;
  renameSync(path, aside);
  return aside;
}
