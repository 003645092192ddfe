// Those who follow a tree see it through a disk that is full for a while.
import { expect, test } from "bun:test";
import { Editor } from "../editor/editor.ts";
import { has } from "../support/needs.ts";
import { call, gate, Scene, until } from "../support/scene.ts";

/** Its first reply, which makes a call, waits at `held`. */
function sceneHeldAt(held) {
  const looks = { calls: [call("bash", { command: "true" })] };
  return new Scene(({ replies }) => (replies === 0 ? held.pass().then(() => looks) : { text: "Done." }));
}

/** Lets the reply come while the daemon can write to no file, and lifts that once the agent is held up. */
async function replyOnFullDisk(scene, held) {
  await held.reached;
  const { pid } = await scene.client.call("status", {});
  const limitFiles = (bytes) => Bun.$`prlimit --pid ${pid} --fsize=${bytes}:`;
  // A stream pauses between its batches, and nothing says when it listens again. Until then it would meet no failure.
  await Bun.sleep(300);
  await limitFiles(0);
  held.open();
  await until(() =>
    scene.client.call("list", {}).then(
      ([root]) => root.held,
      () => false,
    ),
  );
  await limitFiles("unlimited");
}

test.if(has("linux"))("run waits out a full disk, and gives the answer", async () => {
  const held = gate();
  await using scene = sceneHeldAt(held);
  const { done } = scene.spawn(["run", "--auto", "--json", "ROOT"]);

  await replyOnFullDisk(scene, held);

  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining("Done.") });
});

test.if(has("linux"))("an editor goes on following after a full disk", async () => {
  const held = gate();
  await using scene = sceneHeldAt(held);
  const sessionId = await scene.start("ROOT", { auto: true });
  await using editor = await Editor.open(scene, { sessionId });

  await replyOnFullDisk(scene, held);

  await until(() => /Done\.|no longer follow/.test(editor.text()));
  expect(editor.text()).toEndWith("Done.");
});
