import type { Calls, RequestView } from "../../client/api.ts";
import { Live } from "../view/live.ts";

const BATCH_MS = 1000;

/** What waits for the user in any of this folder's trees, so that one they have left is not forgotten. */
export class FolderRequests extends Live {
  requests: RequestView[] = [];
  private readonly isHere = new Map<string, boolean>();

  constructor(
    private readonly calls: Calls,
    private readonly folder: string,
  ) {
    super();
  }

  protected async *updates(signal: AbortSignal): AsyncGenerator<void> {
    for await (const { requests } of this.calls.stream("watch", { batchMs: BATCH_MS }, signal)) {
      for (const { root } of requests) {
        if (this.isHere.has(root)) continue;
        this.isHere.set(root, (await this.calls.call("agent", { target: root })).folder === this.folder);
      }
      this.requests = requests.filter(({ root }) => this.isHere.get(root));
      yield;
    }
  }
}
