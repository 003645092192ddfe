import type { Settings } from "../../config/settings.ts";
import { settingsFor } from "../../config/types.ts";
import { spend } from "../tree/budget.ts";
import type { Run } from "./engine.ts";
import type { Lease } from "./leases.ts";
import { persist } from "./persist.ts";
import type { Services } from "./services.ts";

/** Gives an engine its way to the rest of Coppice, for as long as the lease lasts. */
export function openRun(services: Services, lease: Lease): Run {
  const { agentId, signal } = lease;
  const { store, feed, environments } = services;
  let settings: Settings | undefined;
  const run: Run = {
    ...lease,
    read: store.read,
    get lookup() {
      return environments.lookupOf(run.agent().rootId);
    },
    // Read on first use, so that a broken settings file fails the run like any other refusal.
    get settings() {
      settings ??= settingsFor(run.lookup, run.agent().type);
      // A key may have been renewed since.
      return { ...settings, env: run.lookup.env };
    },
    agent: () => store.read.agents.get(agentId),
    profile: () => store.read.profiles.get(run.agent().profile),
    interceptor: () => services.interceptorOf(agentId),
    takeMail: (read) => run.interceptor()?.screenMail(run, read) ?? lease.transact(read),
    spend: (usage) => persist(services, agentId, signal, (tx) => spend(tx, agentId, usage)),
    until: (probe) => feed.until(signal, agentId, probe),
    callContext: (callId) => services.callContext(lease, callId),
    show: (activity, held) => feed.show(agentId, activity, held),
    draft: (kind, text) => feed.draft(agentId, kind, text),
    clearDraft: () => feed.clearDraft(agentId),
  };
  return run;
}
