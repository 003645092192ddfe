// Whether tests pass on a machine that they saturate, and for how long large edits and diffs hold up the daemon.
import { readFileSync } from "node:fs";
import { call, parts, Scene } from "../test/support/scene.ts";
import { rounded } from "./figures.ts";

const CHILDREN = 16;
const SPIN = `node -e 'while (process.cpuUsage().user + process.cpuUsage().system < 800_000); console.log("PASSED")'`;

/** Runs `work` while another call is made over and over, and gives the longest that one took. */
async function watched(scene, work) {
  const { pid } = await scene.client.call("status", {});
  const startedAt = performance.now();
  let [isDone, longestMs] = [false, 0];
  const done = work().finally(() => {
    isDone = true;
  });
  while (!isDone) {
    const askedAt = performance.now();
    await scene.client.call("status", {});
    longestMs = Math.max(longestMs, performance.now() - askedAt);
    await Bun.sleep(5);
  }
  const peakKb = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1];
  const wallS = rounded((performance.now() - startedAt) / 1000);
  return { result: await done, wallS, longestStallMs: rounded(longestMs), daemonPeakMb: rounded(peakKb / 1024) };
}

async function saturated() {
  let passed = 0;
  const count = ({ body }) => {
    if (JSON.stringify(body.messages.at(-1)).includes("PASSED")) passed++;
    return { text: "done" };
  };
  const spawns = Array.from({ length: CHILDREN }, () => call("agent", { task: "WORK" }));
  const script = parts({
    ROOT: [{ calls: spawns }, { text: "ok" }],
    WORK: [{ calls: [call("bash", { command: SPIN, timeout: 5 })] }, count],
  });
  await using scene = new Scene(script);
  return await watched(scene, async () => {
    await scene.run("ROOT", { auto: true });
    return `${passed} passed`;
  });
}

async function largeEdit() {
  const edit = (path) => [{ calls: [call("edit", { path, old: "old", new: "new", all: true })] }, { text: "ok" }];
  const files = { small: "old\n", large: `old ${"x".repeat(295)}\n`.repeat(40_000) };
  await using scene = new Scene(parts({ SMALL: edit("small"), LARGE: edit("large") }), { files });
  await scene.run("SMALL");
  return await watched(scene, async () => {
    await scene.run("LARGE");
    return scene.read("large").includes("old") ? "not edited" : "edited";
  });
}

async function largeDiff(files) {
  const command = `for n in $(seq ${files}); do yes line $n of a large file | head -c ${250e6 / files} > file$n; done`;
  const turns = (command) => [{ calls: [call("bash", { command })] }, { text: "ok" }];
  await using scene = new Scene(parts({ SMALL: turns("echo > small"), LARGE: turns(command) }));
  await scene.run("SMALL", { auto: true });
  return await watched(scene, async () => {
    const target = await scene.start("LARGE", { auto: true });
    await scene.client.call("wait", { target });
    return `${(await scene.client.call("diff", { target })).files.length} changed`;
  });
}

export async function benchLoad() {
  return {
    [`${CHILDREN} tests of 0.8 CPU s, timeout 5 s`]: await saturated(),
    "edit with all, 12 MB": await largeEdit(),
    "save and diff 10 files of 25 MB": await largeDiff(10),
    "save and diff a file of 250 MB": await largeDiff(1),
  };
}

if (import.meta.main) console.table(await benchLoad());
