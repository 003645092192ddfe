// Proves the sandbox before its first use. One that fails counts as absent.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Clock } from "../../../base/clock.ts";
import type { Env } from "../../../base/env.ts";
import { textAt } from "../../../base/files.ts";
import { messageOf } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { CommandRequest, SandboxPolicy } from "../../commands.ts";
import { SYSTEM_PATH } from "../overlay.ts";

/** Long, since the machine may only be busy. */
const TIMEOUT_MS = 30_000;
/** A failure stands for this many times as long as its test took, so a sandbox that stays broken costs little. */
const FAILURE_STANDS = 50;
const MEANWHILE = "Until the sandbox works, commands that are not plainly read-only ask first.";
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_REMEDY = `AppArmor restricts user namespaces here. To let bubblewrap make them:
  sudo apt install apparmor-profiles
  sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
`;

const LOOPBACK = `const socket = { data() {} }, hostname = "127.0.0.1";
await Bun.connect({ hostname, port: Bun.listen({ hostname, port: 0, socket }).port, socket });
process.exit(0);`;

/** Each check is a command that must succeed, by what is wrong if it does not. */
const CHECKS = {
  "the workspace cannot be written": "echo >written",
  "a write outside the workspace went through": "! echo >../outside",
  "a hidden file can be read": "! read -r <../hidden/secret",
  "mktemp fails": 'made=$(mktemp) && rm "$made"',
  "loopback does not work": '"$1" -e "$2"',
};

type Confine = (request: CommandRequest, policy: SandboxPolicy) => Disposable & { argv: string[]; env: Env };

/** The program is absent unless it has passed. */
type Proof = { program?: string; advice: string };

/** Remembers a pass for good. A failure may be a passing one, or be mended, so it is tried again at once and later. */
export function untilProven(prove: () => Promise<Proof>, clock: Pick<Clock, "now">): () => Promise<Proof> {
  let proof: Promise<Proof> | undefined;
  let expiresAt = Infinity;
  async function attempt(): Promise<Proof> {
    const startedAt = clock.now();
    const first = await prove();
    const result = first.program ? first : await prove();
    if (!result.program) expiresAt = clock.now() + FAILURE_STANDS * (clock.now() - startedAt);
    return result;
  }
  return () => {
    if (!proof || clock.now() > expiresAt) {
      expiresAt = Infinity;
      proof = attempt();
    }
    return proof;
  };
}

/** Finds the sandbox's program and tries it. */
export async function proveSandbox(confineWith: (program: string) => Confine): Promise<Proof> {
  const program = Bun.which(process.platform === "darwin" ? "sandbox-exec" : "bwrap", { PATH: SYSTEM_PATH });
  if (!program) return { advice: `Install bubblewrap, for example with \`sudo apt install bubblewrap\`. ${MEANWHILE}` };
  const fault = await selfTest(confineWith(program)).catch(messageOf);
  if (!fault) return { program, advice: `Commands run under ${program}.` };
  return { advice: `${program} failed its self-test: ${fault}. ${remedy()}${MEANWHILE}` };
}

/** Says what is wrong, if anything. */
export async function selfTest(confine: Confine): Promise<string | undefined> {
  const top = realpathSync(mkdtempSync(`${tmpdir()}/coppice-self-test-`));
  using cleanUp = new DisposableStack();
  cleanUp.defer(() => rmSync(top, { recursive: true, force: true }));
  const [root, temp, hidden] = [`${top}/work`, `${top}/temp/own`, `${top}/hidden`];
  for (const folder of [root, temp, hidden]) mkdirSync(folder, { recursive: true });
  writeFileSync(`${hidden}/secret`, "secret\n");

  const checks = Object.entries(CHECKS);
  const command = checks.map(([, check], index) => `{ ${check}; } 2>/dev/null && echo ${index}`).join("\n");
  const env = { PATH: SYSTEM_PATH, TMPDIR: temp };
  const places = {
    readable: [top, process.execPath],
    writable: [root, temp],
    readOnly: [],
    hidden: [hidden],
    secrets: [],
  };
  using confined = confine(
    { command, directory: root, temp, env, home: hidden },
    { ...places, root, git: "query", network: false, userHome: top, caches: { ours: temp, theirs: temp } },
  );
  const trial = Bun.spawn([...confined.argv, "bash", "-c", command, "bash", process.execPath, LOOPBACK], {
    cwd: root,
    env: { ...env, ...confined.env },
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [output, complaint] = await Promise.all([trial.stdout.text(), trial.stderr.text(), trial.exited]);
  if (output === "" && !existsSync(`${root}/written`)) return `it cannot run bash (${oneLine(complaint, 200)})`;
  const passed = output.split("\n");
  const faults = checks.filter((_, index) => !passed.includes(String(index))).map(([fault]) => fault);
  return faults.join(", and ") || undefined;
}

function remedy(): string {
  if (process.platform === "darwin") return "Start Coppice outside any other sandbox. ";
  if (textAt(APPARMOR_SWITCH) === "1") return APPARMOR_REMEDY;
  return "It must be 0.5 or newer, and able to make user namespaces, which a container must permit. ";
}
