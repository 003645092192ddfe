// docs/hosts.md, followed as it is written.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, parts, ROOT, Scene } from "../support/scene.ts";
import { child, Team } from "../workspaces/team.ts";
import { Namespace } from "./machines.ts";

const page = readFileSync(join(ROOT, "docs/hosts.md"), "utf8");
const blockOf = (language) => new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "s").exec(page)[1];
const { PATH, KUBECONFIG, ADMIN_KUBECONFIG } = process.env;

test("the guide leads from a kubeconfig to a first remote child", async () => {
  const script = parts({
    "Start a child": [
      { calls: [call("agent", { task: "Write your name.", name: "far", host: "farm" })] },
      { text: "Waiting." },
      { calls: [call("agent_merge", { target: "far" })] },
      { text: "Merged." },
    ],
    "Write your name": [{ calls: [call("bash", { command: "uname -n >where.txt" })] }, { text: "Written." }],
  });
  await using scene = new Scene(script, { settings: JSON.parse(blockOf("jsonc")) });
  const asAdmin = (commands) => {
    const env = { PATH, HOME: scene.env.HOME, KUBECONFIG: ADMIN_KUBECONFIG };
    const { exitCode, stdout, stderr } = Bun.spawnSync(["bash", "-ec", commands], { cwd: ROOT, env });
    expect(exitCode, stderr.toString()).toBe(0);
    return stdout.toString();
  };
  asAdmin("kubectl delete namespace coppice");
  asAdmin("ctr --namespace=k8s.io images tag localhost/plain:1 docker.io/library/node:24");
  asAdmin(blockOf("sh").replace("NAME", "dev"));

  const coppice = (...args) => scene.spawn(args, { env: { KUBECONFIG } }).done;
  // This cluster enforces no policy, so the guide's advice for open pods applies.
  expect((await coppice("doctor")).stdout).toMatch(/host farm +answers in \d+ ms\. No deny-all NetworkPolicy/);
  const prompt = /\$ coppice run "(.*)"/.exec(page)[1];
  expect(await coppice("run", "--auto", prompt)).toMatchObject({ code: 0, stdout: "Merged.\n" });
  expect(scene.read("where.txt")).toMatch(/^coppice-\w{7}-\w{10}\n$/);
  asAdmin("kubectl wait --for=delete pods --all --namespace=coppice --timeout=60s");
});

test("the cluster's reason is in the state of an agent that waits for a pod", async () => {
  using namespace = new Namespace();
  const hosts = { huge: namespace.host({ resources: { requests: { cpu: 4000 } } }) };
  await using team = new Team({ settings: { hosts } });
  Object.assign(team.env, namespace.env);
  const led = team.lead([child("far", [call("read", { path: "README.md" })], { host: "huge" })]);
  await team.agent("far", ({ activity }) => activity?.includes("Unschedulable"));
  expect((await team.coppice("list")).stdout).toMatch(/far.*waiting for huge: Unschedulable: .*Insufficient cpu/);
  await team.coppice("stop", "far");
  await led;
  namespace.admin("wait", "--for=delete", "pods", "--all", "--timeout=60s");
});
