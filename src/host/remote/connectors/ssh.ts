import { Refusal } from "../../../base/refusal.ts";
import type { Connection, Connector } from "../connector.ts";
import { type Exit, type LocalSide, ownerId } from "./local-side.ts";
import { startHost } from "./start-host.ts";

/** These overrule the user's config. All else, such as keys, ports and jump hosts, comes from there. */
const OPTIONS = [
  // A daemon has nobody to ask.
  "BatchMode=yes",
  "ConnectTimeout=20",
  "ServerAliveInterval=15",
  "RemoteCommand=none",
  // Agents' commands run under this login, and must get neither the user's keys nor a way back to their machine.
  "ForwardAgent=no",
  "ForwardX11=no",
  "GSSAPIDelegateCredentials=no",
  "ClearAllForwardings=yes",
];

/** To try these again would change nothing, and might get the user locked out. */
const NEEDS_A_PERSON = /Permission denied|Host key verification failed|Too many authentication|[Bb]ad configuration/;
const SSH_FAILED = 255;
const RUNTIME_KEPT_DAYS = 30;

/** One login, which all agents there share. They are kept apart by the sandbox of that machine. */
export class SshConnector implements Connector {
  readonly keepsFiles = true;

  constructor(
    private readonly destination: string,
    private readonly local: LocalSide,
  ) {}

  keyOf(): string {
    return "login";
  }

  async connect(_key: string, onWaiting: (reason: string) => void, signal: AbortSignal): Promise<Connection> {
    const argv = ["ssh", "-T", ...OPTIONS.flatMap((option) => ["-o", option]), "--", this.destination, "bash"];
    const setUp = `
      top=\${XDG_DATA_HOME:-$HOME/.local/share}/coppice-host
      runtime=$top/runtime folder=$top/${ownerId(this.local)}
      find "$runtime" -mindepth 1 -maxdepth 1 -mtime +${RUNTIME_KEPT_DAYS} -exec rm -rf {} + 2>/dev/null`;
    const machine = { argv, setUp, refusalFor: (exit: Exit) => this.refusalFor(exit) };
    return { ...(await startHost(this.local, machine, onWaiting, signal)), isSandbox: false, hasNetwork: false };
  }

  async release(): Promise<void> {
    // The machine is the user's, and stays as it is.
  }

  async sweep(): Promise<void> {
    // Nothing runs there without a connection.
  }

  private refusalFor({ code, complaint }: Exit): Refusal {
    const mayPass = (code === SSH_FAILED || code === null) && !NEEDS_A_PERSON.test(complaint);
    if (mayPass) return new Refusal("host_unreachable", complaint || "The connection was cut.");
    const advice = `\`ssh ${this.destination} bash --version\` must work without asking anything.`;
    return new Refusal("host_unusable", `${complaint || `ssh exited with ${code}.`} ${advice}`);
  }
}
