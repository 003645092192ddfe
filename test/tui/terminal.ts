// The real command in a tmux server of its own.
import { test as anyTest } from "bun:test";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { isAlive, LAUNCHER, until } from "../support/scene.ts";

const SETTINGS =
  "set -g status off\nset -g escape-time 0\nset -g default-terminal tmux-256color\nset -g bell-action any\n";

export const test = anyTest.if(has("tmux"));

export class Terminal {
  /** The shell outlives the command, and prints its exit code and the terminal's modes. */
  constructor(scene, args = [], { columns = 80, rows = 24, env = {}, program = LAUNCHER } = {}) {
    this.scene = scene;
    this.env = { ...scene.env, ...env };
    this.socket = join(scene.top, `tmux-${crypto.randomUUID().slice(0, 8)}`);
    scene.write(`${this.socket}.conf`, SETTINGS);
    const script = '"$@"; echo "exit $?"; stty -a | grep -o -- "-*icanon"; exec cat';
    const size = ["-x", `${columns}`, "-y", `${rows}`];
    this.tmux("new-session", "-d", ...size, "-c", scene.project, "sh", "-c", script, "sh", program, ...args);
  }

  tmux(...args) {
    const command = ["tmux", "-u", "-S", this.socket, "-f", `${this.socket}.conf`, ...args];
    const { exitCode, stdout, stderr } = Bun.spawnSync(command, { env: this.env });
    if (exitCode !== 0) throw new Error(`tmux ${args.join(" ")}: ${stderr}`);
    return stdout.toString();
  }

  text({ styled = false } = {}) {
    return this.tmux("capture-pane", "-p", ...(styled ? ["-e", "-N"] : []));
  }

  /** One of tmux's format variables. */
  variable(name) {
    return this.tmux("display-message", "-p", `#{${name}}`).trim();
  }

  /** Resolves with the screen once it shows all of these texts or patterns. */
  shows(...wanted) {
    return this.once((text) => wanted.every((each) => (each.test ? each.test(text) : text.includes(each))), wanted);
  }

  lacks(unwanted) {
    return this.once((text) => !text.includes(unwanted), `no ${unwanted}`);
  }

  async once(isSo, description) {
    try {
      return await until(async () => {
        const text = this.text();
        return isSo(text) ? text : Bun.sleep(30);
      });
    } catch (cause) {
      throw new Error(`The screen never showed ${description}:\n${this.text()}`, { cause });
    }
  }

  /** Keys by their tmux names, such as `Enter` and `C-t`. */
  press(...keys) {
    this.tmux("send-keys", ...keys);
  }

  type(text) {
    this.tmux("send-keys", "-l", "--", text);
  }

  send(text) {
    this.type(text);
    this.press("Enter");
  }

  paste(text) {
    this.tmux("set-buffer", "--", text);
    this.tmux("paste-buffer", "-p");
  }

  /** Clicks the last place that shows `text`. */
  async click(text, { times = 1 } = {}) {
    const lines = (await this.shows(text)).split("\n");
    const y = lines.findLastIndex((line) => line.includes(text));
    const at = `${lines[y].indexOf(text) + 1};${y + 1}`;
    this.type(`\x1b[<0;${at}M\x1b[<0;${at}m`.repeat(times));
  }

  resize(columns, rows) {
    this.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  /** The command's process, while it runs. */
  get pid() {
    return Number(Bun.spawnSync(["pgrep", "-P", this.variable("pane_pid")]).stdout);
  }

  /** Closes the window, and waits for the command to end: one that lingered would start the scene's daemon again. */
  async [Symbol.asyncDispose]() {
    const { pid } = this;
    this.tmux("kill-server");
    await until(() => !pid || !isAlive(pid));
  }
}

/** A terminal whose UI is ready for keys. */
export async function openTerminal(scene, args, options) {
  const terminal = new Terminal(scene, args, options);
  await terminal.shows("ctrl+t agents");
  return terminal;
}
