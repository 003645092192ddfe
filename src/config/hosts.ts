// The machines on which agents may work, beside this one.

import { Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { suggest } from "./near.ts";
import type { HostSettings } from "./schema.ts";

export type { HostSettings };
export type KubernetesSettings = NonNullable<HostSettings["kubernetes"]>;

/** The name of the machine that runs the daemon. */
export const LOCAL_HOST = "local";

/** A host by its name in any letter case. */
export function findHost(hosts: Record<string, HostSettings>, asked: string): HostSettings & { name: string } {
  const found = Object.entries(hosts).find(([name]) => name === asked.toLowerCase());
  if (found) return { ...found[1], name: found[0] };
  const names = Object.keys(hosts);
  const advice =
    names.length > 0
      ? suggest(asked, [LOCAL_HOST, ...names])
      : "add it under hosts in the settings. A project's hosts count only after `coppice trust`";
  throw new Refusal("unknown_host", `There is no host ${JSON.stringify(oneLine(asked))}; ${advice}.`);
}
