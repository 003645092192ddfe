import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packages } from "../../package-lock.json";
import { checkSettings } from "../../src/config/schema.ts";
import { manifestOf } from "../../src/host/remote/connectors/kubernetes/manifest.ts";
import { deniesAllEgress } from "../../src/host/remote/connectors/kubernetes/network.ts";
import { SharedWork } from "../../src/host/remote/connectors/kubernetes/shared-work.ts";
import { PLATFORMS, platformOf } from "../../src/host/remote/connectors/platforms.ts";
import { ENTRY_POINTS, PLAIN_FILES } from "../../src/host/remote/connectors/runtime.ts";
import { ROOT } from "../support/scene.ts";

test.each([
  [{ box: { ssh: "-oProxyCommand=x" } }, "hosts.box.ssh must be one word"],
  [{ box: { ssh: "me@box -p 22" } }, "hosts.box.ssh must be one word"],
  [{ box: {} }, "hosts.box must have either kubernetes or ssh"],
  [{ box: { ssh: "box", kubernetes: { image: "x" } } }, "hosts.box must have either kubernetes or ssh"],
  [{ local: { ssh: "box" } }, "hosts.local must be named with"],
  [{ "a,b": { ssh: "box" } }, "hosts.a,b must be named with"],
  [{ farm: { kubernetes: {} } }, "hosts.farm.kubernetes.image must be text"],
  [{ farm: { kubernetes: { image: "x", namspace: "y" } } }, 'write "namespace"'],
])("the hosts %j are refused", (hosts, problem) => {
  expect(checkSettings({ hosts }).problem).toContain(problem);
});

const identity = { owner: "me", host: "farm", key: "a2aaaaa", role: "agent" };

test.each([
  [{}, { requests: { cpu: "500m", memory: "1Gi" }, limits: { cpu: "4", memory: "8Gi" } }],
  [
    { requests: { cpu: 8, memory: "8.5G" } },
    { requests: { cpu: 8, memory: "8.5G" }, limits: { cpu: 8, memory: "8Gi" } },
  ],
  [
    { limits: { cpu: "250m", memory: "2Gi" } },
    { requests: { cpu: "250m", memory: "1Gi" }, limits: { cpu: "250m", memory: "2Gi" } },
  ],
])("with the resources %j, no default puts a request above its limit", (resources, expected) => {
  expect(manifestOf({ image: "x", resources }, identity).spec.containers[0].resources).toEqual(expected);
});

test("a template cannot take a pod out from under the policy or the deadline", () => {
  const template = { metadata: { labels: { "coppice/role": "other" } }, spec: { activeDeadlineSeconds: 1e9 } };
  const { metadata, spec } = manifestOf({ image: "x", deadlineMinutes: 5, template }, identity);
  expect([metadata.labels["coppice/role"], spec.activeDeadlineSeconds]).toEqual(["agent", 300]);
});

test("a pod's first process waits while the host program lives, and for fifteen minutes more", () => {
  const folder = mkdtempSync(join(tmpdir(), "coppice-keeper-"));
  const [bash, flag, script] = manifestOf({ image: "x" }, identity).spec.containers[0].command;
  // Each sleep is one minute, and after the twentieth the program's id is of no process.
  const sleep = `sleep() { echo >>minutes; [ $(wc -l <minutes) -le 20 ] || echo 99999999 >pid; }; echo $$ >pid`;
  const { exitCode } = Bun.spawnSync([bash, flag, `${sleep}\n${script.replace("/coppice/", "")}`], { cwd: folder });
  expect([exitCode, readFileSync(join(folder, "minutes"), "utf8").length]).toEqual([0, 35]);
  rmSync(folder, { recursive: true });
});

test("egress is denied only if a policy selects the pod and none that does lets anything out", () => {
  const policy = (podSelector, egress, policyTypes = ["Egress"]) => ({ spec: { podSelector, egress, policyTypes } });
  const where = (operator, values) => ({ matchExpressions: [{ key: "role", operator, values }] });
  const denies = (...policies) => deniesAllEgress(policies, { role: "agent" });
  expect([
    denies(policy({})),
    denies(policy(where("In", ["agent"])), policy(where("NotIn", ["agent"]), [{}])),
    denies(policy(where("Exists")), policy({ matchLabels: { role: "web" } }, [{}])),
  ]).toEqual([true, true, true]);
  expect([
    denies(),
    denies(policy({}, undefined, ["Ingress"])),
    denies(policy(where("DoesNotExist"))),
    denies(policy({}), policy({ matchLabels: { role: "agent" } }, [{}])),
  ]).toEqual([false, false, false, false]);
});

test("shared work goes on while anyone waits, and starts afresh once all have left", async () => {
  const shared = new SharedWork(Number.POSITIVE_INFINITY);
  const begun = [];
  const begin = (all) =>
    new Promise((resolve, reject) => {
      begun.push({ ...all, resolve });
      all.signal.addEventListener("abort", () => reject(all.signal.reason));
    });
  const join = () => {
    const [stop, heard] = [new AbortController(), []];
    const result = shared.join("key", { signal: stop.signal, onWaiting: (reason) => heard.push(reason) }, begin);
    return { heard, result: result.catch((reason) => reason), leave: () => stop.abort("left") };
  };
  const [first, second] = [join(), join()];
  first.leave();
  expect(await first.result).toBe("left");
  begun[0].onWaiting("No quota.");
  expect([first.heard, second.heard, begun[0].signal.aborted]).toEqual([[], ["No quota."], false]);
  second.leave();
  expect(await second.result).toBe("left");

  const third = join();
  await Promise.resolve();
  begun[1].resolve(true);
  expect([await third.result, await join().result, begun.length]).toEqual([true, true, 2]);
});

test("a machine's kind is read from bash", () => {
  const kinds = ["x86_64-pc-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-suse-linux", "arm64-apple-darwin24"];
  expect(kinds.map(platformOf)).toEqual(["linux-x64", "linux-arm64", "linux-x64", "darwin-arm64"]);
  expect(["x86_64-alpine-linux-musl", "s390x-ibm-linux-gnu", ""].filter(platformOf)).toEqual([]);
});

test("what is fetched for other machines is what the lock file pins", () => {
  for (const { name, version, integrity } of Object.values(PLATFORMS).flatMap(Object.values)) {
    expect(packages[`node_modules/${name}`]).toMatchObject({ version, integrity });
  }
});

test("a host gets every file of the package that the host program opens", async () => {
  const { outputs } = await Bun.build({ entrypoints: ENTRY_POINTS.map((path) => join(ROOT, path)), target: "bun" });
  const code = (await Promise.all(outputs.map((output) => output.text()))).join("\n");
  const opened = [...code.matchAll(/(?:packageRoot|Thread)\(["`](src\/[^"`]+)/g)].map(([, path]) =>
    path.replace(/\$\{.*?\}/, "*"),
  );
  const files = opened.flatMap((pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)]);
  expect(files.sort()).toEqual([...ENTRY_POINTS.slice(1), ...PLAIN_FILES].sort());
});
