import { Refusal } from "../../base/refusal.ts";
import { loadSettings, type Settings } from "../../config/settings.ts";
import type { Run } from "../engine.ts";
import type { Agent } from "../store/agents.ts";
import { spend } from "../tree/budget.ts";
import { holderOf } from "../tree/runs.ts";
import { callContextOf } from "./call-context.ts";
import { persist } from "./persist.ts";
import type { Services } from "./services.ts";

/** Gives an engine its hold on an agent. The hold lasts until the agent's `attempt` moves on or `signal` aborts. */
export function openRun(services: Services, { id: agentId, rootId, attempt }: Agent, signal: AbortSignal): Run {
  const { store, feed, environments } = services;
  let settings: Settings | undefined;
  const run: Run = {
    agentId,
    signal,
    read: store.read,
    get lookup() {
      return environments.lookupOf(rootId);
    },
    // Read on first use, so that a broken settings file fails the run like any other refusal.
    get settings() {
      settings ??= loadSettings(run.lookup);
      return settings;
    },
    agent: () => store.read.agents.get(agentId),
    profile: () => store.read.profiles.get(run.agent().profile),
    transact: (change) =>
      persist(services, agentId, signal, (tx) => {
        const agent = signal.aborted ? undefined : holderOf(tx, { agentId, attempt });
        if (!agent) throw new Refusal("run_revoked", "This run has been stopped.");
        return change(tx, agent);
      }),
    spend: (usage) => persist(services, agentId, signal, (tx) => spend(tx, agentId, usage)),
    until: (probe) => feed.until(signal, agentId, probe),
    callContext: (callId) => callContextOf(services, run, callId),
    show: (activity, held) => feed.show(agentId, activity, held),
    draft: (kind, text) => feed.draft(agentId, kind, text),
    clearDraft: () => feed.clearDraft(agentId),
  };
  return run;
}
