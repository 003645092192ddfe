import { createInterface } from "node:readline";
import { Refusal } from "../../../../base/refusal.ts";
import { type Exit, type LocalSide, runProgram, startProgram } from "../local-side.ts";
import type { ShellRoute } from "../remote-shell.ts";

/** The cluster, or kubectl, understood and said no. A spent quota is also "forbidden", and passes. */
const FINAL =
  /forbidden|is invalid|BadRequest|denied the request|namespaces ".*" not found|context .*(not exist|not found)|error loading config/i;
const SPENT_QUOTA = /exceeded quota|status unknown for quota|Operation cannot be fulfilled on resourcequotas/;
const EXPIRED_LOGIN = /Unauthorized|must be logged in|provide credentials|getting credentials/;

export function isSpentQuota(message: string): boolean {
  return SPENT_QUOTA.test(message);
}

export function refusalFor({ code, complaint }: Exit): Refusal {
  const said = complaint || `kubectl exited with ${code}.`;
  if (EXPIRED_LOGIN.test(said)) return new Refusal("host_unreachable", `Log in to the cluster again: ${said}`);
  return new Refusal(FINAL.test(said) && !isSpentQuota(said) ? "host_unusable" : "host_unreachable", said);
}

/** The user's kubectl, in one context and namespace. */
export class Kubectl {
  private readonly argv: string[];

  private constructor(
    private readonly local: LocalSide,
    /** Empty if there is none. */
    readonly context: string,
    namespace: string | undefined,
  ) {
    this.argv = [
      "kubectl",
      ...(context ? [`--context=${context}`] : []),
      ...(namespace ? [`--namespace=${namespace}`] : []),
    ];
  }

  /** The context is fixed now, so that a later `kubectl config use-context` cannot turn this on another cluster. */
  static async open(local: LocalSide, { context, namespace }: { context?: string; namespace?: string }) {
    // Inside a cluster there is no context, and kubectl needs none.
    const current = async () => (await runProgram(local, ["kubectl", "config", "current-context"])).output.trim();
    return new Kubectl(local, context ?? (await current()), namespace);
  }

  /** Equal for the same cluster and namespace. */
  get place(): string {
    return JSON.stringify([this.local.env.KUBECONFIG, this.local.env.HOME, this.argv]);
  }

  async run(args: string[], options: { input?: string; signal?: AbortSignal } = {}): Promise<string> {
    const ended = await runProgram(this.local, [...this.argv, "--request-timeout=30s", ...args], options);
    if (ended.code !== 0) throw refusalFor(ended);
    return ended.output;
  }

  /** Undefined if there is no such thing. */
  async get<Found>(args: string[], signal?: AbortSignal): Promise<Found | undefined> {
    const output = await this.run(["get", ...args, "--ignore-not-found", "--output=json"], { signal });
    return output.trim() ? JSON.parse(output) : undefined;
  }

  /** A pod as it is and after each change, or undefined once it is gone. It ends soon, so a crash leaves no process. */
  async *watchPod<Pod>(name: string, signal: AbortSignal): AsyncGenerator<Pod | undefined> {
    const flags = ["--watch", "--output-watch-events", "--output=json", "--request-timeout=30s"];
    signal.throwIfAborted();
    const { child, exited } = startProgram(this.local, [...this.argv, "get", "pod", name, ...flags], signal);
    try {
      for await (const line of createInterface({ input: child.stdout })) {
        const { type, object }: { type: string; object: Pod } = JSON.parse(line);
        if (type === "ERROR") return;
        if (type !== "BOOKMARK") yield type === "DELETED" ? undefined : object;
      }
      // The caller's next request reports any failure.
      await exited;
      signal.throwIfAborted();
    } finally {
      child.kill();
    }
  }

  shellIn(pod: string, container: string): ShellRoute {
    return { argv: [...this.argv, "exec", "--stdin", `--container=${container}`, pod, "--", "bash"], refusalFor };
  }
}
