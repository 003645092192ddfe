// What a pod's status means to someone who is waiting for it, in the cluster's own words.

import { CONTAINER } from "./manifest.ts";

interface Cause {
  reason?: string;
  message?: string;
}

interface ContainerStatus {
  name: string;
  state?: { running?: object; waiting?: Cause; terminated?: Cause & { exitCode: number } };
}

export interface Pod {
  metadata: {
    name: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  status?: Cause & {
    phase?: string;
    conditions?: (Cause & { type: string; status: string })[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export type PodState =
  | { kind: "running" }
  /** `stalled` may pass, as a registry's fault does, but more often it is a mistake in the settings. */
  | { kind: "starting" | "unschedulable" | "stalled" | "terminating"; reason: string }
  /** `evicted` is the cluster's doing, so another pod may fare better. `broken` is the image's or the template's. */
  | { kind: "evicted" | "broken"; reason: string };

const HOPELESS = ["InvalidImageName", "ErrImageNeverPull"];
const STARTING = ["ContainerCreating", "PodInitializing"];

export function stateOf({ metadata, status = {} }: Pod): PodState {
  if (metadata.deletionTimestamp) return { kind: "terminating", reason: "Its last pod is being deleted." };
  if (status.phase === "Failed" && status.reason) return { kind: "evicted", reason: inWords(status) };
  const { containerStatuses = [], initContainerStatuses = [], conditions = [] } = status;
  const own = containerStatuses.find(({ name }) => name === CONTAINER)?.state;
  if (own?.running) return { kind: "running" };
  if (own?.terminated || status.phase === "Failed") {
    const ended =
      own?.terminated ?? initContainerStatuses.find(({ state }) => state?.terminated?.exitCode)?.state?.terminated;
    return { kind: "broken", reason: `The pod ended with code ${ended?.exitCode}. ${inWords(ended ?? {})}` };
  }
  const stuck = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting)
    .find((waiting) => waiting?.reason && !STARTING.includes(waiting.reason));
  if (stuck) return { kind: HOPELESS.includes(stuck.reason ?? "") ? "broken" : "stalled", reason: inWords(stuck) };
  const unscheduled = conditions.find((each) => each.type === "PodScheduled" && each.status === "False");
  if (unscheduled) return { kind: "unschedulable", reason: inWords(unscheduled) };
  return { kind: "starting", reason: "Its pod is starting." };
}

function inWords({ reason, message }: Cause): string {
  return [reason, message].filter(Boolean).join(": ");
}
