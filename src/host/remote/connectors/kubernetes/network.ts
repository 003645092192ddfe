// Whether a pod is cut off from the network. A cluster accepts a NetworkPolicy even if nothing in it enforces one.

import { hasCode } from "../../../../base/refusal.ts";
import type { Kubectl } from "./kubectl.ts";

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: "In" | "NotIn" | "Exists" | "DoesNotExist"; values?: string[] }[];
}

export interface Policy {
  spec: { podSelector?: Selector; policyTypes?: string[]; egress?: unknown[] };
}

/**
 * Answers `reached` or `blocked`. It only opens a connection, and only to the cluster's own API service. The pause is
 * for network plugins that apply a policy a moment after a pod has started.
 */
export const PROBE = `
  sleep 1
  (: <>"/dev/tcp/$KUBERNETES_SERVICE_HOST/$KUBERNETES_SERVICE_PORT") 2>/dev/null & attempt=$!
  (sleep 3; kill $attempt) >/dev/null 2>&1 &
  if wait $attempt; then answer reached; else answer blocked; fi`;

/** What the namespace's policies say, enforced or not. Someone who may not read them cannot count on them. */
export async function isDeniedOnPaper(kubectl: Kubectl, labels: Record<string, string>, signal: AbortSignal) {
  try {
    const list = await kubectl.get<{ items: Policy[] }>(["networkpolicies.networking.k8s.io"], signal);
    return deniesAllEgress(list?.items ?? [], labels);
  } catch (error) {
    if (hasCode(error, "host_unusable")) return false;
    throw error;
  }
}

/** Policies only add up, so one rule that lets anything out undoes a deny-all. */
export function deniesAllEgress(policies: Policy[], labels: Record<string, string>): boolean {
  const binding = policies.filter(
    ({ spec }) => spec.policyTypes?.includes("Egress") && selects(spec.podSelector, labels),
  );
  return binding.length > 0 && binding.every(({ spec }) => !spec.egress?.length);
}

function selects({ matchLabels = {}, matchExpressions = [] }: Selector = {}, labels: Record<string, string>): boolean {
  const holds = ({ key, operator, values = [] }: (typeof matchExpressions)[number]) => {
    const value = labels[key];
    const isListed = value !== undefined && values.includes(value);
    return { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator];
  };
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(holds);
}
