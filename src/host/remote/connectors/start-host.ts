// From a bare shell on another machine to the host program running there.

import { createReadStream } from "node:fs";
import { createGunzip } from "node:zlib";
import { Refusal } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { Connection } from "../connector.ts";
import type { LocalSide } from "./local-side.ts";
import { PLATFORMS, platformOf } from "./platforms.ts";
import { RemoteShell, type ShellRoute } from "./remote-shell.ts";
import { bunPart, HOST_PROGRAM, type Part, programPart } from "./runtime.ts";

const NEEDED = ["git", "tar", "head", "mkdir", "mktemp", "mv", "rm", "touch"];

export interface Machine extends ShellRoute {
  /** Bash that sets `runtime`, where the parts are kept, and `folder`. */
  setUp: string;
}

export async function startHost(
  local: LocalSide,
  machine: Machine,
  onWaiting: (reason: string) => void,
  signal: AbortSignal,
): Promise<Omit<Connection, "isSandbox" | "hasNetwork">> {
  using shell = new RemoteShell(local, machine, signal);
  const { platform, hasGzip, bunVersion } = await survey(shell, machine);
  const program = await shell.whileIdle(programPart(local, platform));
  const hasOurBun = bunVersion === PLATFORMS[platform].bun.version;
  const bun = hasOurBun ? undefined : bunPart(local, platform);
  for (const part of bun ? [bun, program] : [program]) {
    if ((await shell.ask(`touch -c "$runtime/${part.name}"; [ -d "$runtime/${part.name}" ]; answer $?`)) === "0")
      continue;
    onWaiting("sending Coppice's runtime");
    await install(shell, part, hasGzip);
  }
  const folder = await shell.ask(`
    bun=${bun ? `"$runtime/${bun.name}/bin/bun"` : "bun"}
    export COPPICE_ROOT="$runtime/${program.name}"
    said=$("$bun" --version 2>&1 </dev/null) || { answer "Bun does not run there:" $said; exit; }
    cd "$folder" || exit
    answer "$(pwd -P)"
    exec "$bun" --no-env-file --config=/dev/null --no-install "$COPPICE_ROOT/${HOST_PROGRAM}"`);
  if (!folder.startsWith("/")) throw unusable(folder);
  return { ...shell.handOver(), folder };
}

async function survey(shell: RemoteShell, { setUp }: Machine) {
  const found = await shell.ask(`
    ${setUp}
    has() { command -v "$1" >/dev/null; }
    lacking=$(for name in ${NEEDED.join(" ")}; do has $name || printf '%s ' $name; done)
    answer "$MACHTYPE|$lacking|$(has gzip && echo gzip)|$(has bun && bun --version </dev/null)"`);
  const [machineType = "", lacking = "", gzip, bunVersion] = found.split("|");
  const platform = platformOf(machineType);
  if (!platform) throw unusable(`It is ${machineType}. Use Linux with glibc, or macOS, on x64 or arm64.`);
  if (lacking) throw unusable(`It lacks ${lacking.trim().replaceAll(" ", ", ")}. Install that, or use another image.`);
  const problem = await shell.ask(`answer $(umask 077; mkdir -p "$runtime" "$folder" 2>&1)`);
  if (problem) throw unusable(problem);
  return { platform, hasGzip: gzip === "gzip", bunVersion };
}

/** A part appears under its name only when it is whole, so a cut, or two installs at once, leave no broken one. */
async function install(shell: RemoteShell, part: Part, hasGzip: boolean): Promise<void> {
  const path = await shell.whileIdle(part.archive());
  const { size } = Bun.file(path);
  // A gzip file ends with the length of its content.
  const plainSize = Buffer.from(
    await Bun.file(path)
      .slice(size - 4)
      .arrayBuffer(),
  ).readUInt32LE();
  const sent = hasGzip ? size : plainSize;
  await shell.ask(`
    draft=$(mktemp -d "$runtime/draft.XXXXXX"); answer ready
    unpack() { tar -xo${hasGzip ? "z" : ""}f - -C "\${draft:-/nowhere}" 2>&1; }
    # What tar leaves unread must not reach bash as commands.
    said=$(head -c ${sent} | { unpack; code=$?; head -c ${sent} >/dev/null; exit $code; })
    answer $? $said`);
  const bytes = createReadStream(path, { highWaterMark: 1 << 20 });
  const unpacked = await shell.feed(hasGzip ? bytes : bytes.pipe(createGunzip())).finally(() => bytes.destroy());
  const isWhole = /^0\b/.test(unpacked);
  // If another install got there first, `mv` fails or puts the draft inside it, and either is harmless.
  const keep = `[ -d "$runtime/${part.name}" ] || mv "$draft/package" "$runtime/${part.name}"`;
  await shell.ask(`${isWhole ? keep : ""}\nrm -rf "$draft"; answer done`);
  if (!isWhole) throw unusable(`Coppice's runtime cannot be unpacked there: ${unpacked.replace(/^\d+ /, "")}`);
}

function unusable(why: string): Refusal {
  return new Refusal("host_unusable", oneLine(why, 500));
}
