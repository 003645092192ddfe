import { declaredHooks, describeHook, resolveHooks } from "./hooks.ts";
import type { ConfigLookup } from "./lookup.ts";
import { type SetupItem, untrusted, unused, used } from "./setup-item.ts";
import { trustOf } from "./trust.ts";
import { loadTypes } from "./types.ts";

/** Every hook that was found, with what may be a secret masked. */
export function listHooks(lookup: ConfigLookup): SetupItem[] {
  const hooks = resolveHooks(declaredHooks(lookup), trustOf(lookup).trusted);
  const ofTypes = loadTypes(lookup).flatMap((type) => type.hooks ?? []);
  const named = ({ source, what }: { source: string; what: string }) => ({ source, name: what });
  return [
    ...[...hooks.used, ...ofTypes].map((hook) => used(named(describeHook(hook)))),
    ...hooks.awaitingTrust.map((hook) => untrusted(named(describeHook(hook)))),
    ...hooks.unused.map((hook) => unused(named(hook), hook.why)),
  ];
}
