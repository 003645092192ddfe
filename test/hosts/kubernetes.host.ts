// The connector against a real cluster, as a user who has only the shipped Role.
import { afterAll, afterEach, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Scene, until } from "../support/scene.ts";
import { Namespace, SMALL } from "./machines.ts";
import { Laptop, refusalOf } from "./support.ts";

const laptop = new Laptop();
afterEach(() => laptop.hangUp());
afterAll(() => laptop[Symbol.asyncDispose]());

const on = (namespace, more, env) => laptop.connector(namespace.host(more), { ...namespace.env, ...env });
const told = (pattern) => until(() => laptop.reasons.find((reason) => pattern.test(reason)));
const keys = (namespace) => namespace.pods().map(({ metadata }) => metadata.labels["coppice/agent"]);
const COPYING = "sending Coppice's runtime";

/** The user's kubeconfig with a change. */
function kubeconfig(name, change) {
  const path = join(laptop.home, name);
  writeFileSync(path, change(readFileSync(process.env.KUBECONFIG, "utf8")));
  return path;
}

test("an image with only bash, git, tar and coreutils is given the rest, once, and its pod is found again", async () => {
  using namespace = new Namespace();
  const farm = on(namespace, { image: "localhost/minimal:1" });
  const first = await laptop.connect(farm, "a2aaaaa");
  expect(first).toMatchObject({ folder: "/coppice/work", isSandbox: true, hasNetwork: true });
  expect(laptop.reasons).toContain(COPYING);
  const [{ metadata, spec }] = namespace.pods();
  expect(metadata.labels).toMatchObject({ "app.kubernetes.io/managed-by": "coppice", "coppice/host": "farm" });
  expect(spec.activeDeadlineSeconds).toBe(12 * 3600);
  expect(spec.containers[0].resources).toEqual({ ...SMALL, limits: { cpu: "4", memory: "8Gi" } });
  const inPod = (script) => namespace.admin("exec", metadata.name, "--", "bash", "-c", script).trim();
  expect(inPod("[ -e /var/run/secrets ] || echo no token")).toBe("no token");
  expect(inPod("/coppice/runtime/program-*/node_modules/@vscode/ripgrep-*/bin/rg --version")).toStartWith("ripgrep");
  expect(inPod('read -r pid </coppice/pid; tr "\\0" " " </proc/$pid/cmdline')).toEndWith("host-program/main.ts");

  await laptop.hangUp();
  await laptop.connect(farm, "a2aaaaa");
  expect(laptop.reasons).toEqual([]);
  expect(namespace.pods().map((pod) => pod.metadata.uid)).toEqual([metadata.uid]);

  await farm.release("a2aaaaa");
  await farm.release("a2aaaaa");
  expect(namespace.pods()).toEqual([]);
});

test("a pod that was deleted, or that has ended, is replaced", async () => {
  using namespace = new Namespace();
  const farm = on(namespace);
  const uids = new Set();
  const ends = [
    (name) => ["delete", "pod", name, "--wait=false"],
    (name) => ["exec", name, "--", "bash", "-c", "kill 1"],
  ];
  for (const end of ends) {
    const { closed } = await laptop.connect(farm, "a2aaaaa");
    const [{ metadata }] = namespace.pods();
    uids.add(metadata.uid);
    // The `exec` dies with the pod that it ends, perhaps before it can report success.
    await Promise.allSettled([(async () => namespace.admin(...end(metadata.name)))()]);
    await closed;
  }
  await until(() => namespace.pods()[0].status.phase === "Succeeded");
  await laptop.connect(farm, "a2aaaaa");
  expect(uids.add(namespace.pods()[0].metadata.uid).size).toBe(3);
});

test("a template adds to the pod, runs as its user, and cannot ask for a token", async () => {
  using namespace = new Namespace();
  const value = `$(touch /tmp/x) "; '`;
  const spec = {
    automountServiceAccountToken: true,
    securityContext: { runAsUser: 1234, runAsNonRoot: true },
    containers: [{ env: [{ name: "ODD", value }], securityContext: { capabilities: { drop: ["ALL"] } } }],
  };
  namespace.admin("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted");
  expect(await refusalOf(laptop.connect(on(namespace), "a2aaaaa"))).toEqual({
    code: "host_unusable",
    message: expect.stringContaining("violates PodSecurity"),
  });
  await laptop.connect(on(namespace, { template: { metadata: { labels: { team: "web" } }, spec } }), "a2aaaaa");
  const [pod] = namespace.pods();
  expect([pod.metadata.labels.team, pod.spec.automountServiceAccountToken]).toEqual(["web", false]);
  expect(namespace.admin("exec", pod.metadata.name, "--", "bash", "-c", 'echo "$UID $ODD"')).toBe(`1234 ${value}\n`);
});

