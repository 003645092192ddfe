// The worktrees that are on hosts: which agent uses which mirror, and when a machine is given back.
import { basename, dirname, relative } from "node:path";
import { isInside, twinOf } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { findHost } from "../../config/hosts.ts";
import { loadSettings } from "../../config/settings.ts";
import { userSkillFolders } from "../../config/skills.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { showsHeld } from "../../core/supervisor/queued.ts";
import type { HostlessContext } from "../../core/supervisor/workspace-provider.ts";
import { notify } from "../../core/tree/mail.ts";
import { authorityOf } from "../../core/tree/profiles.ts";
import { isActive } from "../../core/tree/states.ts";
import type { Connector } from "../../host/remote/connector.ts";
import { connectorFor } from "../../host/remote/connectors.ts";
import { providerKeysOf } from "../../models/program-env.ts";
import type { Scope } from "../../permissions/access.ts";
import { deniesAll } from "../../permissions/judge.ts";
import { editsNamedBy } from "../../permissions/named-files.ts";
import { pathsBindingCommands, sandboxPolicy } from "../../permissions/sandbox.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { ownerOf } from "../files.ts";
import { setUp } from "../worktrees.ts";
import type { RemoteCaller } from "./caller.ts";
import type { HeldMachines } from "./held.ts";
import { Link } from "./links.ts";
import { Mirror } from "./mirror.ts";
import { RemoteHost } from "./remote-host.ts";
import type { Session } from "./session.ts";
import { withholding } from "./withheld.ts";

/** An agent that only waits keeps its machine this long, so that it cannot hold a place that its children need. */
const WAITING_MS_MAX = 60_000;
/** The pauses between tries to give back a machine that is out of reach. After the last, the next daemon tries. */
const RETRY_MS = { first: 2000, last: 512_000 };

export class Mirrors {
  /** By the worktree's top. */
  private readonly mirrors = new Map<string, Mirror>();
  /** By the same, what cancels a release that is due. */
  private readonly timers = new Map<string, () => void>();
  /** By the host's settings, then by the machine's key. */
  private readonly links = new Map<string, Map<string, Link>>();

  constructor(
    private readonly deps: WorkspaceDeps,
    private readonly held: HeldMachines,
    private readonly scopeOf: (agent: Agent) => Scope,
  ) {}

  /** For the files at `context.scope.root`. Nothing is connected until it is used. */
  hostFor(agent: Agent, context: HostlessContext): RemoteHost {
    const { deps } = this;
    const caller = this.callerOf(agent, context);
    const setUpIfNew = async (session: Session, signal: AbortSignal) => {
      const { setup } = caller.mirror().site;
      const owner = !session.attached.isSetUp && setup && ownerOf(deps, caller.root);
      if (!owner) return;
      await setUp(deps, owner, setup, { ...context, signal, host: new RemoteHost(deps.host, caller) });
      await session.markSetUp(signal);
    };
    return new RemoteHost(deps.host, caller, setUpIfNew);
  }

  /** Waits until the host has the agent's files, set up. A new agent is then told what kind of machine that is. */
  async prepare(run: Run): Promise<void> {
    const agent = run.agent();
    const { attached } = await this.hostFor(agent, run.callContext("setup")).ready();
    if (this.deps.store.read.transcripts.lastReply(agent.id)) return;
    await run.transact((tx) => notify(tx, agent.id, `Platform of your host: ${attached.platform}.`));
  }

  /** At boot, for the machines that the last daemon could not give back. Nothing need wait for them. */
  recover(): void {
    for (const { top, agentId } of this.held.list()) {
      const agent = this.deps.store.read.agents.find(agentId);
      if (agent) void this.release(agent, top);
      else this.held.remove(top);
    }
  }

  /** Gives back the machine of the files at `top`, unless they are in use. It never rejects. */
  async release(agent: Agent, top: string, retryMs = RETRY_MS.first): Promise<void> {
    const { read } = this.deps.store;
    try {
      const isWorking = read.agents.unfinishedIn(top).some(({ state }) => isActive(state));
      if (isWorking || !this.held.has(top) || !read.agents.find(agent.id)) return;
      const mirror = this.mirrorAt(top, agent);
      if (mirror.calls > 0) return;
      this.cancelRelease(top);
      await mirror.close().finally(() => this.forget(top, mirror));
      if (!this.mirrors.has(top)) this.held.remove(top);
    } catch (error) {
      if (hasCode(error, "host_unreachable")) {
        if (retryMs <= RETRY_MS.last) this.releaseAfter(retryMs, top, () => this.release(agent, top, 2 * retryMs));
        return;
      }
      // Its pod ends by itself.
      this.held.remove(top);
      if (!isOutOfReach(error)) this.deps.logFault(`giving back the host of ${agent.id}`, error);
    }
  }

