// Git cannot commit unless its folders of objects are writable, and then a program can delete what is in them. So while
// they are, each object has a second name where the sandbox lets nothing write, from which `janitor.bash` puts it back.
import { linkSync, mkdirSync, promises, readdirSync } from "node:fs";
import { basename } from "node:path";
import { hasCode } from "../../../base/refusal.ts";

const LOOSE = /^[\da-f]{2}$/;
const OBJECT = /^([\da-f]+|pack-\w+\.\w+)$/;

/** Named after the command's scratch folder. */
export function linksFolderOf(common: string, scratch: string): string {
  return `${common}/objects/info/${basename(scratch)}`;
}

/** The link to `objects/FOLDER/NAME` is `FOLDER-NAME`. */
export async function linkObjects(common: string, links: string, withPacks: boolean): Promise<void> {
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