test("a pod that fits no node, or whose image cannot be pulled, waits with the cluster's reason until it is stopped", async () => {
  using namespace = new Namespace();
  for (const [settings, reason] of [
    [{ resources: { requests: { cpu: 4000 } } }, /^Unschedulable: .*Insufficient cpu/],
    [{ image: "localhost:1/absent:1" }, /^(ErrImagePull|ImagePullBackOff): .*absent/],
  ]) {
    const stop = new AbortController();
    const connecting = refusalOf(laptop.connect(on(namespace, settings), "a2aaaaa", stop.signal));
    await told(reason);
    stop.abort(new Error("Stopped."));
    expect((await connecting).message).toBe("Stopped.");
    expect(namespace.pods()).toEqual([]);
  }
});

test("under a spent quota a pod waits its turn, and one that runs can still be reached", async () => {
  using namespace = new Namespace();
  namespace.admin("create", "quota", "one", "--hard=pods=1");
  const farm = on(namespace);
  await laptop.connect(farm, "a2aaaaa");
  const second = laptop.connect(farm, "b2bbbbb");
  await told(/^exceeded quota: one, requested: pods=1/);
  await laptop.connect(farm, "a2aaaaa");
  await farm.release("a2aaaaa");
  await second;
  expect(keys(namespace)).toEqual(["b2bbbbb"]);
});

test("settings that cannot work are refused with the cause, and leave no pod", async () => {
  using namespace = new Namespace();
  for (const [settings, cause] of [
    [{ image: "localhost/no-git:1" }, "It lacks git."],
    [{ image: "--NOT AN IMAGE" }, "InvalidImageName"],
    [{ resources: { requests: { cpu: "lots" } } }, "quantities must match"],
    [
      { template: { spec: { containers: [{ env: [{ name: "PATH", value: "/none" }] }] } } },
      '"bash": executable file not found',
    ],
    [{ template: { spec: { nodeSelectr: {} } } }, "nodeSelectr"],
    [{ template: { nodeSelector: {} } }, "nodeSelector"],
    [{ namespace: "default" }, 'User "dev" cannot get resource "pods"'],
    [{ context: "--help; absent" }, "--help; absent"],
  ]) {
    expect(await refusalOf(laptop.connect(on(namespace, settings), "a2aaaaa"))).toEqual({
      code: "host_unusable",
      message: expect.stringContaining(cause),
    });
    expect(namespace.pods()).toEqual([]);
  }
});

test("an expired login or a cluster out of reach may pass", async () => {
  using namespace = new Namespace();
  for (const [change, cause] of [
    [(text) => text.replace("token-of-dev", "expired"), /^Log in to the cluster again: .*logged in/],
    [(text) => text.replace(":443", ":1"), /refused/],
  ]) {
    const farm = on(namespace, {}, { KUBECONFIG: kubeconfig("changed", change) });
    expect(await refusalOf(laptop.connect(farm, "a2aaaaa"))).toEqual({
      code: "host_unreachable",
      message: expect.stringMatching(cause),
    });
  }
});

test("a pod is given back in its own context, after the user has switched to another", async () => {
  using namespace = new Namespace();
  const farm = on(namespace, {}, { KUBECONFIG: kubeconfig("switched", (text) => text) });
  await laptop.connect(farm, "a2aaaaa");
  kubeconfig("switched", (text) => text.replace("current-context: test", "current-context: production"));
  await farm.release("a2aaaaa");
  expect(namespace.pods()).toEqual([]);
});

