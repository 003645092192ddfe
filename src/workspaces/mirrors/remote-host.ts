// An agent's way to the mirror of its worktree.
import { relative } from "node:path";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { userHome } from "../../config/lookup.ts";
import type { CommandRequest, SandboxStatus, ServiceWatcher } from "../../host/commands.ts";
import type * as files from "../../host/files.ts";
import { againIfHostLost, type Host } from "../../host/host.ts";
import type { RemoteCaller } from "./caller.ts";
import { type OpenMirror, runThere } from "./commands.ts";
import { PathNames } from "./names.ts";
import { resolveThere } from "./resolve.ts";
import type { Session } from "./session.ts";

const OUTCOME_UNKNOWN =
  "This call may have run, in part or whole, and its changes to the workspace may be lost. " +
  "Those of earlier calls are kept. The next call connects again.";

export class RemoteHost implements Host {
  /** Where each path was said to lead when it was judged. */
  private readonly judged = new Map<string, string>();

  constructor(
    readonly local: Host,
    private readonly caller: RemoteCaller,
    /** Comes before each call, since any may find that the files have to be made again. */
    private readonly setUp?: (session: Session, signal: AbortSignal) => Promise<void>,
  ) {}

  /** Resolves once the host has the files, and they are set up. */
  ready(): Promise<Session> {
    return this.reading(this.caller.signal, async ({ session }) => session);
  }

  async sandboxStatus(): Promise<SandboxStatus> {
    const { caller } = this;
    const { line, attached } = caller.lastSession() ?? (await this.ready());
    const { isSandbox, hasNetwork } = line.connection;
    if (!isSandbox) return { ...attached.sandbox, canMount: false };
    const available = caller.isBoundByMachine();
    return { available, advice: "The machine is the sandbox.", replacesTmp: false, canMount: false, hasNetwork };
  }

  async resolvePaths(request: files.ResolveRequest): Promise<files.ResolvedPaths> {
    return this.reading(this.caller.signal, async (opened) => {
      const here = await this.local.resolvePaths(request);
      const paths = await resolveThere(request, here.paths, opened);
      for (const [at, { real }] of paths.entries()) this.judged.set(request.paths[at] as string, real);
      return { ...here, paths, secrets: [...here.secrets, ...opened.session.attached.secrets.map(opened.names.here)] };
    });
  }

  read(request: files.ReadRequest, signal: AbortSignal) {
    if (this.caller.isLocal(request.path)) return this.local.read(request, signal);
    return this.reading(signal, ({ session, names }) => session.call("read", ...this.about(request, names, signal)));
  }

  change(request: files.ChangeRequest, signal: AbortSignal) {
    if (this.caller.isLocal(request.path)) return this.local.change(request, signal);
    return this.using(signal, async ({ session, names }) => {
      const [there, options] = this.about(changeThere(request, names), names, signal);
      const edits = [relative(this.caller.root, this.judged.get(request.path) ?? request.path)];
      const notes: string[] = [];
      const onNote = (note: string) => notes.push(`[${note}]`);
      const changed = await session.call("change", there, { ...options, edits, onNote });
      return { ...changed, summary: [names.textHere(changed.summary), ...notes].join("\n") };
    });
  }

  listFiles(request: files.ListRequest, signal: AbortSignal) {
    if (this.caller.isLocal(request.path)) return this.local.listFiles(request, signal);
    return this.reading(signal, ({ session, names }) =>
      session.call("listFiles", ...this.about({ ...request, env: {} }, names, signal)),
    );
  }

  search(request: files.SearchRequest, signal: AbortSignal) {
    if (this.caller.isLocal(request.listed)) return this.local.search(request, signal);
    return this.reading(signal, async ({ session, names }) => {
      const there = { directory: names.there(request.directory), files: request.files.map(names.there), env: {} };
      const { text, ...found } = await session.call("search", { ...request, ...there }, { signal });
      const lines = text.slice(0, request.charsMax).split("\n");
      return { ...found, text: lines.map(names.here).join("\n") };
    });
  }

  run(
    request: CommandRequest,
    signal: AbortSignal,
    onOutput?: (chunk: Uint8Array) => void,
    watcher?: ServiceWatcher,
    onQueued?: (isQueued: boolean) => void,
  ) {
    return this.using(signal, (opened) => runThere(request, signal, { onOutput, watcher, onQueued }, opened)).catch(
      (error) => (signal.aborted ? { exitCode: null, timedOut: false, output: "" } : Promise.reject(error)),
    );
  }

  /** Nothing waits for the host's answer, since all that it kept ends with the connection anyway. */
  async release(temp: string): Promise<void> {
    const session = this.caller.lastSession();
    session?.notify("release", { temp: this.namesIn(session).there(temp) });
    this.caller.onCallEnded();
    await this.local.release(temp);
  }

  private about<Request extends files.FileRequest>(request: Request, names: PathNames, signal: AbortSignal) {
    const real = this.judged.get(request.path);
    const there = { ...request, path: names.there(request.path), directory: names.there(request.directory) };
    return [there, { signal, real: real && names.there(real) }] as const;
  }

  private namesIn({ attached }: Session): PathNames {
    const { root, temp, env } = this.caller;
    return new PathNames({ root, temp, userHome: userHome(env) }, attached);
  }

  /** For what changes nothing, and so can be tried again on a new connection. */
  private reading<Value>(signal: AbortSignal, read: (opened: OpenMirror) => Promise<Value>): Promise<Value> {
    return againIfHostLost(() => this.using(signal, read));
  }

  private async using<Value>(signal: AbortSignal, use: (opened: OpenMirror) => Promise<Value>): Promise<Value> {
    const { caller } = this;
    const mirror = caller.mirror();
    mirror.calls++;
    try {
      const session = await mirror.open(caller.onWaiting, signal).finally(() => caller.onWaiting(null));
      await this.setUp?.(session, signal);
      const names = this.namesIn(session);
      return await use({ session, names, caller }).catch((error) => {
        if (hasCode(error, "path_moved")) session.resolved.clear();
        throw error instanceof Refusal ? new Refusal(error.code, names.textHere(error.message)) : error;
      });
    } catch (error) {
      throw mirror.explain(error, OUTCOME_UNKNOWN);
    } finally {
      mirror.calls--;
      caller.onCallEnded();
    }
  }
}

function changeThere(request: files.ChangeRequest, names: PathNames): files.ChangeRequest {
  const { change } = request;
  if (change.kind !== "patch" || !change.from) return request;
  return { ...request, change: { ...change, from: names.there(change.from) } };
}
