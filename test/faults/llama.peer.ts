// The native engine against llama.cpp. With `llama-server` on PATH: bin/bun test --timeout 120000 ./test/faults/llama.peer.ts
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, prompt } from "../models/support.ts";
import { Scene, until } from "../support/scene.ts";
import { tinyModel } from "./tiny-model.ts";

/** Below the window that Coppice assumes of a local model, so that the server is the first to find it full. */
const CONTEXT_TOKENS = 20_000;
const folder = mkdtempSync(join(tmpdir(), "coppice-llama-"));
const log = Bun.file(join(folder, "log"));
writeFileSync(join(folder, "tiny.gguf"), tinyModel());

const spare = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
const { port } = spare;
await spare.stop(true);
const baseUrl = `http://127.0.0.1:${port}/v1`;
const options = `-m tiny.gguf --host 127.0.0.1 --port ${port} -c ${CONTEXT_TOKENS} -np 1 -t 1 -n 50 --temp 0 --offline`;
const env = { PATH: process.env.PATH, HOME: folder };
const server = Bun.spawn(["llama-server", ...options.split(" ")], { cwd: folder, env, stderr: log });

beforeAll(() =>
  until(async () => {
    if (server.exitCode !== null) throw new Error(await log.text());
    return fetch(`${baseUrl}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  }),
);

afterAll(async () => {
  server.kill();
  await server.exited;
  rmSync(folder, { recursive: true });
});

describe.each([undefined, "openai-responses", "anthropic"])("llamacpp/tiny with the api %p", (api) => {
  const stage = () =>
    new Scene(() => ({ status: 400 }), {
      settings: { model: "llamacpp/tiny", providers: { llamacpp: { baseUrl, api } } },
    });
  const bodiesOf = async (scene, target) => (await scene.client.call("transcript", { target })).map(({ body }) => body);

  test("streams", async () => {
    using p = connect(api, () => ({ status: 400 }));
    p.source.providers.llamacpp = { baseUrl, api };
    const deltas = [];
    await p.ask([prompt("PLAIN")], { name: "llamacpp/tiny", onDelta: (_, text) => text && deltas.push(text) });
    expect(deltas).toEqual(["It ", "is ", "done."]);
  });

  test("calls a tool, reads its result and answers, with the server's own counts", async () => {
    await using scene = stage();

    expect(await scene.coppice("run", "Greet me.")).toMatchObject({ code: 0, stdout: "It is done.\n" });

    expect(scene.read("hi.txt")).toBe("Hi");
    const [{ id, total }] = await scene.json("list");
    const [first, second] = (await bodiesOf(scene, id)).flatMap(({ usage }) => usage ?? []);
    expect([first.output, second.output, total.usd]).toEqual([6, 4, 0]);
    expect(second.cacheRead).toBeGreaterThan(second.input * 10);
  });

  test("its overflow leads to a compaction, and the conversation goes on", async () => {
    await using scene = stage();
    const target = await scene.start("PLAIN");

    for (let turn = 0; turn < 8; turn++) {
      await scene.client.call("wait", { target });
      const next = await scene.coppice("run", "--continue", `PLAIN ${"word ".repeat(400)}`);
      expect(next).toMatchObject({ code: 0, stdout: "It is done.\n" });
    }

    expect(await bodiesOf(scene, target)).toContainEqual(
      expect.objectContaining({ kind: "compaction", summary: "It is done." }),
    );
    expect(await log.text()).toContain("exceeds the available context size");
  });
});
