// The pod that an agent gets.

import { z } from "zod";
import { Refusal } from "../../../../base/refusal.ts";
import { shortDigest } from "../local-side.ts";

type Amounts = Record<string, string | number>;

export interface PodSettings {
  image: string;
  context?: string;
  namespace?: string;
  resources?: { requests?: Amounts; limits?: Amounts };
  deadlineMinutes?: number;
  template?: Record<string, unknown>;
}

export const CONTAINER = "agent";
export const VOLUME_PATH = "/coppice";
export const LABELS = { owner: "coppice/owner", host: "coppice/host", key: "coppice/agent", role: "coppice/role" };
export const ANNOTATIONS = { settings: "coppice/settings", network: "coppice/network" };

const DEADLINE_MINUTES = 720;
const UNATTENDED_MINUTES = 15;
const USUAL = { requests: { cpu: "500m", memory: "1Gi" }, limits: { cpu: "4", memory: "8Gi" } };

/** Process 1. It reaps orphans, and ends the pod when the host program, whose id is in `pid`, has long been gone. */
const KEEPER = `trap 'exit 0' TERM
for ((idle = 0; idle < ${UNATTENDED_MINUTES}; idle++)); do
  sleep 60 & wait $! || exit
  { read -r pid <${VOLUME_PATH}/pid && kill -0 "$pid"; } 2>/dev/null && idle=-1
done
exit 0`;

const fields = z.record(z.string(), z.unknown());
const texts = z.record(z.string(), z.string());
const list = z.array(fields).default([]);
const Template = z.strictObject({
  metadata: z.strictObject({ labels: texts.optional(), annotations: texts.optional() }).default({}),
  spec: z
    .looseObject({
      containers: z
        .array(
          z.looseObject({
            name: z.string().default(CONTAINER),
            volumeMounts: list,
            securityContext: fields.optional(),
          }),
        )
        .default([]),
      volumes: list,
      securityContext: fields.optional(),
    })
    .prefault({}),
});

export interface PodIdentity {
  owner: string;
  host: string;
  key: string;
  /** The shipped NetworkPolicy selects `agent`. A `control` shows what a pod can reach without it. */
  role: "agent" | "control";
}

export type Manifest = ReturnType<typeof manifestOf>;

export function podName({ owner, host, key }: Omit<PodIdentity, "role">): string {
  return `coppice-${key
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "")
    .slice(0, 24)}-${shortDigest(owner, host, key).slice(0, 10)}`;
}

/** The template may add anything and change our defaults. It cannot change the labels, the token or the deadline. */
export function manifestOf(settings: PodSettings, identity: PodIdentity, annotations: Record<string, string> = {}) {
  const { metadata, spec } = templateOf(settings);
  const given = spec.containers.find(({ name }) => name === CONTAINER);
  const container = {
    ...given,
    name: CONTAINER,
    image: settings.image,
    command: ["bash", "-c", KEEPER],
    args: [],
    resources: (!settings.resources && given?.resources) || resourcesOf(settings),
    securityContext: { allowPrivilegeEscalation: false, ...given?.securityContext },
    volumeMounts: [{ name: "coppice", mountPath: VOLUME_PATH }, ...(given?.volumeMounts ?? [])],
  };
  const hasOwnVolume = spec.volumes.some(({ name }) => name === "coppice");
  const labels: Record<string, string> = {
    ...metadata.labels,
    "app.kubernetes.io/managed-by": "coppice",
    [LABELS.owner]: identity.owner,
    [LABELS.host]: identity.host,
    [LABELS.key]: identity.key,
    [LABELS.role]: identity.role,
  };
  const ours = { ...annotations, [ANNOTATIONS.settings]: shortDigest(JSON.stringify(settings)) };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: podName(identity), labels, annotations: { ...metadata.annotations, ...ours } },
    spec: {
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 2,
      ...spec,
      automountServiceAccountToken: false,
      restartPolicy: "Never",
      activeDeadlineSeconds: 60 * (settings.deadlineMinutes ?? DEADLINE_MINUTES),
      securityContext: { seccompProfile: { type: "RuntimeDefault" }, ...spec.securityContext },
      containers: [container, ...spec.containers.filter((other) => other !== given)],
      volumes: hasOwnVolume ? spec.volumes : [{ name: "coppice", emptyDir: {} }, ...spec.volumes],
    },
  };
}

function templateOf({ template = {} }: PodSettings) {
  const { data, error } = Template.safeParse(template);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${["template", ...path].join(".")}: ${message}`);
  throw new Refusal("host_unusable", `${problems.join("; ")}. A template has a pod's spec, labels and annotations.`);
}

/** A default gives way where it would put a request above its limit, which the cluster refuses. */
function resourcesOf({ resources = {} }: PodSettings) {
  const requests: Amounts = { ...resources.requests };
  const limits: Amounts = { ...resources.limits };
  for (const name of ["cpu", "memory"] as const) {
    const ascending = (...amounts: (string | number)[]) => amounts.sort((a, b) => sizeOf(a) - sizeOf(b));
    limits[name] ??= ascending(USUAL.limits[name], requests[name] ?? 0)[1] ?? 0;
    requests[name] ??= ascending(USUAL.requests[name], limits[name])[0] ?? 0;
  }
  return { requests, limits };
}

/** Of a quantity such as `500m`, `2G` or `2Gi`. */
function sizeOf(amount: string | number): number {
  const [, digits, prefix = "", binary] = /^(.*?)(?:([mkKMGTPE])(i)?)?$/.exec(String(amount)) ?? [];
  const power = prefix === "m" ? -1 : prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0;
  return Number(digits) * (binary ? 1024 : 1000) ** power;
}
