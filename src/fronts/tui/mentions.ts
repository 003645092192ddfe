// `@file` in a message: completing the name, and attaching it if it is an image.

import { type AutocompleteItem, fuzzyFilter } from "@earendil-works/pi-tui";
import { readImage } from "../../base/image.ts";
import type { Image } from "../../base/message.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import { resolveTyped } from "./paths.ts";

const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g;
const SUGGESTIONS_MAX = 50;
const RANKED_MAX = 2000;
const LISTING_KEPT_MS = 5000;

/** The images that a text mentions, each from the first of `folders` that has it. Other files are the agent's to read. */
export async function imagesIn(text: string, folders: string[]): Promise<Image[]> {
  const names = new Set(
    [...text.matchAll(MENTION)].map(([, quoted, bare = ""]) => quoted ?? bare.replace(/(?<![.,;:!?)])[.,;:!?)]+$/, "")),
  );
  const images: Image[] = [];
  for (const name of names) {
    const paths = folders.map((folder) => resolveTyped(folder, name));
    const image = await firstImage(paths);
    if (image) images.push(image);
  }
  return images;
}

async function firstImage(paths: string[]): Promise<Image | undefined> {
  for (const path of paths) {
    try {
      return await readImage(path);
    } catch (error) {
      if (hasCode(error, "EACCES", "EPERM"))
        throw new Refusal("unreadable", `You may not read ${path}. Write it without the @ to send only its name.`);
      // Not every word after an @ names a file.
      if (!hasCode(error, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP", "ERR_INVALID_ARG_VALUE")) throw error;
    }
  }
  return undefined;
}

/** Finds a repository's files by any part of their path. */
export class FileFinder {
  private listing: { folder: string; at: number; paths: Promise<string[]> } | undefined;

  async suggest(folder: string, query: string): Promise<AutocompleteItem[]> {
    if (this.listing?.folder !== folder || Date.now() - this.listing.at > LISTING_KEPT_MS) {
      this.listing = { folder, at: Date.now(), paths: listFiles(folder) };
    }
    // Ranking is too slow for a whole large repository, so a cheap test picks what to rank.
    const paths = await this.listing.paths;
    const wanted = query.toLowerCase();
    const exact = paths.length > RANKED_MAX ? paths.filter((path) => path.toLowerCase().includes(wanted)) : paths;
    return fuzzyFilter(exact.slice(0, RANKED_MAX), query, (path) => path)
      .slice(0, SUGGESTIONS_MAX)
      .map((path) => ({ label: path, value: /\s/.test(path) ? `@"${path}"` : `@${path}` }));
  }
}

/** Shortest first. Empty outside a repository. */
async function listFiles(folder: string): Promise<string[]> {
  const command = ["git", "-C", folder, "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"];
  const output = await Bun.spawn(command, { stderr: "ignore" }).stdout.text();
  const paths = new Set(output.split("\0").filter((path) => path && !/[\t\n]/.test(path) && path === printable(path)));
  return [...paths].sort((a, b) => a.length - b.length);
}
