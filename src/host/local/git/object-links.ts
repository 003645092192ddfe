// Git cannot commit unless its folders of objects are writable, and then a program can delete what is in them. So while
// they are, each object has a second name where the sandbox lets nothing write, from which `janitor.bash` puts it back.
import { linkSync, mkdirSync, promises, readdirSync } from "node:fs";
import { hasCode } from "../../../base/refusal.ts";

const LOOSE = /^[\da-f]{2}$/;
/** A `.keep` is the lock of a fetch, which must be free to go. */
const OBJECT = /^([\da-f]+|pack-\w+\.(?!keep)\w+)$/;

/** The link to `objects/FOLDER/NAME` is `FOLDER-NAME`, in a folder that is named after the janitor who will remove it. */
export async function linkObjects(common: string, janitorPid: number, withPacks: boolean): Promise<void> {
  const links = `${common}/objects/info/coppice-links-${janitorPid}`;
  mkdirSync(links, { recursive: true });
  for (const entry of readdirSync(`${common}/objects`, { withFileTypes: true })) {
    const isWritable = entry.isDirectory() && (LOOSE.test(entry.name) || (withPacks && entry.name === "pack"));
    if (!isWritable) continue;
    const folder = `${common}/objects/${entry.name}`;
    try {
      for (const name of await promises.readdir(folder))
        if (OBJECT.test(name)) linkSync(`${folder}/${name}`, `${links}/${entry.name}-${name}`);
    } catch (error) {
      // The user's git has just packed them, they are another user's, or the disk has no hard links.
      if (!hasCode(error, "ENOENT", "EPERM", "EACCES", "ENOTSUP", "EXDEV")) throw error;
    }
  }
}
