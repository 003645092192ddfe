// Dependencies and caches: the folders that tools make again by themselves, and that nobody writes by hand.
import type { FileEntry } from "./listing.ts";

const USUAL_NAME =
  /^(node_modules|__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|turbo|next|nuxt|svelte-kit|gradle|parcel-cache|nyc_output|hypothesis|pnpm-store|terraform))$/;

/** What makes up a venv. Someone's own files may lie beside these, after `python -m venv .`. */
const VENV_PARTS = ["pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc"];

/** A folder that looks like one is a cache only if git ignores it too. `names` are those in it; `beside`, next to it. */
export function looksLikeCache(name: string, names: string[], beside: string[]): boolean {
  return USUAL_NAME.test(name) || names.some(isCacheTag) || isVenvPart(name, () => beside);
}

/** Whether it counts as ignored even in a project that forgot to say so. What git tracks in it still is not. */
export function declaresItself({ name, children }: FileEntry, parent: FileEntry): boolean {
  if (name === "__pycache__" || (name === "node_modules" && parent.name === "")) return true;
  return isVenvPart(name, () => namesOf(parent)) || (children?.some((child) => isCacheTag(child.name)) ?? false);
}

export function isCacheTag(name: string): boolean {
  return name === "CACHEDIR.TAG";
}

function isVenvPart(name: string, beside: () => string[]): boolean {
  return VENV_PARTS.includes(name) && beside().includes("pyvenv.cfg");
}

function namesOf(folder: FileEntry): string[] {
  return folder.children?.map(({ name }) => name) ?? [];
}
