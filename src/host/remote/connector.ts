// How Coppice gets a machine and starts its host program there. What is then said to that program is the protocol's business.

import type { Readable, Writable } from "node:stream";

/** The standard input and output of one run of the host program, `main.ts`. Nothing else is ever written to them. */
export interface Connection {
  input: Writable;
  output: Readable;
  /** An absolute path there, which exists and which only this COPPICE_HOME uses. It lasts as long as the machine. */
  folder: string;
  /** The machine is the sandbox, as a pod is, so commands need no other. */
  isSandbox: boolean;
  /** Of a machine that is the sandbox: its commands have the network, unless a policy was seen to cut them off. */
  hasNetwork: boolean;
  /** Resolves, with the reason in words, once the connection has ended for any cause. It never rejects. */
  closed: Promise<string>;
  /** Ends the connection and keeps the machine. The program sees the end of its input. */
  close(): void;
}

/** `isStuck` tells an obstacle, such as a spent quota, from a step of an ordinary start. */
export type OnWaiting = (reason: string, isStuck?: boolean) => void;

/** One entry of the `hosts` setting. */
export interface Connector {
  /** Its machines keep their files when they are given back, so each mirror has to be deleted first. */
  readonly keepsFiles?: boolean;
  /** Names the machine for a worktree, by its owner's id. Worktrees with the same key share a machine and one connection. */
  keyOf(agentId: string): string;
  /**
   * Gets the machine, or finds it again after a cut or a crash, and starts the host program on it. While it waits for
   * what may yet pass, such as a free node or a spent quota, it tells `onWaiting` why, in the machine's own words.
   *
   * It rejects with the refusal `host_unreachable` if a later try may work, as after a lost network or an expired login,
   * and with `host_unusable` if the settings must change first.
   */
  connect(key: string, onWaiting: OnWaiting, signal: AbortSignal): Promise<Connection>;
  /** Gives the machine back. A pod is deleted with its files, and an SSH machine is left as it is. Safe to repeat. */
  release(key: string): Promise<void>;
  /** Gives back every machine of this COPPICE_HOME that is not in use, such as those that a crash left. */
  sweep(isInUse: (key: string) => boolean): Promise<void>;
}
