// A mirror for as long as its connection lasts: how it is made, and how a call is made in it.
import { basename } from "node:path";
import type { z } from "zod";
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import type { ResolvedPath } from "../../host/files.ts";
import * as answers from "../../host/remote/answers.ts";
import { type Channel, ChannelClosed } from "../../host/remote/channels.ts";
import type { Attach, Checkout, LargeFiles, Methods } from "../../host/remote/requests.ts";
import { keyOf } from "../copies/frozen.ts";
import type { Worktree } from "../copies/worktree.ts";
import { describeSkipped } from "../files.ts";
import { named } from "../rules.ts";
import type { Batch } from "./batches.ts";
import type { WatchedFiles } from "./files.ts";
import { Intake } from "./intake.ts";
import type { Line } from "./links.ts";
import { Replica, type ReplicaRules } from "./replica.ts";
import { foldersToSeed, type GitFolder, markUnsent, seedSnapshot, sendHistory, sendSnapshot } from "./seed.ts";

/** How long an aborted call may take to end and to send its changes. Ending a command takes a few seconds at most. */
const ABORT_WAIT_MS = 15_000;
const FIXED = "If the task needs them, use the write tool, which asks the user where the rules allow it.";

export type Result<Method extends keyof Methods> = z.infer<(typeof answers.results)[Method]>;

export interface CallOptions {
  signal: AbortSignal;
  real?: string;
  onEvent?(event: answers.CallEvent, bytes: Buffer): void | Promise<void>;
  /** The paths, from the top, whose changes are taken back. */
  isFixed?(path: string): boolean;
  /** The paths, from the top, that the call names and was allowed to change. */
  edits?: string[];
  /** Told of the changes that are not kept. */
  onNote?(note: string): void;
}

export class Session {
  /** Where paths outside the mirror were last said to lead. */
  readonly resolved = new Map<string, ResolvedPath>();
  private readonly underWay = new Set<CallOptions>();

  private constructor(
    readonly line: Line,
    readonly attached: answers.Attached,
    readonly files: WatchedFiles,
    private readonly worktree: Worktree,
    private readonly channel: Channel,
    private readonly replica: Replica,
    private readonly intake: Intake,
  ) {}

  /** Makes the host's files those of the worktree, whatever an earlier session left there. */
  static async attach(
    line: Line,
    worktree: Worktree,
    files: WatchedFiles,
    rules: ReplicaRules,
    env: Env,
    signal: AbortSignal,
  ) {
    const { snapshots } = files.files;
    const folders = foldersToSeed(files.top, worktree.gitDir, env);
    const request: Attach = {
      kind: "attach",
      mirror: worktree.id,
      name: basename(worktree.top),
      project: keyOf(worktree.record?.project ?? ""),
      histories: Object.fromEntries(folders.flatMap(({ path, history }) => (history ? [[path, history.key]] : []))),
      folder: line.connection.folder,
    };
    signal.throwIfAborted();
    using unfinished = new DisposableStack();
    const channel = unfinished.use(line.channels.open(request));
    using _ = onAbort(signal, () => channel.close());
    const intake = new Intake(files, rules, folders[0]);
    const all = intake.outgoing(await firstFiles(files, folders[0], rules));
    const snapshot = await seedSnapshot(snapshots, all, folders, rules);
    const offer = unlessRefused(answers.checked(answers.offer, (await channel.receive()).message));
    let head: { tree: string; objects: string } | undefined;
    for (const folder of folders) {
      const { path, history } = folder;
      const tree = await sendHistory(channel, folder, offer.histories[history?.key ?? ""] ?? []);
      if (tree && history && path === ".git") head = { tree, objects: history.objects };
    }
    await sendSnapshot(channel, snapshots, snapshot, { trees: offer.snapshots, head });
    await channel.send({ kind: "checkout", snapshot: snapshot.id } satisfies Checkout);
    const attached = unlessRefused(answers.checked(answers.attached, (await channel.receive()).message));
    unfinished.move();
    intake.hostTop = attached.root;
    return new Session(line, attached, files, worktree, channel, new Replica(files, channel, rules, intake), intake);
  }

  get isOpen(): boolean {
    return !this.channel.signal.aborted;
  }

  close(): void {
    this.channel.close();
  }

  async markSetUp(signal: AbortSignal): Promise<void> {
    await this.call("markSetUp", {}, { signal });
    this.attached.isSetUp = true;
  }

