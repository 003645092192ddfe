// How much later the first request comes with 200 types, 200 skills and 100 commands installed than with none.
import { largeCollection } from "../test/setup/collection.ts";
import { Scene } from "../test/support/scene.ts";
import { median, rounded } from "./figures.ts";

const TRIES = 11;

async function firstRequestMs(scene) {
  const startedAt = performance.now();
  await scene.coppice("run", "Hello.");
  return scene.askedAt - startedAt;
}

function open() {
  const scene = new Scene(() => {
    scene.askedAt = performance.now();
    return { text: "ok" };
  });
  return scene;
}

export async function benchSetup() {
  await using bare = open();
  await using full = open();
  for (const [path, text] of Object.entries(largeCollection(full.env.HOME))) full.write(path, text);
  for (const scene of [bare, full]) await firstRequestMs(scene);
  const rows = [];
  for (const daemon of ["cold", "running"]) {
    const times = new Map([bare, full].map((scene) => [scene, []]));
    for (let tries = 0; tries < TRIES; tries++) {
      for (const [scene, taken] of times) {
        if (daemon === "cold") await scene.killDaemon();
        taken.push(await firstRequestMs(scene));
      }
    }
    const [noneMs, installedMs] = [...times.values()].map(median);
    const bytes = Buffer.byteLength(JSON.stringify(full.model.requests[0].body));
    rows.push({
      daemon,
      noneMs: rounded(noneMs),
      installedMs: rounded(installedMs),
      ratio: (installedMs / noneMs).toFixed(2),
      bytes,
    });
  }
  return rows;
}
