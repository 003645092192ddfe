import { randomId } from "../../base/id.ts";
import type { Settings } from "../../config/settings.ts";
import type { CallContext } from "../engine.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { authorityOf } from "../tree/profiles.ts";
import { givenAnswer, openRequest, standingAnswer } from "../tree/requests.ts";
import type { Services } from "./services.ts";

/** On whose behalf a call is made, and how its writes are fenced. */
export interface Actor {
  agentId: string;
  signal: AbortSignal;
  settings: Settings;
  transact<Value>(change: (tx: Tx, agent: Agent) => Value): Promise<Value>;
}

export function callContextOf(services: Services, actor: Actor, callId: string): CallContext {
  const { store, feed, environments, workspaces, jobs } = services;
  const { agentId, signal } = actor;
  const agent = store.read.agents.get(agentId);
  return {
    agentId,
    signal,
    host: services.host,
    scope: workspaces.scopeOf(agent),
    env: workspaces.envOf(agent, environments.commandEnvOf(agent.rootId, actor.settings)),
    get authority() {
      return authorityOf(store.read.profiles.get(store.read.agents.get(agentId).profile));
    },
    transact: (change) => actor.transact(change),
    beforeWrite: () => workspaces.beforeWrite(agent),
    async ask(ask) {
      const standing = standingAnswer(store.read, agent.rootId, ask);
      if (standing) return givenAnswer(store.read, agentId, callId, ask) ?? standing;
      const id = await actor.transact((tx, asker) => openRequest(tx, asker, callId, ask));
      while (true) {
        await feed.until(signal, agentId, () => store.read.requests.find(id)?.answer ?? undefined);
        // What was seen may have been ahead of the disk, and rolled back.
        const answer = await actor.transact((tx) => tx.requests.find(id)?.answer);
        if (answer) return answer;
      }
    },
    async background(background) {
      const job = { id: randomId(), agentId, kind: background.kind, command: background.command };
      await actor.transact((tx) => tx.jobs.add(job));
      jobs.start(job, background);
      return job.id;
    },
  };
}
