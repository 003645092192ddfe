// Real machines to connect to: the cluster that fixtures/cluster.sh runs the tests beside, and an sshd on loopback.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { ROOT } from "../support/scene.ts";

const scratch = (name) => realpathSync(mkdtempSync(join(tmpdir(), `coppice-${name}-`)));

function run(argv, { env = { PATH: process.env.PATH }, input = "" } = {}) {
  const { success, stdout, stderr } = Bun.spawnSync(argv, { env, stdin: Buffer.from(input) });
  if (!success) throw new Error(`${argv.join(" ")}: ${stderr}`);
  return stdout.toString();
}

/** Small requests, so that many pods fit on a small machine. */
export const SMALL = { requests: { cpu: "10m", memory: "16Mi" } };

/** A namespace of its own, in which the user of `env` has the shipped Role and no other right. */
export class Namespace {
  name = `test-${crypto.randomUUID().slice(0, 8)}`;
  /** To add to Coppice's environment. */
  env = { PATH: process.env.PATH, KUBECONFIG: process.env.KUBECONFIG };

  constructor() {
    if (!process.env.ADMIN_KUBECONFIG) throw new Error("Run this with `npm run test:hosts`, which starts a cluster.");
    this.admin("create", "namespace", this.name);
    this.apply("role.yaml");
    this.admin("create", "rolebinding", "coppice", "--role=coppice", "--user=dev");
    this.admin("wait", "--for=create", "serviceaccount/default");
  }

  /** An entry for `hosts`. */
  host(more = {}) {
    return { kubernetes: { image: "localhost/bun:1", namespace: this.name, resources: SMALL, ...more } };
  }

  /** Runs kubectl as the cluster's administrator. */
  admin(...args) {
    const { ADMIN_KUBECONFIG } = process.env;
    const login = [`--kubeconfig=${ADMIN_KUBECONFIG}`, `--cache-dir=${ADMIN_KUBECONFIG}.cache`];
    return run(["kubectl", ...login, `--namespace=${this.name}`, ...args]);
  }

  apply(example) {
    this.admin("apply", `--filename=${join(ROOT, "examples/kubernetes", example)}`);
  }

  /** Those that nobody has asked to delete. */
  pods() {
    const { items } = JSON.parse(this.admin("get", "pods", "--output=json"));
    return items.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  [Symbol.dispose]() {
    this.admin("delete", "namespace", this.name, "--wait=false");
  }
}

/** An sshd on loopback that the `ssh` of `env` knows as `box`. The login has a scratch home. */
export class Sshd {
  top = scratch("sshd");
  home = join(this.top, "home");
  /** To add to Coppice's environment. ssh ignores $HOME, so a wrapper gives it the config. */
  env = { PATH: `${join(this.top, "bin")}:${process.env.PATH}` };

  static async start() {
    const sshd = new Sshd();
    using probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: () => undefined } });
    sshd.port = probe.port;
    probe.stop(true);
    sshd.configure();
    await sshd.listen();
    return sshd;
  }

  /** An entry for `hosts`. */
  host() {
    return { ssh: "box" };
  }

  private configure() {
    const at = (name) => join(this.top, name);
    for (const folder of ["bin", "home"]) mkdirSync(at(folder));
    // Run by root, sshd needs this empty folder.
    if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
    for (const key of ["host-key", "key"]) run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", at(key)]);
    writeFileSync(at("known_hosts"), `box ${run(["cat", at("host-key.pub")])}`);
    const server = [
      ...[`ListenAddress 127.0.0.1:${this.port}`, `HostKey ${at("host-key")}`, `AuthorizedKeysFile ${at("key.pub")}`],
      ...["PidFile none", "StrictModes no", "UsePAM no", "AuthenticationMethods publickey", "PermitUserRC no"],
      `SetEnv HOME=${this.home}`,
    ];
    const client = [
      ...["Host box", "HostName 127.0.0.1", `Port ${this.port}`, `User ${userInfo().username}`, "HostKeyAlias box"],
      ...[`IdentityFile ${at("key")}`, "IdentitiesOnly yes", `UserKnownHostsFile ${at("known_hosts")}`],
    ];
    writeFileSync(at("sshd_config"), server.join("\n"));
    writeFileSync(at("ssh_config"), client.join("\n"));
    writeFileSync(at("bin/ssh"), `#!/bin/sh\nexec ${Bun.which("ssh")} -F ${at("ssh_config")} "$@"\n`, { mode: 0o755 });
  }

  async listen() {
    const log = join(this.top, "sshd.log");
    writeFileSync(log, "");
    this.server = Bun.spawn(["/usr/sbin/sshd", "-D", "-E", log, "-f", join(this.top, "sshd_config")], { env: {} });
    while (!(await this.log()).includes("Server listening")) {
      if (this.server.exitCode !== null) throw new Error(`sshd did not start: ${await this.log()}`);
      await Bun.sleep(20);
    }
  }

  log() {
    return Bun.file(join(this.top, "sshd.log")).text();
  }

  /** Takes no more logins. Those that are open go on. */
  async stop() {
    this.server.kill();
    await this.server.exited;
  }

  async [Symbol.asyncDispose]() {
    await this.stop();
    rmSync(this.top, { recursive: true, force: true });
  }
}
