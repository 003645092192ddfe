import { expect, test } from "bun:test";
import { serveScripted } from "../../src/scripted/server.ts";
import { Peer } from "./programs.ts";

test.each([
  ["opencode1", ["run"]],
  ["opencode2", ["run", "--standalone"]],
  ["claude", ["--print"]],
  ["codex", ["exec"]],
] as const)(
  "%s answers from the scripted model and tries no other host",
  async (program, args) => {
    using model = serveScripted(() => ({ text: "Forty-two." }));
    await using peer = new Peer(program, model.url);

    const result = await peer.run([...args, "What is the answer?"]);

    expect(result).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Forty-two.") });
    expect(model.rejections).toEqual([]);
    expect(peer.blocked).toEqual([]);
  },
  120_000,
);
