// Holds src/models/openai.ts to the package that it stands in for: the copy of `openai` that pi-ai would load.
import { describe, expect, test } from "bun:test";
import { dirname, join } from "node:path";
import { normalizeProviderError } from "@earendil-works/pi-ai/utils/error-body";
import Shim from "../../src/models/openai.ts";
import { chunk, event, page, streamOf } from "./support.ts";

// By its file, since the name `openai` means the shim in a process that has called a model.
const piFolder = dirname(Bun.resolveSync("@earendil-works/pi-ai", import.meta.dirname));
const sdkFolder = dirname(Bun.resolveSync("openai/client", piFolder));
const { default: Sdk } = await import(join(sdkFolder, "index.mjs"));

const BODY = { model: "m", stream: true, input: 'é 🙈 "quoted"\n' };
const [ONE, TWO] = [{ n: 1 }, { n: "é 🙈" }];
const DONE = "data: [DONE]\n\n";

/** A body that comes `size` bytes at a time, and then does what `end` does. */
function pieces(text, size, end = (body) => body.close()) {
  const bytes = Buffer.from(text);
  let at = 0;
  const pull = (body) => {
    if (at >= bytes.length) return end(body);
    body.enqueue(bytes.subarray(at, at + size));
    at += size;
  };
  return streamOf(new ReadableStream({ pull }, { highWaterMark: 0 }));
}

/** Each with its body, how many events it gives, and the words of its error if it has one. */
const STREAMS = [
  ["a whole stream", event(ONE) + event(TWO) + DONE, 2],
  ["no end marker", event(ONE) + event(TWO), 2],
  ["events after the end marker", event(ONE) + DONE + event(TWO), 1],
  ["CRLF", (event(ONE) + event(TWO) + DONE).replaceAll("\n", "\r\n"), 2],
  ["CR", (event(ONE) + event(TWO) + DONE).replaceAll("\n", "\r"), 2],
  ["a BOM", `\uFEFF${event(ONE)}`, 1],
  ["comments and other fields", `: ping\n\nid: 1\nretry: 5\nevent: response.created\n${event(ONE)}`, 1],
  ["data on several lines, with no space", 'data:{"n":\ndata:1}\n\n', 1],
  ["null", event(null) + event(ONE), 2],
  ["an empty body", "", 0],
  ["a page", "<html>\n\nSign in</html>", 0],
  ["a cut before the blank line", event(ONE) + event(TWO).trimEnd(), 2],
  ["a cut inside an event", `${event(ONE)}data: {"n":`, 1, "malformed server-sent event"],
  ["malformed JSON", `${event(ONE)}data: {oops}\n\n${event(TWO)}`, 1, "malformed server-sent event"],
  ["an error in the data", event(ONE) + event({ error: { message: "Overloaded" } }) + event(TWO), 1, "Overloaded"],
  ["an error event", `event: error\n${event({ message: "Overloaded" })}`, 0, "Overloaded"],
];

