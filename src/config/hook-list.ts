import { declaredHooks, describeHook, resolveHooks } from "./hooks.ts";
import type { ConfigLookup } from "./lookup.ts";
import { trustOf } from "./trust.ts";
import { loadTypes } from "./types.ts";

export interface ListedHook {
  source: string;
  /** With what may be a secret masked. */
  what: string;
  status: "used" | "awaiting trust" | "not used";
  why?: string;
}

/** Every hook that was found, for a person. */
export function listHooks(lookup: ConfigLookup): ListedHook[] {
  const { used, awaitingTrust, unused } = resolveHooks(declaredHooks(lookup), trustOf(lookup).trusted);
  const ofTypes = loadTypes(lookup).flatMap(({ hooks = [] }) => hooks);
  return [
    ...[...used, ...ofTypes].map((hook): ListedHook => ({ ...describeHook(hook), status: "used" })),
    ...awaitingTrust.map((hook): ListedHook => ({ ...describeHook(hook), status: "awaiting trust" })),
    ...unused.map((each): ListedHook => ({ ...each, status: "not used" })),
  ];
}
