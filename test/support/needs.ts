// What some tests need of the machine. Elsewhere a test skips without it, but CI must never pass by skipping.
import { LocalHost } from "../../src/host/local/host.ts";

export const PYTHON = "/usr/bin/python3";
export const CHROMIUM = Bun.which("chromium") ?? Bun.which("chromium-browser") ?? Bun.which("google-chrome");
export const { available: hasSandbox } = await new LocalHost().sandboxStatus();

const succeeds = (...argv) => Bun.which(argv[0]) && Bun.spawnSync(argv).success;

const PROBES = {
  sandbox: () => hasSandbox,
  bubblewrap: () => process.platform === "linux" && hasSandbox,
  linux: () => process.platform === "linux",
  "mount namespaces": () => succeeds("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"),
  chromium: () => CHROMIUM,
  python: () => succeeds(PYTHON, "-c", "import ensurepip, pytest, setuptools, wheel"),
  "git-lfs": () => Bun.which("git-lfs"),
  gh: () => Bun.which("gh"),
  glab: () => Bun.which("glab"),
  openssl: () => Bun.which("openssl"),
  pnpm: () => Bun.which("pnpm"),
  setsid: () => Bun.which("setsid"),
  tmux: () => Bun.which("tmux"),
};

/** The condition for `test.if`. Where CI is set it throws in place of giving false, which fails the file. */
export function has(need) {
  if (PROBES[need]()) return true;
  if (process.env.CI) throw new Error(`These tests need ${need}, which this machine lacks. In CI they may not skip.`);
  return false;
}
