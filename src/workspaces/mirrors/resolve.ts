// Where a remote agent's paths lead. The worktree here has the mirror's links, so the host is seldom asked.
import { relative } from "node:path";
import { isInside } from "../../base/files.ts";
import type { ResolvedPath, ResolveRequest } from "../../host/files.ts";
import { ProtocolError } from "../../host/remote/answers.ts";
import type { RemoteCaller } from "./caller.ts";
import type { PathNames } from "./names.ts";
import type { Session } from "./session.ts";

const REMEMBERED_MAX = 1000;

/** `local` is what this machine says of each path. An answer may be stale, so the host checks it on use. */
export async function resolveThere(
  { paths, isForCommand }: ResolveRequest,
  local: ResolvedPath[],
  { session, names, caller }: { session: Session; names: PathNames; caller: RemoteCaller },
): Promise<ResolvedPath[]> {
  const { root, temp, signal } = caller;
  const knownOf = (path: string, here: ResolvedPath) => {
    if (caller.isLocal(path)) return here;
    // A command's text is only a sign of what it will open, so a guess that errs toward asking will do.
    if (isForCommand) return { ...here, exists: here.exists || !isInside(here.real, root) };
    if (!isInside(path, root)) return session.resolved.get(path);
    return here.real === path && session.files.covers(relative(root, path)) ? here : undefined;
  };
  const known = paths.map((path, at) => knownOf(path, local[at] as ResolvedPath));
  const asked = paths.filter((_, at) => !known[at]).map(names.there);
  if (asked.length === 0) return known as ResolvedPath[];

  const answers = (await session.call("resolvePaths", { paths: asked }, { signal })).paths.values();
  if (session.resolved.size > REMEMBERED_MAX) session.resolved.clear();
  return paths.map((path, at) => {
    if (known[at]) return known[at];
    const answer = answers.next().value;
    if (!answer) throw new ProtocolError("it left out a path");
    const found = { real: names.here(answer.real), exists: answer.exists };
    if (!isInside(path, root) && !isInside(path, temp)) session.resolved.set(path, found);
    return found;
  });
}