  private releaseAfter(delayMs: number, top: string, release: () => Promise<void>): void {
    this.cancelRelease(top);
    if (this.held.has(top)) this.timers.set(top, this.deps.clock.after(delayMs, release));
  }

  private cancelRelease(top: string): void {
    this.timers.get(top)?.();
    this.timers.delete(top);
  }

  /** Unless a call has come meanwhile, or it still needs its machine. The next mirror has the settings of its time. */
  private forget(top: string, mirror: Mirror): void {
    const { link } = mirror.site;
    if (mirror.calls > 0 || link.users.has(mirror) || this.mirrors.get(top) !== mirror) return;
    this.mirrors.delete(top);
    if (this.mirrors.values().some(({ site }) => site.link === link)) return;
    for (const links of this.links.values()) if (links.get(link.key) === link) links.delete(link.key);
  }

  private mirrorAt(top: string, agent: Agent): Mirror {
    return this.mirrors.getOrInsertComputed(top, () => {
      const { environments, storage, clock, home } = this.deps;
      const { hosts, setup } = loadSettings(environments.lookupOf(agent.rootId));
      const settings = findHost(hosts, agent.workspace.host ?? "");
      const env = () => environments.programEnvOf(agent.rootId);
      const connector = () => connectorFor(settings, { home, env: env() });
      const worktree = storage.worktree(top);
      const key = connector().keyOf(worktree.id);
      const links = this.links.getOrInsertComputed(JSON.stringify(settings), () => this.sweep(connector()));
      const link = links.getOrInsertComputed(key, () => new Link(connector, key, clock));
      const rules = async () => {
        const providerKeys = providerKeysOf(environments.lookupOf(agent.rootId));
        const directory = twinOf(agent.workspace.directory, agent.workspace.root, top);
        const hidden = await this.hiddenFrom(agent, top);
        return { ...withholding(worktree, settings, { hidden, providerKeys }), directory };
      };
      const wasHeld = this.held.has(top);
      this.held.add({ top, agentId: agent.id });
      const site = { name: settings.name, secrets: settings.secrets ?? [], setup, link, worktree, env, rules };
      return new Mirror(site, wasHeld);
    });
  }

  /** When a host is first used, gives back the machines that a crash has left on it. Returns its links: none yet. */
  private sweep(connector: Connector): Map<string, Link> {
    const { store, logFault } = this.deps;
    const hasKey = (key: string) => (top: string) => connector.keyOf(basename(dirname(top))) === key;
    const topsInUse = () => [
      ...this.mirrors.keys(),
      ...store.read.agents.unfinished().map(({ workspace }) => workspace.root),
    ];
    connector
      .sweep((key) => topsInUse().some(hasKey(key)))
      .catch((error) => isOutOfReach(error) || logFault("giving back machines that were left", error));
    return new Map();
  }

  /** What the rules do not let the worktree's owner read, by paths from the top. */
  private async hiddenFrom(user: Agent, top: string): Promise<string[]> {
    const { host, store, environments } = this.deps;
    const agent = ownerOf(this.deps, top) ?? user;
    const authority = authorityOf(store.read.profiles.get(store.read.agents.get(agent.id).profile));
    const scope = { ...this.scopeOf(agent), root: top, directory: top };
    const env = environments.programEnvOf(agent.rootId);
    const { hidden } = await sandboxPolicy("", false, { host, authority, scope, env });
    return hidden.filter((path) => isInside(path, top)).map((path) => relative(top, path));
  }

  private callerOf(agent: Agent, context: HostlessContext): RemoteCaller {
    const { scope, env, signal } = context;
    const { root, temp, checkout, home } = scope;
    const show = showsHeld(this.deps.feed, agent.id);
    const isOwn = (path: string) => isInside(path, root) || isInside(path, temp);
    const localFolders = () => [home, checkout, ...userSkillFolders(home, env)];
    return {
      ...{ root, temp, checkout, env, signal },
      mirror: () => this.mirrorAt(root, agent),
      lastSession: () => this.mirrors.get(root)?.lastSession,
      isBoundByMachine: () => !deniesAll(context.authority, "edit") && pathsBindingCommands(scope) === undefined,
      isLocal: (path) => !isOwn(path) && localFolders().some((folder) => isInside(path, folder)),
      editsNamedBy: (command) => editsNamedBy(command, context),
      onWaiting: (reason) => show(reason && `waiting for ${agent.workspace.host}: ${oneLine(reason, 500)}`),
      onCallEnded: () => this.releaseAfter(WAITING_MS_MAX, root, () => this.release(agent, root)),
    };
  }
}

function isOutOfReach(error: unknown): boolean {
  return hasCode(error, "host_unreachable", "host_unusable", "unknown_host", "bad_settings");
}
