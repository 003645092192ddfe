// Runs the pinned OpenCode, Claude Code and Codex in a scratch home, against a model on loopback and nothing else.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { hasCode } from "../../src/base/refusal.ts";

export type Program = "opencode1" | "opencode2" | "claude" | "codex";

const platform = `${process.platform}-${process.arch}`;
const cpu = process.arch === "arm64" ? "aarch64" : "x86_64";
const system = process.platform === "darwin" ? "apple-darwin" : "unknown-linux-musl";

const BINARIES: Record<Program, string> = {
  opencode1: `opencode-${platform}/bin/opencode`,
  opencode2: `@opencode/cli-${platform}/bin/opencode`,
  claude: `@anthropic-ai/claude-code-${platform}/claude`,
  codex: `@openai/codex-${platform}/vendor/${cpu}-${system}/bin/codex`,
};

export function binaryOf(program: Program): string {
  const path = join(import.meta.dir, "node_modules", BINARIES[program]);
  if (!existsSync(path))
    throw new Error(`${path} is missing. Run: npm install --no-save --prefix test/peers --ignore-scripts`);
  return path;
}

/** One program's scratch world. Disposing of it kills what it spawned and deletes its files. */
export class Peer implements AsyncDisposable {
  private readonly root = realpathSync(mkdtempSync(join(tmpdir(), "coppice-peer-")));
  private readonly processes: Bun.Subprocess[] = [];
  readonly home = join(this.root, "home");
  /** A git repository with one commit. */
  readonly project = join(this.root, "project");
  readonly binary: string;
  /** The whole environment. Of ours, only PATH is in it. */
  readonly env: Record<string, string>;
  /** The first line of each request that tried to leave loopback. */
  readonly blocked: string[] = [];

  /** Stands in as the program's proxy and hangs up, which covers whatever has no setting to turn it off. */
  private readonly proxy = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: {
      data: (socket, bytes) => {
        this.blocked.push(bytes.toString().split("\r\n")[0]);
        socket.end("HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n");
      },
    },
  });

  /** `modelUrl` is that of `serveScripted`. */
  constructor(program: Program, modelUrl: string) {
    this.binary = binaryOf(program);
    const proxy = `http://127.0.0.1:${this.proxy.port}`;
    const network = { http_proxy: proxy, https_proxy: proxy, all_proxy: proxy, no_proxy: "127.0.0.1,localhost,::1" };
    const temporary = join(this.root, "tmp");
    for (const folder of [this.home, this.project, temporary]) mkdirSync(folder);
    this.env = {
      PATH: process.env.PATH ?? "",
      HOME: this.home,
      PWD: this.project,
      TMPDIR: temporary,
      GIT_CONFIG_NOSYSTEM: "1",
      npm_config_offline: "true",
      ...network,
      ...Object.fromEntries(Object.entries(network).map(([name, value]) => [name.toUpperCase(), value])),
      ...SETUPS[program](this, modelUrl),
    };
    this.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    this.git("init", "--initial-branch=main");
    this.git("commit", "--allow-empty", "--message=Start");
  }

  /** Writes a file under the home folder. */
  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.home, path)), { recursive: true });
    writeFileSync(join(this.home, path), text);
  }

  git(...args: string[]): string {
    const result = Bun.spawnSync(["git", ...args], { cwd: this.project, env: this.env });
    if (!result.success) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
    return result.stdout.toString();
  }

  /** Starts the program in the project, in a process group of its own. */
  spawn(args: string[], env: Record<string, string> = {}) {
    const child = Bun.spawn([this.binary, ...args], {
      cwd: this.project,
      env: { ...this.env, ...env },
      stdio: ["pipe", "pipe", "pipe"],
      detached: true,
    });
    this.processes.push(child);
    return child;
  }

  /** Runs the program to its end, with nothing on stdin. */
  async run(args: string[], env: Record<string, string> = {}) {
    const child = this.spawn(args, env);
    child.stdin.end();
    const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { stdout, stderr, exitCode };
  }

  /** `kill -9` for everything that was spawned. The files stay, so the program can start again. */
  async kill(): Promise<void> {
    for (const child of this.processes.splice(0)) {
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch (error) {
        if (!hasCode(error, "ESRCH")) throw error;
      }
      await child.exited;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
    this.proxy.stop(true);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Each writes the program's settings, and returns its own variables. */
const SETUPS: Record<Program, (peer: Peer, modelUrl: string) => Record<string, string>> = {
  opencode1: setUpOpenCode,
  opencode2: setUpOpenCode,
  claude: (_, modelUrl) => ({
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: "scripted",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  }),
  codex(peer, modelUrl) {
    const settings = [
      'model = "scripted"',
      'model_provider = "scripted"',
      "check_for_update_on_startup = false",
      "analytics.enabled = false",
      "features.plugins = false",
      "[model_providers.scripted]",
      'name = "Scripted"',
      `base_url = "${modelUrl}/v1"`,
      'wire_api = "responses"',
    ];
    peer.write(".codex/config.toml", `${settings.join("\n")}\n`);
    return {};
  },
};

/** The model is `scripted/model`. A test adds settings with `OPENCODE_CONFIG_CONTENT`. */
function setUpOpenCode(peer: Peer, modelUrl: string) {
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${modelUrl}/v1`, apiKey: "scripted" },
    models: { model: { limit: { context: 200_000, output: 8000 }, cost: { input: 1, output: 2 } } },
  };
  const settings = { model: "scripted/model", enabled_providers: ["scripted"], provider: { scripted } };
  peer.write(".config/opencode/opencode.json", JSON.stringify(settings, null, 2));
  return { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1" };
}
