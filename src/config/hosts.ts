// The machines on which agents may work, beside this one.

import { suggest } from "../base/near.ts";
import { Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { projectLayer, userLayer } from "./layers.ts";
import type { ConfigLookup } from "./lookup.ts";
import type { HostSettings } from "./schema.ts";

export type { HostSettings };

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

/** Whether a settings file has any, trusted or not. It is far cheaper than loading the settings. */
export function declaresHosts(lookup: ConfigLookup): boolean {
  return [userLayer(lookup), projectLayer(lookup)].some(({ hosts }) => hosts !== undefined);
}
