// The sandbox on macOS. In a profile the last matching rule wins.
import { arrange, type Zone } from "./zones.ts";

const BASE = `(version 1)
(allow default)
(deny file-write* network* appleevent-send lsopen job-creation signal)
(allow signal (target same-sandbox))
(deny mach-lookup (global-name "com.apple.SecurityServer"))
(allow file-write* (regex #"^/dev/(null|zero|stdout|stderr|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))`;

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SecurityServer"))`;

const RULES = {
  write: (filter: string) => `(allow file-read* file-write* network-bind network-inbound network-outbound ${filter})`,
  read: (filter: string) => `(allow file-read* ${filter}) (deny file-write* ${filter})`,
  hidden: (filter: string) =>
    `(deny file-read* file-write* network-outbound ${filter}) (allow file-read-metadata ${filter})`,
};

/** Paths travel as parameters, so no file name is ever read as part of the profile. */
export function seatbeltOptions(zones: Zone[], network: boolean): string[] {
  const arranged = arrange(zones);
  const rules = arranged.map(({ mode }, index) => RULES[mode](`(subpath (param "ZONE${index}"))`));
  const profile = [BASE, ...(network ? [NETWORK] : []), ...rules].join("\n");
  return ["-p", profile, ...arranged.flatMap(({ path }, index) => ["-D", `ZONE${index}=${path}`])];
}