test("a sweep deletes what a dead daemon left, and nothing that is in use or someone else's", async () => {
  using namespace = new Namespace();
  await using colleague = new Laptop();
  const farm = on(namespace);
  await colleague.connect(colleague.connector(namespace.host(), namespace.env), "c2ccccc");
  const local = { home: laptop.home, env: { HOME: laptop.home, ...namespace.env } };
  const daemon = `
    const { connectorFor } = await import(${JSON.stringify(import.meta.resolve("../../src/host/remote/connectors.ts"))});
    const farm = connectorFor(${JSON.stringify({ name: "farm", ...namespace.host() })}, ${JSON.stringify(local)});
    await Promise.all(["a2aaaaa", "b2bbbbb"].map((key) => farm.connect(key, () => {}, new AbortController().signal)));
    process.kill(process.pid, "SIGKILL");`;
  await Bun.spawn([process.execPath, "--eval", daemon], { env: local.env }).exited;
  expect(keys(namespace)).toEqual(["a2aaaaa", "b2bbbbb", "c2ccccc"]);
  await farm.sweep((key) => key === "b2bbbbb");
  expect(keys(namespace)).toEqual(["b2bbbbb", "c2ccccc"]);
});

test("a policy that the cluster does not enforce leaves a pod with the network", async () => {
  using namespace = new Namespace();
  namespace.apply("network-policy.yaml");
  expect((await laptop.connect(on(namespace), "a2aaaaa")).hasNetwork).toBe(true);
  expect(laptop.reasons).toContain("finding out whether the cluster enforces its NetworkPolicy");
  expect(keys(namespace)).toEqual(["a2aaaaa"]);
});

/** Stands in for a network plugin: before each `exec`, the packets for the pods that match are dropped. */
function enforcing(namespace, selector) {
  const script = `#!/bin/sh
    case "$*" in *" exec "*)
      for address in $(${Bun.which("kubectl")} get pods -n ${namespace.name} -l ${selector} -o 'jsonpath={.items[*].status.podIP}'); do
        ip rule add blackhole to "$address" 2>/dev/null
      done
    esac
    exec ${Bun.which("kubectl")} "$@"`;
  const folder = join(laptop.home, namespace.name);
  Bun.spawnSync(["mkdir", folder]);
  writeFileSync(join(folder, "kubectl"), script, { mode: 0o755 });
  return { PATH: `${folder}:${namespace.env.PATH}` };
}

test("an enforced policy cuts pods off, until another lets something out", async () => {
  using namespace = new Namespace();
  namespace.apply("network-policy.yaml");
  const farm = on(namespace, {}, enforcing(namespace, "coppice/role=agent"));
  const connections = await Promise.all(["a2aaaaa", "b2bbbbb"].map((key) => laptop.connect(farm, key)));
  expect(connections.map(({ hasNetwork }) => hasNetwork)).toEqual([false, false]);
  expect(keys(namespace)).toEqual(["a2aaaaa", "b2bbbbb"]);
  expect((await laptop.connect(farm, "a2aaaaa")).hasNetwork).toBe(false);

  const dns = '{"spec": {"egress": [{"ports": [{"port": 53, "protocol": "UDP"}]}]}}';
  namespace.admin("patch", "networkpolicy", "coppice-deny-all", "--type=merge", `--patch=${dns}`);
  expect((await laptop.connect(farm, "a2aaaaa")).hasNetwork).toBe(true);
});

test("a probe that fails outside the policy too proves nothing", async () => {
  using namespace = new Namespace();
  namespace.apply("network-policy.yaml");
  const farm = on(namespace, {}, enforcing(namespace, "coppice/role"));
  expect((await laptop.connect(farm, "a2aaaaa")).hasNetwork).toBe(true);
});

test("doctor tries each host, and leaves no pod", async () => {
  using namespace = new Namespace();
  const hosts = { farm: namespace.host(), huge: namespace.host({ resources: { requests: { cpu: 4000 } } }) };
  await using scene = new Scene(() => ({ text: "Unused." }), { settings: { hosts } });
  const { code, stdout } = await scene.spawn(["doctor"], { env: namespace.env }).done;
  expect(stdout).toMatch(/host farm +answers in \d+ ms\. No deny-all NetworkPolicy was seen to hold/);
  expect(stdout).toMatch(/host huge +Unschedulable: .*Insufficient cpu/);
  expect([code, namespace.pods()]).toEqual([1, []]);
});
