// Which TCP sockets there are, and whose.

import type { Processes } from "../processes/owned.ts";
import { openFilesOf, readProc } from "../processes/proc.ts";

export interface Listener {
  /** The loopback address at which it answers. */
  host: string;
  port: number;
}

interface TcpSocket extends Listener {
  isListening: boolean;
  remotePort: number;
  /** Its owner. */
  uid: number;
  /** "0" once no process has it open. */
  inode: string;
}

const LISTENING = "0A";
const IPV6_LOOPBACK = "00000000000000000000000001000000";

/** Those of the network that the process is in, IPv4 first. Linux only. */
export async function tcpSockets(pid: number): Promise<TcpSocket[]> {
  // A kernel without IPv6 has no second table.
  const tables = await Promise.all(["net/tcp", "net/tcp6"].map((table) => readProc(pid, table)));
  const rows = tables.join("\n").matchAll(/^ *\d+: (\w+):(\w+) \w+:(\w+) (\w+)(?: +\S+){3} +(\d+) +\S+ +(\d+)/gm);
  return Array.from(rows, ([, address = "", port = "", remotePort = "", state, uid, inode = ""]) => ({
    host: hostOf(address),
    port: Number.parseInt(port, 16),
    remotePort: Number.parseInt(remotePort, 16),
    isListening: state === LISTENING,
    uid: Number(uid),
    inode,
  }));
}

/** The other end of a connection to this machine's loopback. There is none if it comes from outside, as under WSL. */
export async function peerOf(connection: { localPort?: number; remotePort?: number }): Promise<TcpSocket | undefined> {
  const all = await tcpSockets(process.pid);
  return all.find(({ port, remotePort }) => port === connection.remotePort && remotePort === connection.localPort);
}

/** Root can reach anything anyway, and relays for containers and virtual machines run as root. */
export function isOfAnotherUser({ uid, inode }: TcpSocket): boolean {
  // The kernel forgets whose a closed socket was.
  return inode === "0" || (uid !== 0 && uid !== process.getuid?.());
}

/** The kernel prints each 32-bit word of an address in hex, in the processor's byte order. */
function hostOf(address: string): string {
  if (address === IPV6_LOOPBACK) return "::1";
  const bytes = Buffer.from(address.slice(-8), "hex").reverse();
  return bytes[0] === 127 ? bytes.join(".") : "127.0.0.1";
}

/** The inodes of the sockets that the processes have open. Linux only. */
export async function socketsOf(processes: Processes): Promise<Set<string>> {
  const targets = await Promise.all((await processes.pids()).map(openFilesOf));
  return new Set(targets.flat().flatMap((target) => /^socket:\[(\d+)\]$/.exec(target)?.[1] ?? []));
}

/**
 * Returns a function that says where the processes listen now, in the network that `networkPid` is in. It calls
 * `onConnection` if someone has connected there since it was last asked.
 */
export function listenerFinder(
  processes: Processes,
  networkPid: number,
  onConnection?: () => void,
): () => Promise<Listener[]> {
  if (process.platform !== "linux") return () => askLsof(processes);
  let known = { inodes: "", isConfirmed: false, listeners: [] as Listener[] };
  let callers = new Set<number>();
  return async () => {
    const all = await tcpSockets(networkPid);
    const earlier = callers;
    callers = callersOf(known.listeners, all);
    if (!callers.isSubsetOf(earlier)) onConnection?.();
    const listening = all.filter(({ isListening }) => isListening);
    const inodes = listening.map(({ inode }) => inode).join();
    // Finding whose they are takes a look at every process. It is made twice, since one may miss a process this young.
    if (inodes === known.inodes && known.isConfirmed) return known.listeners;
    const own = await socketsOf(processes);
    known = {
      inodes,
      isConfirmed: inodes === known.inodes,
      listeners: byPort(listening.filter(({ inode }) => own.has(inode))),
    };
    return known.listeners;
  };
}

/** The ports from which they have been called. Either end counts, since only the one that closed first stays listed. */
function callersOf(listeners: Listener[], sockets: TcpSocket[]): Set<number> {
  const served = new Set(listeners.map(({ port }) => port));
  const callers = new Set<number>();
  for (const { port, remotePort, isListening } of sockets) {
    if (served.has(port) && !isListening) callers.add(remotePort);
    else if (served.has(remotePort)) callers.add(port);
  }
  return callers;
}

async function askLsof(processes: Processes): Promise<Listener[]> {
  const pids = await processes.pids();
  if (pids.length === 0) return [];
  const query = ["/usr/sbin/lsof", "-nP", "-a", "-p", pids.join(), "-iTCP", "-sTCP:LISTEN", "-Fn"];
  const names = (await Bun.spawn(query, { env: {}, stderr: "ignore" }).stdout.text()).matchAll(/^n(.*):(\d+)$/gm);
  return byPort(
    Array.from(names, ([, host, port]) => ({ host: host === "[::1]" ? "::1" : "127.0.0.1", port: Number(port) })),
  );
}

/** The first of each port, in the order of the ports. */
function byPort(all: Listener[]): Listener[] {
  const firsts = new Map(all.toReversed().map(({ host, port }) => [port, { host, port }]));
  return [...firsts.values()].sort((a, b) => a.port - b.port);
}