  async saveLargeFiles(): Promise<void> {
    using channel = this.line.channels.open({ kind: "largeFiles", mirror: this.worktree.id } satisfies LargeFiles);
    await this.intake.admitLargeFiles(channel);
    this.worktree.update({ hasLargeFilesOnHost: undefined });
  }

  /** A call whose end nothing waits for. */
  notify<Method extends keyof Methods>(method: Method, request: Methods[Method]): void {
    if (this.isOpen)
      this.line.channels.open({ kind: "call", mirror: this.worktree.id, method, request, batches: 0 }).close();
  }

  /**
   * One round trip. The host has the worktree's changes before it acts, and the worktree has the host's before this
   * ends. After a `ChannelClosed` or a `ProtocolError`, the call may have been made, and the session is over.
   */
  async call<Method extends keyof Methods>(method: Method, request: Methods[Method], options: CallOptions) {
    const { signal, real } = options;
    const batches = await this.replica.flush();
    signal.throwIfAborted();
    using channel = this.line.channels.open({ kind: "call", mirror: this.worktree.id, method, request, batches, real });
    using _ended = onAbort(this.channel.signal, () => channel.close(this.channel.signal.reason.message));
    let patience: Timer | undefined;
    using _aborted = onAbort(signal, () => {
      channel.notify({ kind: "abort" });
      patience = setTimeout(() => this.channel.close("it did not end a call that was stopped"), ABORT_WAIT_MS);
    });
    this.underWay.add(options);
    try {
      const last = await lastEventOf(channel, options);
      const isFixed = options.isFixed ?? ((path: string) => this.isFixedForAll(path));
      const { takenBack, notes } = await this.replica.catchUp(last.batches, { isFixed, isNamed: this.isNamed });
      const { value, unsaved } = unlessRefused(last);
      for (const note of notes) options.onNote?.(note);
      if (takenBack.length > 0) options.onNote?.(`Your changes to ${named(takenBack, 5)} were taken back. ${FIXED}`);
      if (unsaved.length > 0) options.onNote?.(`Cannot be merged: ${describeSkipped(unsaved)}.`);
      if (unsaved.some(([, why]) => why === "too large")) this.worktree.update({ hasLargeFilesOnHost: true });
      return answers.checked<unknown>(answers.results[method], value) as Result<Method>;
    } catch (error) {
      if (error instanceof ChannelClosed || error instanceof answers.ProtocolError) this.channel.close(error.message);
      throw error;
    } finally {
      this.underWay.delete(options);
      clearTimeout(patience);
    }
  }

  /** What a job or a service has changed comes with any call, and is still bound by the rules of its command. */
  private isFixedForAll(path: string): boolean {
    const verdicts = [...this.underWay].flatMap(({ isFixed }) => isFixed?.(path) ?? []);
    return verdicts.length > 0 && verdicts.every(Boolean) && !this.isNamed(path);
  }

  private readonly isNamed = (path: string) => this.underWay.values().some(({ edits }) => edits?.includes(path));
}

/** All of the worktree's files, with an index that knows which of them the host will lack. */
async function firstFiles(files: WatchedFiles, repository: GitFolder | undefined, rules: ReplicaRules): Promise<Batch> {
  const all = await files.changes();
  const withheld = [...all].filter(([path, version]) => version && rules.withholds?.(path, version));
  const unsent = [...withheld, ...files.unsaved.splice(0)].map(([path]) => path);
  const isMarked = repository && (await markUnsent(repository, unsent));
  return isMarked ? new Map([...all, ...(await files.changes())]) : all;
}

async function lastEventOf(channel: Channel, { onEvent }: CallOptions) {
  while (true) {
    const { message, bytes } = await channel.receive();
    const event = answers.checked(answers.callEvent, message);
    if (event.kind === "result" || event.kind === "refusal") return event;
    await onEvent?.(event, bytes);
  }
}

type Refused = Extract<answers.CallEvent, { kind: "refusal" }>;

function unlessRefused<Answer extends { kind: string }>(answer: Answer): Exclude<Answer, Refused> {
  if (answer.kind !== "refusal") return answer as Exclude<Answer, Refused>;
  const { code, message } = answer as unknown as Refused;
  throw new Refusal(code, message);
}

function onAbort(signal: AbortSignal, act: () => void): Disposable {
  if (signal.aborted) act();
  signal.addEventListener("abort", act);
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", act) };
}
