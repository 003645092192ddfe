import type { ToolSpec } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import { oneLine } from "../../base/text.ts";
import { LOCAL_HOST } from "../../config/hosts.ts";
import type { Settings } from "../../config/settings.ts";

/** Adds `host` to the `agent` tool. Where there are no hosts, a model is not told of it. */
export function withHosts(spec: ToolSpec, { hosts, childHost }: Pick<Settings, "hosts" | "childHost">): ToolSpec {
  const names = Object.keys(hosts).sort();
  const { properties } = spec.parameters;
  if (spec.name !== "agent" || names.length === 0 || !isRecord(properties)) return spec;
  const usual = childHost ? `yours, or from ${LOCAL_HOST}, ${childHost} for a child that can edit` : "yours";
  const description = [
    `The machine for its worktree and commands; also an option of a workflow's steps. Default: ${usual}`,
    ...names.flatMap((name) => (hosts[name]?.description ? `${name}: ${oneLine(hosts[name].description, 300)}` : [])),
  ].join("\n");
  const host = { type: "string", enum: [LOCAL_HOST, ...names], description };
  return { ...spec, parameters: { ...spec.parameters, properties: { ...properties, host } } };
}
