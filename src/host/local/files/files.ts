import { Queues } from "../../../base/queues.ts";
import type { ChangeRequest, ListRequest, ReadRequest, SearchRequest } from "../../files.ts";
import { resolveLinks } from "../links.ts";
import { changeFile } from "./change.ts";
import { explainingErrors } from "./errors.ts";
import { Planner } from "./planner.ts";
import { readPage } from "./read.ts";
import { Ripgrep } from "./ripgrep.ts";

/** The work of the file tools on this machine. */
export class LocalFiles {
  /** By real path, so that changes to one file take turns under any name. */
  private readonly changes = new Queues();
  private readonly planner = new Planner();
  private readonly ripgrep = new Ripgrep();

  read(request: ReadRequest, signal: AbortSignal) {
    return explainingErrors(request, () => readPage(request, signal));
  }

  change(request: ChangeRequest, signal: AbortSignal) {
    return explainingErrors(request, () => {
      const target = resolveLinks(request.path);
      return this.changes.run(target, () => changeFile(target, request, this.planner, signal));
    });
  }

  listFiles(request: ListRequest, signal: AbortSignal) {
    return explainingErrors(request, () => this.ripgrep.list(request, signal));
  }

  search(request: SearchRequest, signal: AbortSignal) {
    const { directory } = request;
    return explainingErrors({ path: directory, directory }, () => this.ripgrep.search(request, signal));
  }
}