describe.each([
  ["chat/completions", (client) => client.chat.completions],
  ["responses", (client) => client.responses],
])("%s", (path, endpointOf) => {
  /** Calls a client as pi-ai does. */
  function open(Client, fetch, signal) {
    const options = {
      apiKey: "k",
      baseURL: "http://127.0.0.1/v1",
      defaultHeaders: { session_id: "s" },
      logLevel: "off",
    };
    return endpointOf(new Client({ ...options, fetch }))
      .create(BODY, { signal, maxRetries: 0 })
      .withResponse();
  }

  async function read(Client, answer) {
    const events = [];
    try {
      const { data } = await open(Client, async () => answer());
      for await (const each of data) events.push(each);
      return { events };
    } catch (error) {
      return { events, error: normalizeProviderError(error).message };
    }
  }

  /** Both give the same `count` events, and then fail with `words` or do not fail. */
  async function expectAlike(answer, count, ...words) {
    const [real, shim] = [await read(Sdk, answer), await read(Shim, answer)];
    expect(real.events).toHaveLength(count);
    expect(shim.events).toEqual(real.events);
    for (const { error } of [real, shim]) {
      expect(error !== undefined).toBe(words.length > 0);
      for (const word of words) expect(error).toContain(word);
    }
  }

  test.each(STREAMS.map(([name, ...rest]) => [name, rest]))("%s", async (_, [text, ...expected]) => {
    for (const size of [1, 7, 10_000]) await expectAlike(() => pieces(text, size), ...expected);
  });

  test("an event with no data is passed over, where the SDK fails the whole reply", async () => {
    const answer = () => streamOf(`event: ping\n\n${event(ONE)}`);
    expect((await read(Sdk, answer)).error).toContain("malformed");
    expect(await read(Shim, answer)).toEqual({ events: [ONE] });
  });

  test("a connection that breaks, or is never made", async () => {
    await expectAlike(() => pieces(event(ONE), 100, (body) => body.error(new Error("Reset"))), 1, "Reset");
    await expectAlike(() => Promise.reject(new Error("Refused")), 0, "Connection error", "Refused");
  });

  test.each([302, 400, 401, 404, 429, 500, 503])("the status %d", async (status) => {
    await expectAlike(() => Response.json({ error: { message: "No." } }, { status }), 0, `${status} `, "No.");
    await expectAlike(() => page("<h1>No.</h1>", status), 0, `${status} <h1>No.</h1>`);
    await expectAlike(() => page(null, status), 0, `${status} `, "(no body)");
  });

  test("the request is the same, but for the key and the SDK's account of itself", async () => {
    const sent = [];
    const fetch = async (url, { method, headers, body }) => {
      const kept = [...new Headers(headers)].filter(
        ([name]) => !/^(authorization|user-agent|x-stainless-|openai-)/.test(name),
      );
      sent.push({ url: String(url), method, headers: Object.fromEntries(kept), body });
      return streamOf(DONE);
    };
    for (const Client of [Sdk, Shim]) expect((await open(Client, fetch)).response.status).toBe(200);
    expect(sent[1]).toEqual(sent[0]);
    expect(sent[1]).toMatchObject({ url: `http://127.0.0.1/v1/${path}`, headers: { session_id: "s" } });
  });

  describe.each([
    ["the SDK", Sdk],
    ["the shim", Shim],
  ])("%s", (_, Client) => {
    /** A server that sends one event and holds the stream open. `left` resolves when its client has gone. */
    function holding() {
      const left = Promise.withResolvers();
      const start = (body) => body.enqueue(event(ONE));
      const answer = () => streamOf(new ReadableStream({ start, cancel: left.resolve }));
      const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
      return {
        fetch: (_, init) => fetch(server.url, init),
        left: left.promise,
        [Symbol.dispose]: () => server.stop(true),
      };
    }

    test("sends nothing once aborted", async () => {
      using server = holding();
      await expect(open(Client, server.fetch, AbortSignal.abort())).rejects.toThrow();
    });

    test("ends without an error, and hangs up, when aborted in mid-stream", async () => {
      using server = holding();
      const controller = new AbortController();
      const events = (await open(Client, server.fetch, controller.signal)).data[Symbol.asyncIterator]();
      expect((await events.next()).value).toEqual(ONE);
      const next = events.next();
      controller.abort();
      expect((await next).done).toBe(true);
      await server.left;
    });

    test("hangs up when its reader leaves", async () => {
      using server = holding();
      for await (const first of (await open(Client, server.fetch)).data) {
        expect(first).toEqual(ONE);
        break;
      }
      await server.left;
    });
  });
});

test("chunks of text that are read together pass as one, and no other chunk is joined or waits", async () => {
  const texts = [{ role: "assistant", content: "" }, { content: "a", reasoning: null }, { content: "b" }];
  const body = [...texts, { content: "c", reasoning: "r" }, { content: "d" }].map((delta) => chunk(delta)).join("");
  async function contents(size) {
    const fetch = async () => pieces(body + chunk({ content: "e" }, "stop"), size);
    const { data } = await new Shim({ baseURL: "", fetch }).chat.completions.create(BODY, {}).withResponse();
    return (await Array.fromAsync(data)).map(({ choices }) => choices[0].delta.content);
  }
  expect(await contents(10_000)).toEqual(["ab", "c", "d", "e"]);
  expect(await contents(7)).toEqual(["", "a", "b", "c", "d", "e"]);
});
