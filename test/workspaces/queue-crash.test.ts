import { expect, test } from "bun:test";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/scene.ts";
import { bash, child, merge, orders, Team, write } from "./team.ts";

/** `KILL_STRIDE=1` tries every moment. */
const STRIDE = Number(process.env.KILL_STRIDE ?? 9);

async function startDaemon(team, killSwitch) {
  const preload = `--preload=${join(import.meta.dir, "kill-switch.ts")}`;
  const env = { ...team.env, KILL_SWITCH: killSwitch, BUN_OPTIONS: preload };
  const daemon = Bun.spawn([join(ROOT, "bin/coppice"), "--daemon"], { env, cwd: "/", detached: true });
  await daemon.stdout.getReader().read();
  return daemon;
}

test("a kill at any moment of a queue loses and doubles nothing", async () => {
  await using team = new Team({ files: { ".gitattributes": "news* merge=union\n" } });
  const killSwitch = join(team.top, "kill");
  let daemon = await startDaemon(team, killSwitch);
  let kills = 0;
  for (let moment = 1, wasKilled = true; wasKilled; moment += STRIDE) {
    const [news, contested] = [`news${moment}`, `contested${moment}`];
    const names = ["a", "b", "c"].map((name) => name + moment);
    for (const path of [news, contested]) team.write(path, "0\n");
    const work = (name, ...more) => [[bash(`echo ${name} >> ${news}`), ...more]];
    await team.lead([
      [
        child(names[0], work("a", bash(`echo a >> ${contested}`)), { check: `test ! -f ${names[1]}` }),
        child(names[1], work("b", write(names[1], "It breaks the check."))),
        child(names[2], work("c", bash(`echo c >> ${contested}`))),
      ],
    ]);
    const text = orders(merge(names, { onConflict: "markers" }));

    writeFileSync(killSwitch, String(moment));
    const send = () => team.client.call("send", { to: team.root, text, key: `merge ${moment}` });
    const finish = () => send().then(() => team.client.call("wait", { target: team.root }));
    const isCutOff = await finish().then(
      () => false,
      () => true,
    );
    wasKilled = isCutOff || !existsSync(killSwitch);
    rmSync(killSwitch, { force: true });
    if (wasKilled) {
      kills++;
      await daemon.exited;
      team.client.close();
      daemon = await startDaemon(team, killSwitch);
      await finish();
    }

    expect([moment, team.read(news), team.has(names[1])]).toEqual([moment, "0\na\nc\n", false]);
    expect(team.read(contested)).toMatch(/^0\n<{7} parent\na\n={7}\nc\n>{7} child \w+\n$/);
    expect(await Promise.all(names.map((name) => team.unmerged(name)))).toEqual([0, 2, 0]);
    expect((await team.results()).at(-1)).toMatch(/Left out: .*Resolve the conflict markers/s);
  }
  expect(kills * STRIDE).toBeGreaterThan(30);
}, 900_000);
