import { hasCode } from "../../../../base/refusal.ts";
import type { Connection, Connector, OnWaiting } from "../../connector.ts";
import { type LocalSide, ownerId } from "../local-side.ts";
import { RemoteShell } from "../remote-shell.ts";
import { startHost } from "../start-host.ts";
import { Kubectl } from "./kubectl.ts";
import {
  ANNOTATIONS,
  CONTAINER,
  LABELS,
  manifestOf,
  type PodIdentity,
  type PodSettings,
  podName,
  VOLUME_PATH,
} from "./manifest.ts";
import { isDeniedOnPaper, PROBE } from "./network.ts";
import { type Pod, stateOf } from "./pod-state.ts";
import { deletePods, runningPod, type Waiter } from "./pods.ts";
import { SharedWork } from "./shared-work.ts";

const SET_UP = `runtime=${VOLUME_PATH}/runtime folder=${VOLUME_PATH}/work; echo $$ >${VOLUME_PATH}/pid`;
const VERDICT_KEPT_MS = 3_600_000;

/** By address, the pods that this process has asked for and not given back, each with the context that it is in. */
const held = new Map<string, string>();
const enforcement = new SharedWork<boolean>(VERDICT_KEPT_MS);

/** A pod for each worktree. All that must outlast the daemon is in the pods' names, labels and annotations. */
export class KubernetesConnector implements Connector {
  constructor(
    private readonly host: string,
    private readonly settings: PodSettings,
    private readonly local: LocalSide,
  ) {}

  keyOf(agentId: string): string {
    return agentId;
  }

  async connect(key: string, onWaiting: OnWaiting, signal: AbortSignal): Promise<Connection> {
    const waiter = { onWaiting, signal };
    const identity = this.identityOf(key);
    const { name, labels } = manifestOf(this.settings, identity).metadata;
    const kubectl = await this.kubectlFor(name);
    const found = await kubectl.get<Pod>(["pod", name], signal);
    const isDenied = await isDeniedOnPaper(kubectl, found?.metadata.labels ?? labels, signal);
    // A pod that runs has the verdict on it. It may hold the last of the quota, and leave no room for a probe.
    const needsVerdict = isDenied && !(found && stateOf(found).kind === "running");
    if (needsVerdict && found) await deletePods(kubectl, [name]);
    const network = needsVerdict && (await this.isEnforced(kubectl, waiter)) ? "blocked" : "open";

    held.set(this.addressOf(name), kubectl.context);
    try {
      const wanted = manifestOf(this.settings, identity, { [ANNOTATIONS.network]: network });
      const pod = await runningPod(kubectl, wanted, waiter, needsVerdict ? undefined : found);
      const machine = { ...kubectl.shellIn(name, CONTAINER), setUp: SET_UP };
      const hasNetwork = !isDenied || pod.metadata.annotations?.[ANNOTATIONS.network] !== "blocked";
      return { ...(await startHost(this.local, machine, onWaiting, signal)), isSandbox: true, hasNetwork };
    } catch (error) {
      const isNewAndUseless = !found && (signal.aborted || hasCode(error, "host_unusable"));
      // If this fails too, the first failure is the one to tell, and the pod ends by itself.
      if (isNewAndUseless) await Promise.allSettled([this.release(key)]);
      throw error;
    }
  }

  async release(key: string): Promise<void> {
    const name = podName(this.identityOf(key));
    await deletePods(await this.kubectlFor(name), [name]).finally(() => held.delete(this.addressOf(name)));
  }

  async sweep(isInUse: (key: string) => boolean): Promise<void> {
    const kubectl = await Kubectl.open(this.local, this.settings);
    const ours = `--selector=${LABELS.owner}=${ownerId(this.local)},${LABELS.host}=${this.host}`;
    const pods = (await kubectl.get<{ items: Pod[] }>(["pods", ours]))?.items ?? [];
    const left = pods.filter(
      ({ metadata }) => !held.has(this.addressOf(metadata.name)) && !isInUse(metadata.labels?.[LABELS.key] ?? ""),
    );
    await deletePods(
      kubectl,
      left.map(({ metadata }) => metadata.name),
    );
  }

  /**
   * True only if a pod under the policy fails to reach what one outside it does reach. Pods made for the purpose are
   * asked, since an agent's could lie. They have the same settings, so they fit wherever an agent's would.
   */
  private isEnforced(kubectl: Kubectl, waiter: Waiter): Promise<boolean> {
    return enforcement.join(JSON.stringify([kubectl.place, this.settings]), waiter, async (shared) => {
      return !(await this.reaches(kubectl, "agent", shared)) && (await this.reaches(kubectl, "control", shared));
    });
  }

  private async reaches(kubectl: Kubectl, role: PodIdentity["role"], waiter: Waiter): Promise<boolean> {
    const key = `probe-${crypto.randomUUID().slice(0, 8)}`;
    const manifest = manifestOf(this.settings, { ...this.identityOf(key), role });
    held.set(this.addressOf(manifest.metadata.name), kubectl.context);
    try {
      await runningPod(kubectl, manifest, waiter);
      waiter.onWaiting("finding out whether the cluster enforces its NetworkPolicy");
      using shell = new RemoteShell(this.local, kubectl.shellIn(manifest.metadata.name, CONTAINER), waiter.signal);
      return (await shell.ask(PROBE)) === "reached";
    } finally {
      await this.release(key);
    }
  }

  private kubectlFor(pod: string): Promise<Kubectl> {
    const { context = held.get(this.addressOf(pod)), namespace } = this.settings;
    return Kubectl.open(this.local, { context, namespace });
  }

  private addressOf(pod: string): string {
    return JSON.stringify([this.local.env.KUBECONFIG, this.settings.context, this.settings.namespace, pod]);
  }

  private identityOf(key: string): PodIdentity {
    return { owner: ownerId(this.local), host: this.host, key, role: "agent" };
  }
}
