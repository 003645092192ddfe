import { randomId } from "../../base/id.ts";
import type { Host } from "../../host/host.ts";
import type { CallInterceptor } from "../calls/interceptor.ts";
import type { CallContext } from "../calls/tool.ts";
import { authorityOf } from "../tree/profiles.ts";
import { givenAnswer, openRequest, standingAnswer } from "../tree/requests.ts";
import type { CoreServices } from "./core-services.ts";
import type { JobProcesses } from "./jobs.ts";
import type { Lease } from "./leases.ts";
import { showsQueued } from "./queued.ts";
import type { WorkspaceProvider } from "./workspace-provider.ts";

interface CallDeps extends CoreServices {
  jobs: JobProcesses;
  interceptorOf(agentId: string): CallInterceptor<CallContext> | undefined;
  workspaces: WorkspaceProvider;
}

export function callContextOf(services: CallDeps, lease: Lease, callId: string): CallContext {
  const { store, feed, environments, workspaces, jobs } = services;
  const { agentId, signal } = lease;
  const agent = store.read.agents.get(agentId);
  const interceptor = services.interceptorOf(agentId);
  let host: Host | undefined;
  const context: CallContext = {
    agentId,
    signal,
    interceptor,
    get host() {
      host ??= workspaces.hostOf(agent, context);
      return host;
    },
    scope: workspaces.scopeOf(agent),
    env: workspaces.envOf(agent, environments.programEnvOf(agent.rootId)),
    envWithKeys: environments.envWithKeysOf(agent.rootId),
    get authority() {
      return authorityOf(store.read.profiles.get(store.read.agents.get(agentId).profile));
    },
    onQueued: showsQueued(feed, agentId),
    transact: (change) => lease.transact(change),
    watchWrites: (...given) => workspaces.watchWrites(agent, ...given),
    async ask(ask) {
      const standing = standingAnswer(store.read, agent.rootId, ask);
      if (standing) return givenAnswer(store.read, agentId, callId, ask) ?? standing;
      const id = await lease.transact((tx, asker) => openRequest(tx, asker, callId, ask));
      if (!store.read.requests.find(id)?.answer) interceptor?.onRequest(ask);
      while (true) {
        await feed.until(signal, agentId, () => store.read.requests.find(id)?.answer ?? undefined);
        // What was seen may have been ahead of the disk, and rolled back.
        const answer = await lease.transact((tx) => tx.requests.find(id)?.answer);
        if (answer) return answer;
      }
    },
    async background(background) {
      const job = {
        id: randomId(),
        agentId,
        kind: background.kind,
        command: background.command,
        urls: [],
        isLost: false,
      };
      // One that was just stopped may still hold the port that this one wants.
      await jobs.reconcile(agentId);
      await using held = new AsyncDisposableStack();
      // A service may run for hours, in which the user's own edits would pass for its.
      if (job.kind === "job")
        held.use(
          await workspaces.watchWrites(agent, [
            { kind: "command", command: job.command, unsandboxed: background.unsandboxed },
          ]),
        );
      await lease.transact((tx) => tx.jobs.add(job));
      jobs.start(job, {
        ...background,
        async run(signal, observer) {
          await using _ = held.move();
          return await background.run(signal, observer);
        },
      });
      return job.id;
    },
  };
  return context;
}
