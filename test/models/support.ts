import { systemClock } from "../../src/base/clock.ts";
import { SILENCE_MS } from "../../src/models/model.ts";
import { Models } from "../../src/models/models.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { serveScripted } from "../../src/scripted/server.ts";

export const FORMATS = ["openai-chat", "openai-responses", "anthropic"];
export const KEY = "sk-test-0123456789";
/** No test may find the files of whoever runs it. */
export const HOME = "/nonexistent";
export const prompt = (text) => ({ kind: "prompt", text });
export const result = (call, text) => ({ kind: "result", callId: call.id, tool: call.name, text });

/** Time moves only in `advance`. */
export function manualClock() {
  let now = 0;
  const timers = new Set();
  return {
    now: () => now,
    awake: () => now,
    after(delayMs, fire) {
      const timer = { at: now + delayMs, fire };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(ms) {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.fire();
    },
  };
}

/** Skips every backoff, and never finds a stream stalled. */
function hastyClock() {
  let now = 0;
  return {
    now: () => now,
    awake: () => now,
    after(delayMs, fire) {
      if (delayMs >= SILENCE_MS) return () => undefined;
      const at = now + delayMs;
      return systemClock.after(1, () => {
        now = Math.max(now, at);
        fire();
      });
    },
  };
}

export function connect(api, script, { clock = hastyClock(), models, ...options } = {}) {
  const server = serveScripted(script, options);
  const source = {
    providers: { p: { api, baseUrl: `${server.url}/v1`, apiKey: KEY, models } },
    env: { HOME },
    logins: {},
    home: HOME,
  };
  const gates = new Models(clock);
  const statuses = [];
  const ask = async (messages = [prompt("hi")], { name = "p/a", ...request } = {}) =>
    gates.complete({
      model: await resolveModel(name, source),
      system: "Be brief.",
      tools: [{ name: "write", description: "Writes.", parameters: { type: "object", properties: {} } }],
      messages,
      cacheKey: "k",
      tree: "t",
      urgent: false,
      requestsMax: 16,
      signal: new AbortController().signal,
      onDelta: () => undefined,
      onStatus: (status) => statuses.push(status),
      ...request,
    });
  return { ...server, source, ask, statuses };
}

export const page = (body, status = 200) => new Response(body, { status, headers: { "content-type": "text/html" } });
export const streamOf = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });
export const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
/** An event of the chat format. */
export const chunk = (delta, finish_reason) => event({ choices: [{ index: 0, delta, finish_reason }] });

export function endless(text) {
  const bytes = Buffer.from(text.repeat(Math.ceil(64_000 / text.length)));
  return new ReadableStream({ pull: (body) => Bun.sleep(0).then(() => body.enqueue(bytes)) });
}

/** Refuses every request, and keeps the last one's body. */
export function bodyRecorder() {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      recorder.body = await request.text();
      return new Response("No.", { status: 400 });
    },
  });
  const recorder = { baseUrl: `${server.url}v1`, body: "", [Symbol.dispose]: () => server.stop(true) };
  return recorder;
}
