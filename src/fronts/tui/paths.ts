import { homedir } from "node:os";
import { resolve } from "node:path";

/** A path as a person writes it: from `folder`, or from their home after `~/`. */
export function resolveTyped(folder: string, typed: string): string {
  return resolve(folder, typed.replace(/^~(?=\/)/, homedir));
}
