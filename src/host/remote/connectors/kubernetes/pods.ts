// Getting a pod to run, and getting rid of it. The cluster does the scheduling: here there is only waiting.

import { sleep, systemClock } from "../../../../base/clock.ts";
import { messageOf, Refusal } from "../../../../base/refusal.ts";
import { oneLine } from "../../../../base/text.ts";
import type { OnWaiting } from "../../connector.ts";
import { isSpentQuota, type Kubectl } from "./kubectl.ts";
import { ANNOTATIONS, type Manifest } from "./manifest.ts";
import { type Pod, stateOf } from "./pod-state.ts";

/** Time for the kubelet to try a pull four times. */
const STALLED_MS_MAX = 120_000;
const QUOTA_RETRY_MS_MAX = 15_000;
const REASON_CHARS_MAX = 600;

export interface Waiter {
  onWaiting: OnWaiting;
  signal: AbortSignal;
}

/** Finds the running pod of this name, or waits for a new one. One that it made and that cannot run is deleted. */
export async function runningPod(kubectl: Kubectl, wanted: Manifest, waiter: Waiter, found?: Pod): Promise<Pod> {
  const { name, annotations } = wanted.metadata;
  const { signal } = waiter;
  const tell: OnWaiting = (reason, isStuck) => waiter.onWaiting(oneLine(reason, REASON_CHARS_MAX), isStuck);
  let isNew = false;
  let stalledAt: number | undefined;
  for await (const seen of changesOf(kubectl, name, found, signal)) {
    if (!seen) {
      await create(kubectl, wanted, tell, signal);
      isNew = true;
      continue;
    }
    const state = stateOf(seen);
    if (state.kind === "running") return seen;
    if (state.kind === "stalled") stalledAt ??= systemClock.now();
    const isHopeless = state.kind === "stalled" && systemClock.now() - (stalledAt ?? 0) > STALLED_MS_MAX;
    const hasFailed = state.kind === "broken" || state.kind === "evicted" || isHopeless;
    const isOutdated = seen.metadata.annotations?.[ANNOTATIONS.settings] !== annotations[ANNOTATIONS.settings];
    if (hasFailed || (isOutdated && state.kind !== "terminating")) await deletePods(kubectl, [name]);
    else tell(state.reason, state.kind === "unschedulable" || state.kind === "stalled");
    if (hasFailed && (isNew || isHopeless)) {
      const code = state.kind === "evicted" ? "host_unreachable" : "host_unusable";
      throw new Refusal(code, oneLine(state.reason, REASON_CHARS_MAX));
    }
  }
  throw new Error("The changes of a pod never end.");
}

/** Begins with `found`. After it has said that there is no pod, it looks afresh, since the caller then makes one. */
async function* changesOf(kubectl: Kubectl, name: string, found: Pod | undefined, signal: AbortSignal) {
  for (let pod = found; ; pod = await kubectl.get<Pod>(["pod", name], signal)) {
    yield pod;
    for await (const changed of kubectl.watchPod<Pod>(name, signal)) {
      if (!changed) break;
      yield changed;
    }
    // A watch that fails at once must not be started again at once.
    await sleep(systemClock, 250, signal);
  }
}

async function create(kubectl: Kubectl, manifest: Manifest, tell: OnWaiting, signal: AbortSignal) {
  for (let delayMs = 1000; ; delayMs = Math.min(2 * delayMs, QUOTA_RETRY_MS_MAX)) {
    signal.throwIfAborted();
    try {
      // It is not cut short, or a release could come before the pod did. The server checks the fields by itself.
      await kubectl.run(["create", "--filename=-", "--output=name"], { input: JSON.stringify(manifest) });
      return;
    } catch (error) {
      const said = messageOf(error).replace(/^.*error when creating "STDIN": /, "");
      if (/already exists/.test(said)) return;
      if (!isSpentQuota(said)) throw error;
      tell(said.replace(/^pods ".*?" is forbidden: /, ""), true);
    }
    await sleep(systemClock, delayMs * (0.5 + Math.random() / 2), signal);
  }
}

export async function deletePods(kubectl: Kubectl, names: string[]): Promise<void> {
  if (names.length > 0) await kubectl.run(["delete", "pod", ...names, "--ignore-not-found", "--wait=false"]);
}
