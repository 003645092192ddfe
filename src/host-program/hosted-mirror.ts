// A mirror, on the machine that holds it.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { userHome } from "../config/lookup.ts";
import { locateSecrets, resolveLinks } from "../host/local/links.ts";
import { reapLeftovers } from "../host/local/processes/leftovers.ts";
import type { Channel } from "../host/remote/channels.ts";
import type { Attach, Checkout, Pack } from "../host/remote/requests.ts";
import { credentialPaths } from "../permissions/paths.ts";
import { writeAlternates } from "../workspaces/copies/history.ts";
import type { Batch } from "../workspaces/mirrors/batches.ts";
import { WatchedFiles } from "../workspaces/mirrors/files.ts";
import { Replica } from "../workspaces/mirrors/replica.ts";
import { namesIn } from "../workspaces/snapshots/disk.ts";
import { Snapshots } from "../workspaces/snapshots/snapshots.ts";
import { UnchangedFolders } from "../workspaces/snapshots/unchanged.ts";
import { WorkingTree } from "../workspaces/snapshots/working-tree.ts";
import { type Layout, layoutOf, markUsed, sweep } from "./layout.ts";
import { receivePack, tipsIn } from "./packs.ts";

export class HostedMirror {
  private constructor(
    readonly layout: Layout,
    readonly files: WatchedFiles,
    readonly replica: Replica,
    /** This machine's own variables. */
    readonly env: Env,
  ) {}

  static async attach(request: Attach, channel: Channel, env: Env): Promise<HostedMirror> {
    const layout = layoutOf(request);
    markUsed(layout);
    const historyAt = (key: string) => join(layout.histories, key);
    const histories = Object.fromEntries(Object.values(request.histories).map((key) => [key, tipsIn(historyAt(key))]));
    await channel.send({ kind: "offer", snapshots: tipsIn(layout.snapshots), histories });
    // An earlier program may not have noticed yet that its connection is cut.
    await Promise.all([reapLeftovers(layout.own), sweep(layout)]);

    let next = (await channel.receive()).message as Pack | Checkout;
    for (; next.kind === "pack"; next = (await channel.receive()).message as Pack | Checkout) {
      const { history, tips } = next;
      await receivePack(channel, history ? historyAt(history) : layout.snapshots, tips, history !== undefined);
    }
    const held = namesIn(layout.histories).map((key) => join(historyAt(key), "objects"));
    writeAlternates(join(layout.snapshots, "objects"), held);

    const files = await checkOut(layout, next.snapshot, env);
    for (const [folder, key] of Object.entries(request.histories))
      writeAlternates(join(layout.root, folder, "objects"), [join(historyAt(key), "objects")]);
    await files.changes();
    return new HostedMirror(layout, files, new Replica(files, channel), env);
  }

  describe() {
    const { root, temps, setUpMark } = this.layout;
    const secrets = locateSecrets(credentialPaths(this.env));
    const home = resolveLinks(userHome(this.env));
    const platform = `${process.platform}-${process.arch}`;
    return { kind: "attached", root, temps, userHome: home, secrets, platform, isSetUp: existsSync(setUpMark) };
  }

  /** Before a command. No empty folder is mirrored, so the one that it starts in may be missing. */
  prepareFolders(directory: string): void {
    markUsed(this.layout);
    mkdirSync(directory, { recursive: true });
  }

  markSetUp(): void {
    writeFileSync(this.layout.setUpMark, "");
  }
}

/** Makes the files those of `snapshot`. Dependencies and caches stay, so a cut connection does not cost them. */
async function checkOut({ root, folder, snapshots: store }: Layout, snapshot: string, env: Env) {
  mkdirSync(root, { recursive: true });
  const snapshots = new Snapshots(store);
  const options = { top: root, home: folder, env, unchanged: new UnchangedFolders(root) };
  const files = new WatchedFiles(new WorkingTree(snapshots, options));
  const { tree, modes } = await snapshots.read(snapshot);
  const gone = [...(await files.changes()).keys()].map((path) => [path, undefined] as const);
  const wanted: Batch = new Map([...gone, ...(await snapshots.filesIn(tree)), ...modes]);
  const [blocked] = await files.write(wanted);
  if (blocked !== undefined)
    throw new Refusal("cannot_save", `Something is in the way of ${join(root, blocked)} on the host.`);
  return files;
}
