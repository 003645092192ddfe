// What a host is asked about files, and what it answers. Paths are absolute unless a field says otherwise.
import type { Env } from "../base/env.ts";
import type { Image } from "../base/message.ts";

export const PAGE_CHARS_MAX = 24_000;

export interface ResolveRequest {
  paths: string[];
  /** Places that every judgement asks about and that seldom move. The answer about them may be a second old. */
  landmarks?: string[];
  /** Files and folders of secrets. The same holds for them. */
  secrets?: string[];
  /** The paths are words of a command. A host that would have to ask another machine may guess. */
  isForCommand?: boolean;
}

export interface ResolvedPath {
  /** Where a read or a write would land, even if the file, or a symlink's target, does not exist yet. */
  real: string;
  /** Whether anything has that name, if only a broken symlink. */
  exists: boolean;
}

export interface ResolvedPaths {
  /** In the order of the request. */
  paths: ResolvedPath[];
  /** Where each really is, in the same order. */
  landmarks: string[];
  /** Where the secrets really are, with the files that symlinks directly inside their folders lead to. */
  secrets: string[];
}

export interface FileRequest {
  path: string;
  /** The agent's folder. Answers and refusals name files as `shownPath` does from there. */
  directory: string;
}

/** `offset` and `column` count from 1. */
export interface Range {
  offset: number;
  column: number;
  /** In lines. As many as fit, if absent. */
  limit?: number;
}

export interface ReadRequest extends FileRequest {
  range: Range;
}

export interface Page {
  text: string;
  images?: Image[];
}

export interface Hunk {
  /** Lines that come before it, such as the heads of a class and of its method. */
  anchors: string[];
  lines: { mark: " " | "-" | "+"; text: string }[];
  atEnd: boolean;
}

export interface Replacement {
  old: string;
  new: string;
  all?: boolean;
}

export type Change =
  | { kind: "write"; content: string }
  /** Each replacement works on what the last one left. If one fails, none is made. */
  | { kind: "edit"; replacements: Replacement[] }
  /** With `from`, the file is new, and starts as a copy of that one. */
  | { kind: "patch"; hunks: Hunk[]; from?: string }
  | { kind: "delete" };

export interface ChangeRequest extends FileRequest {
  change: Change;
  /** Answers as usual, and leaves the file alone. */
  dryRun: boolean;
  /** Who writes. When it tries again after a crash, the draft that it left is cleared. */
  writer: string;
}

export interface Changed {
  summary: string;
  diff: string;
  /** There was a file, and it was not empty. */
  hadContent: boolean;
}

export interface ListRequest extends FileRequest {
  /** As in .gitignore, a pattern without a slash matches a file's name at any depth. */
  glob: string;
  /** One of ripgrep's file types, such as `py`. */
  type?: string;
  env: Env;
}

export type Listing =
  | { kind: "file" }
  | {
      kind: "folder";
      /** Those that git would not ignore, sorted and relative to the folder. No symlink is followed below it. */
      files: string[];
      /** Some file or folder could not be opened. */
      unreadable: boolean;
    };

export interface Query {
  pattern: string;
  ignoreCase?: boolean;
  literal?: boolean;
  multiline?: boolean;
  onlyMatching?: boolean;
  context?: number;
  before?: number;
  after?: number;
  /** The most matches in one file. */
  perFile?: number;
  filesOnly?: boolean;
  count?: boolean;
}

export interface SearchRequest {
  /** The path whose listing gave the files. A host chooses their names, so only this may choose the machine. */
  listed: string;
  directory: string;
  /** Absolute, or relative to `directory`. The matches name them the same way, in the same order. */
  files: string[];
  query: Query;
  charsMax: number;
  env: Env;
}

export interface Matches {
  /** Whole lines, as ripgrep prints them. */
  text: string;
  /** There was more than `charsMax`. */
  cut: boolean;
  unreadable: boolean;
}

/** Relative to `directory` if it is inside, else whole. */
export function shownPath({ path, directory }: FileRequest): string {
  if (path === directory) return ".";
  return path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path;
}
