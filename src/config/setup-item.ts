/** One thing that the user has set up, and what becomes of it here. */
export interface SetupItem {
  name: string;
  /** The file that defines it. */
  source: string;
  status: "used" | "untrusted" | "unused";
  /** Why it is not used, or which part of it is not. */
  why?: string;
}

type Named = Pick<SetupItem, "name" | "source">;

export function used({ name, source }: Named, why?: string): SetupItem {
  return { name, source, status: "used", why };
}

export function unused({ name, source }: Named, why: string): SetupItem {
  return { name, source, status: "unused", why };
}

export function untrusted({ name, source }: Named): SetupItem {
  return { name, source, status: "untrusted", why: "it waits for `coppice trust`" };
}
