// From a key to the frame that shows it, through a real pty, while a large tree works.
import { call, LAUNCHER, Scene, until } from "../test/support/scene.ts";
import { seedStore } from "./seed.ts";

const FRAME_END = "\x1b[?2026l";
const [CLEAR_LINE, LIST, PAGE_UP] = ["\x15", "\x14", "\x1b[5~"];
const KEY_GAP_MS = 40;

/** Ten deltas a second for some seconds, then a tool call, for ever. */
function keepStreaming() {
  const chunks = 30 + Math.floor(Math.random() * 60);
  const text = "It reads the **parser** again, and checks each `token`.\n\n".repeat(chunks / 3);
  return {
    text,
    chunks,
    chunkDelayMs: 100,
    calls: [call("todo", { items: [{ text: crypto.randomUUID(), status: "pending" }] })],
  };
}

export class Pty {
  output = "";

  constructor(scene, args) {
    const decoder = new TextDecoder();
    const data = (_, bytes) => {
      this.output += decoder.decode(bytes, { stream: true });
      this.check?.();
    };
    const env = { ...scene.env, TERM: "xterm-256color" };
    this.child = Bun.spawn([LAUNCHER, ...args], { cwd: scene.project, env, terminal: { cols: 120, rows: 40, data } });
    scene.processes.push(this.child);
  }

  /** Milliseconds from writing `key` to the end of a frame whose text `isShown`. */
  async time(key, isShown) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const timer = setTimeout(() => reject(new Error(`No frame showed ${JSON.stringify(key)}`)), 30_000);
    this.output = "";
    this.check = () => {
      const now = performance.now();
      if (isShown(Bun.stripANSI(this.output.slice(0, this.output.lastIndexOf(FRAME_END) + 1)))) resolve(now);
    };
    const start = performance.now();
    this.child.terminal.write(key);
    const end = await promise.finally(() => clearTimeout(timer));
    this.check = undefined;
    await Bun.sleep(KEY_GAP_MS);
    return end - start;
  }

  async typing(prompt, text, keys) {
    const times = [];
    while (times.length < keys) {
      for (let typed = 1; typed <= text.length; typed++) {
        times.push(await this.time(text[typed - 1], (shown) => shown.includes(prompt + text.slice(0, typed))));
      }
      await this.time(CLEAR_LINE, (shown) => shown.includes(prompt));
    }
    return times;
  }

  /** A page has shown when a step earlier than any before it has. */
  async scrolling(keys) {
    const earliest = (shown) => Math.min(...Array.from(shown.matchAll(/src # (\d+)/g), ([, step]) => Number(step)));
    const times = [];
    let reached = Infinity;
    while (reached === Infinity) {
      await this.time(PAGE_UP, () => true);
      reached = earliest(Bun.stripANSI(this.output));
    }
    while (times.length < keys) {
      times.push(await this.time(PAGE_UP, (shown) => earliest(shown) < reached));
      reached = earliest(Bun.stripANSI(this.output));
    }
    return times;
  }
}

function percentiles(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => Number(sorted[Math.floor((sorted.length - 1) * share)].toFixed(1));
  return { medianMs: at(0.5), p95Ms: at(0.95), maxMs: at(1) };
}

export async function benchTui({ agents = 1000, streaming = 100, messages = 10_000, keys = 100 } = {}) {
  const settings = { limits: { requests: streaming + 1 } };
  await using scene = new Scene(keepStreaming, { settings, model: { context: 10_000_000 } });
  const [root] = await seedStore(scene, { children: agents - 1, rootEntries: messages });
  // The root is first, so the transcript on the screen streams too.
  for (const { id } of (await scene.client.call("list", {})).slice(0, streaming)) {
    await scene.client.call("send", { to: id, text: "Go on." });
  }
  await until(() => scene.model.requests.length >= streaming);

  const pty = new Pty(scene, ["--agent", root]);
  const openMs = await pty.time("", (shown) => shown.includes(`${streaming - 1} agents`) && shown.includes("parser"));
  const editor = await pty.typing("❯ ", "quick-brown-fox-jump", keys);
  const scroll = await pty.scrolling(keys);
  await pty.time(LIST, (shown) => shown.includes("Search:"));
  const list = await pty.typing("Search: ", "worker", keys);
  return {
    ...{ agents, streaming, messages, openMs: Math.round(openMs) },
    ...{ editor: percentiles(editor), scroll: percentiles(scroll), list: percentiles(list) },
  };
}

if (import.meta.main) console.log(JSON.stringify(await benchTui(), null, 2));
