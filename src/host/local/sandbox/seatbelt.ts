// The sandbox on macOS. In a profile the last matching rule wins, but a rule for one operation beats one with a `*`.
// docs/macos.md compares each grant with those of two sandboxes that are in daily use there.
import { dirname } from "node:path";
import type { Env } from "../../../base/env.ts";
import { isInside } from "../../../base/files.ts";
import type { CommandRequest, SandboxPolicy } from "../../commands.ts";
import { resolveLinks } from "../links.ts";
import { arrange, modeAt, type Zone } from "./zones.ts";

const named = (filter: string, prefix: string, names: string) =>
  names
    .split(/\s+/)
    .map((name) => `(${filter} "${prefix}${name}")`)
    .join(" ");
const services = (names: string) => `(allow mach-lookup ${named("global-name", "com.apple.", names)})`;

/** Not `kern.procargs2`, which gives other processes' environments. */
const KERNEL_FACTS = `argmax bootargs hostname maxfiles maxfilesperproc maxproc ngroups osproductversion osrelease ostype
  osvariant_status osversion secure_kernel tcsm_available tcsm_enable usrstack64 version willshutdown`;
const FACT_FAMILIES = `hw. machdep. kern.proc.all kern.proc.pid. kern.proc.pgrp. net.routetable. vm.loadavg
  sysctl.proc_cputype security.mac.lockdown_mode_state`;

/** Apple's `mktemp` and Foundation use the user's own temporary folder, whatever $TMPDIR says. Only their names open. */
const APPLE_TEMP = `^/private/var/folders/[^/]+/[^/]+/T/(TemporaryItems|[^/]+[.]${"[A-Za-z0-9]".repeat(8)}[A-Za-z0-9]*)(/|$)`;

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork user-preference-read ipc-posix-sem ipc-posix-shm iokit-get-properties pseudo-tty)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-priv-task-port (target same-sandbox))
(allow sysctl-read ${named("sysctl-name", "kern.", KERNEL_FACTS)} ${named("sysctl-name-prefix", "", FACT_FAMILIES)})
(allow sysctl-write ${named("sysctl-name", "kern.", "tcsm_enable grade_cputype")})
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
${services(`system.opendirectoryd.libinfo system.opendirectoryd.membership bsd.dirhelper PowerManagement.control logd
  system.logger system.notification_center fonts FontObjectsServer`)}
(allow system-socket (socket-domain AF_UNIX))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow file-read*)
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|u?random|stdout|stderr|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (regex #"${APPLE_TEMP}"))
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** Names are looked up, and certificates checked, by these services. */
const NETWORK = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
${services("SecurityServer trustd.agent ocspd networkd SystemConfiguration.DNSConfiguration SystemConfiguration.configd")}`;

const RULES = {
  write: (filter: string) => `(allow file-read* file-write* ${filter})
(allow network-bind (local unix-socket ${filter}))
(allow network-outbound (remote unix-socket ${filter}))`,
  read: (filter: string) => `(allow file-read* ${filter}) (deny file-write* ${filter})`,
  hidden: (filter: string) => `(deny file-read* file-write* ${filter}) (allow file-read-metadata ${filter})
(deny network-outbound (remote unix-socket ${filter}))`,
};

/** What toolchains install in ~/Library. The rest of it is mail, messages, cookies and every app's logins. */
const TOOLS_IN_LIBRARY = [
  ...["Developer", "Java", "Android", "Python", "R", "pnpm", "Fonts", "Frameworks", "org.swift.swiftpm"],
  ...["ms-playwright", "Cypress", "pypoetry/virtualenvs", "node-gyp", "Coursier"].map((name) => `Caches/${name}`),
  ...["fnm", "uv", "pipx", "pypoetry", "hatch"].map((name) => `Application Support/${name}`),
];

/** Paths travel as parameters, so no file name is ever read as part of the profile. */
export function seatbeltOptions(zones: Zone[], request: CommandRequest, policy: SandboxPolicy): string[] {
  const arranged = arrange([...privateZones(request, policy), ...zones]);
  const pinned = pinnedFolders(arranged);
  const profile = [
    BASE,
    ...(policy.network ? [NETWORK] : []),
    ...arranged.map(({ mode }, index) => RULES[mode](`(subpath (param "ZONE${index}"))`)),
    ...pinned.map((_, index) => `(deny file-write-unlink (literal (param "PIN${index}")))`),
  ];
  return [
    ...["-p", profile.join("\n")],
    ...arranged.flatMap(({ path }, index) => ["-D", `ZONE${index}=${path}`]),
    ...pinned.flatMap((path, index) => ["-D", `PIN${index}=${path}`]),
  ];
}

export function seatbeltVariables({ env, temp }: CommandRequest, { network }: SandboxPolicy): Env {
  return {
    // The user's own cache tells their `git` and `cc` which program to run.
    xcrun_db: `${temp}/xcrun_db`,
    CLANG_MODULE_CACHE_PATH: `${temp}/clang-modules`,
    // Java reaches 127.0.0.1 as ::ffff:127.0.0.1, which the profile's `localhost` does not match.
    ...(!network && {
      JAVA_TOOL_OPTIONS: `${env.JAVA_TOOL_OPTIONS ?? ""} -Djava.net.preferIPv4Stack=true`.trimStart(),
    }),
  };
}

/** Hides other agents' temporary folders and ~/Library, except for the toolchains there. */
function privateZones({ env, temp }: CommandRequest, { userHome }: SandboxPolicy): Zone[] {
  const library = resolveLinks(`${userHome}/Library`);
  const onPath = (env.PATH?.split(":") ?? []).filter((path) => path.startsWith("/"));
  const installed = onPath.flatMap((path) => [path, resolveLinks(path)]).filter((path) => isInside(path, library));
  const tools = [
    ...TOOLS_IN_LIBRARY.map((name) => `${library}/${name}`),
    ...installed.filter((path) => path !== library),
  ];
  return [
    ...[library, dirname(temp)].map((path): Zone => ({ path, mode: "hidden" })),
    ...tools.map((path): Zone => ({ path, mode: "read" })),
  ];
}

/** A rule holds for a name, so renaming a folder would take what is below it out of its zone. */
function pinnedFolders(arranged: Zone[]): string[] {
  const pinned = new Set<string>();
  for (const { path } of arranged) {
    for (let folder = path; folder !== "/"; folder = dirname(folder)) {
      if (modeAt(folder, arranged) === "write") pinned.add(folder);
    }
  }
  return [...pinned];
}
