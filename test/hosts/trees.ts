// Whole trees, on a real cluster or a real sshd. `SEED=7 npm run test:hosts` picks other moments for the faults.
import { expect, test } from "bun:test";
import { Random } from "../simulator/random.ts";
import { call, until } from "../support/scene.ts";
import { bash, child, merge, orders, WAIT, write } from "../workspaces/team.ts";
import { wiredTeam } from "./wire.ts";

const SEED = Number(process.env.SEED ?? 1);
const CUT_MS = 60_000;
/** Where the commands of each kind of host reach this test, inside the fixture's own network. */
const OUR_ADDRESS = { kubernetes: "203.0.113.1", ssh: "127.0.0.1" };

const namesOf = (count) => Array.from({ length: count }, (_, index) => `kid${index}`);
export const far = (name, steps, input) => child(name, steps, { host: "far", ...input });
export const noPodIsLeft = (machine) => until(() => (machine.pods?.() ?? []).length === 0);

/** Hears of each command as it starts, by a way that no loss of files can take back. */
function witness(hostname) {
  const heard = [];
  const listener = Bun.listen({ hostname, port: 0, socket: { data: (_, word) => heard.push(String(word).trim()) } });
  return {
    heard,
    tell: (word) => `bash -c 'echo ${word} > /dev/tcp/${hostname}/${listener.port}'`,
    [Symbol.dispose]: () => listener.stop(true),
  };
}

export function testTreesOn(kind) {
  test("16 children edit, test and merge", async () => {
    const names = namesOf(16);
    const files = Object.fromEntries(names.map((name) => [`src/${name}.sh`, "echo broken\n"]));
    await using rig = await wiredTeam(kind, { files: { ...files, "test.sh": 'test "$(bash src/$1.sh)" = fixed\n' } });
    const { team, machine } = rig;
    const fixer = (name) => {
      const fix = call("edit", { path: `src/${name}.sh`, old: "broken", new: "fixed" });
      const steps = [
        bash(`bash test.sh ${name}`),
        fix,
        bash(`bash test.sh ${name} && echo "$HOSTNAME$SSH_CONNECTION"`),
      ];
      return far(name, steps, { check: "grep -l fixed src/*" });
    };

    await team.lead([names.map(fixer), WAIT]);
    await noPodIsLeft(machine);
    await team.tell([merge(names)]);

    const places = new Set();
    for (const name of names) {
      const [before, , after] = await team.results(name);
      expect(before).toBe("[The command exited with code 1.]");
      expect((await team.outcome(name)).facts.check.passed).toBe(true);
      expect(team.read(`src/${name}.sh`)).toBe("echo fixed\n");
      places.add(after);
    }
    // A pod for each, or one login for all.
    expect(places.size).toBe(kind === "kubernetes" ? 16 : 1);
    await noPodIsLeft(machine);
  });

  test("lost machines, cuts of a minute and killed daemons lose no finished edit and repeat no command", async () => {
    const [names, rounds, random] = [namesOf(4), [...Array(24).keys()], new Random(SEED)];
    using commands = witness(OUR_ADDRESS[kind]);
    await using rig = await wiredTeam(kind);
    const { team, wire, machine } = rig;
    const roundOf = (name, round) => [
      call("bash", {
        command: `${commands.tell(`${name}-${round}`)}; echo ${round} >> ${name}.log; sleep 0.2`,
        network: true,
      }),
      write(`${name}/${round}`, "written"),
    ];
    const root = await team.start(
      orders(
        names.map((name) =>
          far(
            name,
            rounds.flatMap((round) => roundOf(name, round)),
          ),
        ),
        WAIT,
      ),
    );
    team.root = root;

    const outage = (how) => async () => {
      wire[how]();
      await Bun.sleep(CUT_MS);
      wire.mend();
    };
    const loseMachine = () => {
      if (kind === "ssh") return wire.cut() ?? wire.mend();
      const pod = random.pick(machine.pods());
      if (pod) machine.admin("delete", "pod", pod.metadata.name, "--grace-period=1", "--wait=false");
    };
    const kill = () => team.killDaemon().then(() => team.client.call("status", {}));
    const faults = [loseMachine, loseMachine, loseMachine, kill, kill, outage("cut"), outage("freeze")];
    for (const [, fault] of faults.map((each) => [random.next(), each]).sort(([a], [b]) => a - b)) {
      const due = commands.heard.length + 4 + Math.floor(random.next() * 4);
      while (commands.heard.length < due) await Bun.sleep(10);
      await Bun.sleep(random.next() * 250);
      await fault();
    }
    await team.client.call("wait", { target: root });
    await team.tell([merge(names)]);

    expect(commands.heard).toEqual([...new Set(commands.heard)]);
    let lost = 0;
    for (const name of names) {
      expect((await team.outcome(name)).status).toBe("completed");
      const results = (await team.entries(name)).filter(({ kind }) => kind === "result");
      const logged = team.read(`${name}.log`).trim().split("\n").map(Number);
      expect(logged).toEqual([...new Set(logged)]);
      for (const round of rounds) {
        const [ran, wrote] = results.slice(2 * round);
        if (!ran.isError) expect(logged).toContain(round);
        if (!wrote.isError) expect(team.read(`${name}/${round}`)).toBe("written");
      }
      lost += results.filter(({ isError }) => isError).length;
    }
    expect(lost).toBeGreaterThan(0);
    expect(lost).toBeLessThanOrEqual(faults.length * names.length);
    await noPodIsLeft(machine);
  }, 600_000);
}
