// What the daemon says to the host program. Each is the first message of a channel, and its paths are the host's own.
import type { CommandRequest } from "../commands.ts";
import type { ChangeRequest, ListRequest, ReadRequest, ResolveRequest, SearchRequest } from "../files.ts";

/**
 * Makes a mirror of a worktree, which lasts until its channel is closed. The host says what it holds (`offer`), is sent
 * the rest (`pack`) and told what the files must be (`Checkout`), and answers `attached`. From then on the channel
 * carries batches of changes, both ways.
 */
export interface Attach {
  kind: "attach";
  /** The worktree's id, and the name of its top folder. */
  mirror: string;
  name: string;
  /** Mirrors of one project share their objects. */
  project: string;
  /** The history that each git folder borrows, by the folder's path from the top. */
  histories: Record<string, string>;
  /** The folder of the connection. */
  folder: string;
}

/** Followed by its bytes. `tips` are whole once the host has them. Without a `history`, it is of a snapshot. */
export interface Pack {
  kind: "pack";
  history?: string;
  tips: string[];
}

export interface Checkout {
  kind: "checkout";
  snapshot: string;
}

/** `env` holds only what is added to the host's own variables. */
export interface Methods {
  resolvePaths: ResolveRequest;
  read: ReadRequest;
  change: ChangeRequest;
  listFiles: ListRequest;
  search: SearchRequest;
  run: CommandRequest & { wantsOutput: boolean; isService: boolean };
  release: { temp: string };
  /** Notes that `setup` has succeeded in these files. */
  markSetUp: Record<string, never>;
}

/** Any later message on its channel aborts it. */
export type Call = {
  [Method in keyof Methods]: {
    kind: "call";
    mirror: string;
    method: Method;
    request: Methods[Method];
    /** So many of the daemon's batches of changes must be written first. */
    batches: number;
    /** Where the request's path was taken to lead when the call was judged. */
    real?: string;
  };
}[keyof Methods];

/** The channel then carries the bytes of one connection to a port that a service was said to have. */
export interface Connect {
  kind: "connect";
  url: string;
}

/** Answered with the machine's `sandbox`. */
export interface Status {
  kind: "status";
}

/** Deletes a mirror, which need not be attached: its connection may have been lost. Any answer means that it was tried. */
export interface Remove extends Pick<Attach, "mirror" | "folder"> {
  kind: "remove";
}

/** Answered with each file and folder of a mirror that is too large for a batch. */
export interface LargeFiles extends Pick<Attach, "mirror"> {
  kind: "largeFiles";
}

export type Opening = Attach | Remove | LargeFiles | Call | Connect | Status;
