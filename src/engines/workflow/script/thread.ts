// The entry of the thread that runs one script. All that a script can make slow happens here, not in the daemon's.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { JSException, type JSValueHandle, QuickJS } from "quickjs-wasi";
import { messageOf } from "../../../base/refusal.ts";
import { boot, combinators, forbidChance } from "./globals.ts";
import type { Code, Page, ScriptEvent, Thread } from "./protocol.ts";

const MEMORY_MB_MAX = 128;
const BUSY_SECONDS_MAX = 5;
const CALLS_MAX = 20_000;
const LINES_MAX = 10_000;
const LINE_CHARS_MAX = 2000;
const EVENT_CHARS_MAX = 2_000_000;
const PAGE_EVENTS_MAX = 100;
const PROBLEMS_MAX = 10;

const GLOBALS = "agent, parallel, pipeline, phase, log, console, workflow, merge, checkpoint, args, budget";
/** A frame of a script, whose file names are marked so that they differ from those of Coppice's own code. */
const FRAME = /script:(.*):(\d+):\d+\)?$/m;

let vm: QuickJS;
let settle: JSValueHandle;
let deadline = Infinity;
/** The limit that the script has broken. It cannot catch that. */
let breach: string | undefined;
const outbox: { event: ScriptEvent; chars: number }[] = [];
const counts = { calls: 0, lines: 0 };

function locate(message: string, stack: string): string {
  const [, file, line] = FRAME.exec(stack) ?? [];
  return file ? `${file}, line ${line}: ${message}` : message;
}

function emit(json: string): void {
  if (breach) return;
  const event: ScriptEvent = JSON.parse(json);
  if (event.type === "log" || event.type === "warning") {
    const text = ++counts.lines < LINES_MAX ? event.text.slice(0, LINE_CHARS_MAX) : "Later lines are not logged.";
    if (counts.lines <= LINES_MAX) outbox.push({ event: { ...event, text }, chars: text.length });
  } else if (json.length > EVENT_CHARS_MAX) {
    breach = `A prompt or a returned value is longer than ${EVENT_CHARS_MAX} characters. Have an agent write a file.`;
  } else if (event.type === "call" && ++counts.calls > CALLS_MAX) {
    breach = `It has made ${CALLS_MAX} calls, the most that a script may. Bound its loops, or split the work.`;
  } else {
    outbox.push({ event, chars: json.length });
  }
}

function compile({ name, path, body }: Code): JSValueHandle {
  // Two functions, so that a script may give the name of a global to a variable of its own.
  return vm.evalCode(`({ ${GLOBALS} }) => (async () => {${body}\n})()`, `script:${path ?? name}`);
}

function isOverdue(): boolean {
  if (performance.now() > deadline) {
    breach ??= `It computed for ${BUSY_SECONDS_MAX} s without waiting for a step. Look for an endless loop.`;
  }
  return breach !== undefined;
}

/** Runs the script until it can only wait. */
function advance(enter: () => void): Page {
  deadline = performance.now() + BUSY_SECONDS_MAX * 1000;
  try {
    enter();
    vm.executePendingJobs();
  } catch (error) {
    const message = messageOf(error);
    const memory = `It used more than ${MEMORY_MB_MAX} MB of memory. Keep less, or have agents write files.`;
    const why = breach ?? (message.includes("out of memory") ? memory : message);
    const stack = (error instanceof JSException && error.stack) || "";
    // QuickJS notes the line only at a call or a throw, so a loop that has made neither seems to be on the first.
    breach = FRAME.exec(stack)?.[2] === "1" ? why : locate(why, stack);
  }
  return breach ? { events: [{ type: "throw", text: breach }], more: false } : nextPage();
}

function nextPage(): Page {
  let room = EVENT_CHARS_MAX;
  const full = outbox.findIndex(({ chars }, index) => {
    const isFull = index === PAGE_EVENTS_MAX || room <= 0;
    room -= chars;
    return isFull;
  });
  return { events: outbox.splice(0, full < 0 ? outbox.length : full).map(({ event }) => event), more: full >= 0 };
}

function callWith(callee: JSValueHandle, value: unknown): JSValueHandle {
  using json = vm.newString(JSON.stringify(value));
  return vm.callFunction(callee, vm.undefined, json);
}

const thread: Thread = {
  async start(start) {
    vm = await QuickJS.create({
      wasm: readFileSync(fileURLToPath(import.meta.resolve("quickjs-wasi/quickjs.wasm"))),
      memoryLimit: MEMORY_MB_MAX << 20,
      timezoneOffset: 0,
      interruptHandler: isOverdue,
    });
    const functions = [
      vm.newFunction("emit", (event) => {
        emit(String(event));
        return vm.undefined;
      }),
      vm.newFunction("compile", (code) => compile(JSON.parse(String(code)))),
      vm.newFunction("locate", (message, stack) => vm.newString(locate(String(message), String(stack)))),
    ];
    const connect = vm.evalCode(`(emit, compile, locate) => (start) => {
      (${forbidChance})();
      const settle = (${boot})({ emit, compile, locate }, ${combinators}, JSON.parse(start));
      return (delivery) => settle(JSON.parse(delivery));
    }`);
    return advance(() => {
      settle = callWith(vm.callFunction(connect, vm.undefined, ...functions), start);
    });
  },
  deliver: (delivery) => advance(() => callWith(settle, delivery).dispose()),
  more: nextPage,
  async validate({ schema, value }) {
    const { Validator } = await import("@cfworker/json-schema");
    const { errors } = new Validator(schema, "2020-12", false).validate(value);
    // The others only say that something inside them is wrong.
    const causes = errors.filter(({ keyword }) => !["properties", "items", "$ref", "false"].includes(keyword));
    return (causes.length > 0 ? causes : errors)
      .slice(0, PROBLEMS_MAX)
      .map(({ instanceLocation, error }) => `${instanceLocation.replace("#", "result")}: ${error}`);
  },
};

declare const self: Worker;

self.onmessage = async ({ data: { method, input } }: MessageEvent<{ method: keyof Thread; input: never }>) => {
  try {
    self.postMessage({ answer: await thread[method](input) });
  } catch (error) {
    self.postMessage({ failure: messageOf(error) });
  }
};
