import type { Code, Delivery, ScriptCall, ScriptEvent, Start } from "./protocol.ts";

/** All that the inside of QuickJS is given. */
export interface ScriptBridge {
  /** Takes a `ScriptEvent` as JSON. */
  emit(event: string): void;
  /** Takes a `Code` as JSON. */
  compile(code: string): (globals: object) => Promise<unknown>;
  /** Puts an error's place in the script before its message. */
  locate(message: string, stack: string): string;
}

type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/**
 * The source of these functions is evaluated inside QuickJS, so each may use only its arguments and the language.
 * This one takes away whatever could make a replay differ.
 */
export function forbidChance(): void {
  const forbid = (what: string) => () => {
    throw new Error(`${what} would differ when the script is replayed. Pass the value in args, or use an index.`);
  };
  const construct = (target: DateConstructor, given: unknown[], child: NewableFunction) =>
    given.length > 0 ? Reflect.construct(target, given, child) : forbid("new Date()")();
  Math.random = forbid("Math.random()");
  Date.now = forbid("Date.now()");
  globalThis.Date = new Proxy(Date, { construct, apply: forbid("Date()") });
  Date.prototype.constructor = Date;
  for (const name of ["performance", "WeakRef", "FinalizationRegistry"]) Reflect.deleteProperty(globalThis, name);
}

/** Makes `parallel` and `pipeline`. Neither rejects: what throws is reported and becomes null. */
export function combinators(warn: (error: unknown) => void) {
  const orNull = async (work: () => unknown) => {
    try {
      return await work();
    } catch (error) {
      warn(error);
      return null;
    }
  };
  const isFunction = (value: unknown) => typeof value === "function";
  return {
    parallel(tasks: (() => unknown)[]) {
      if (!Array.isArray(tasks) || !tasks.every(isFunction)) {
        throw new TypeError("parallel takes an array of functions: parallel(items.map((item) => () => agent(...)))");
      }
      return Promise.all(tasks.map(orNull));
    },
    pipeline(items: unknown[], ...stages: Stage[]) {
      if (!Array.isArray(items) || !stages.every(isFunction)) {
        throw new TypeError(
          "pipeline takes an array, then functions: pipeline(items, (previous, item, index) => …, …)",
        );
      }
      const through = async (item: unknown, index: number) => {
        let value = await item;
        for (const stage of stages) if (value !== null) value = await stage(value, item, index);
        return value;
      };
      return Promise.all(items.map((item, index) => orNull(() => through(item, index))));
    },
  };
}

/** Starts a script, and returns the function that settles its calls. */
export function boot(bridge: ScriptBridge, combine: typeof combinators, { code, args, tokensMax }: Start) {
  const { parse, stringify } = JSON;
  // Each call is held until it settles, so the limit on this memory also bounds what the daemon has queued.
  const waiting = new Map<number, PromiseWithResolvers<unknown> & { error: Error; json: string }>();
  const nested = new Map<string, number>();
  let calls = 0;
  let spent = 0;

  const emit = (event: ScriptEvent) => bridge.emit(stringify(event));
  const show = (value: unknown) =>
    typeof value === "object" && !(value instanceof Error) ? stringify(value) : `${value}`;
  const explain = (error: unknown) => bridge.locate(show(error), (error instanceof Error && error.stack) || "");
  const log = (...values: unknown[]) => emit({ type: "log", text: values.map(show).join(" ") });
  const shared = {
    ...combine((error) => emit({ type: "warning", text: explain(error) })),
    log,
    console: { log, info: log, warn: log, error: log, debug: log },
    budget: { total: tokensMax, spent: () => spent, remaining: () => Math.max(0, (tokensMax ?? Infinity) - spent) },
  };

  function run(script: Code, given: unknown, scope: string, phase: string | null): Promise<unknown> {
    const call = (kind: ScriptCall["kind"], input: unknown) => {
      const json = stringify({ type: "call", id: ++calls, kind, scope, phase, input } satisfies ScriptCall);
      // The error is made now, while the script's line is on the stack.
      const entry = { ...Promise.withResolvers(), error: new Error(), json };
      waiting.set(calls, entry);
      bridge.emit(json);
      return entry.promise;
    };
    const globals = {
      ...shared,
      args: given,
      phase(title: unknown) {
        phase = show(title);
      },
      agent: (prompt: unknown, options?: object) => call("agent", { ...options, prompt }),
      merge: (step: unknown) => call("merge", { step }),
      checkpoint: (question: unknown, options?: object) => call("checkpoint", { ...options, question }),
      async workflow(which: unknown, itsArgs?: unknown) {
        if (scope) throw new Error("Workflows nest one level deep. Call this one from the outer script.");
        const name = show(which);
        const count = (nested.get(name) ?? 0) + 1;
        nested.set(name, count);
        const inner = await call("workflow", typeof which === "string" ? { name } : which);
        return run(inner as Code, itsArgs, `${name}#${count}/`, phase);
      },
    };
    return bridge.compile(stringify(script))(globals);
  }

  run(code, args === null ? undefined : parse(args), "", null)
    .then((value) => emit({ type: "return", text: stringify(value) ?? "null" }))
    .catch((error) => emit({ type: "throw", text: explain(error) }));

  return ({ id, value, cause, tokens }: Delivery) => {
    const entry = waiting.get(id);
    waiting.delete(id);
    spent = Math.max(spent, tokens);
    if (value !== null) entry?.resolve(parse(value));
    else entry?.reject(Object.assign(entry.error, { message: cause }));
  };
}
