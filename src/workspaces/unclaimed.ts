import type { WorkspaceDeps } from "./deps.ts";

/** A copy is made before the commit that makes its agent. That may be refused, or never be tried. */
export class UnclaimedCopies {
  /** By parent, the tops of the copies made for its children since it last came to rest. */
  private readonly tops = new Map<string, string[]>();

  constructor(private readonly deps: WorkspaceDeps) {}

  async add(parentId: string, top: string): Promise<void> {
    this.tops.getOrInsert(parentId, []).push(top);
    // It was stopped during the copying, so no spawn of its can commit, and it may have been swept already.
    const { state } = this.deps.store.read.agents.get(parentId);
    if (state === "stopped" || state === "closed") await this.sweep(parentId);
  }

  /** Deletes those that got no agent, and unmounts those that none uses. No spawn of the parent's may yet commit. */
  async sweep(parentId: string): Promise<void> {
    const { storage, store } = this.deps;
    const tops = this.tops.get(parentId) ?? [];
    this.tops.delete(parentId);
    for (const top of tops) {
      const worktree = storage.worktree(top);
      await (store.read.agents.find(worktree.id) ? worktree.release(undefined) : storage.delete(worktree));
    }
  }
}
