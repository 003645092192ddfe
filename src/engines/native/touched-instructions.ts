// A subfolder's instructions, and rules for some paths, come as mail when work first touches them. The prefix stays as it is.
import { resolve } from "node:path";
import { z } from "zod";
import { isInside, twinOf } from "../../base/files.ts";
import { callsOf } from "../../base/message.ts";
import { Instructions, renderSection } from "../../config/instructions.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import type { Window } from "./window.ts";

const FILE_TOOLS = ["read", "write", "edit"];
const withPath = z.object({ path: z.string() });

export class TouchedInstructions {
  private instructions: Instructions | undefined;
  private window: Window | undefined;

  constructor(private readonly run: Run) {}

  /** For the files of the window's last step. What the window holds is not sent again; what was compacted away is. */
  mailFor(window: Window): Mail[] {
    const paths = this.pathsIn(window);
    if (paths.length === 0) return [];
    if (!this.instructions || window !== this.window) {
      this.instructions = new Instructions(this.run.lookup, this.run.agent().workspace);
      this.window = window;
    }
    const { instructions } = this;
    return paths
      .flatMap((path) => instructions.touch(path))
      .filter(({ name }) => !holds(window, name))
      .map((section) => ({ kind: "notice", text: renderSection(section), instructions: section.name }));
  }

  private pathsIn(window: Window): string[] {
    const reply = window.lastReply();
    const entries = window.steps.at(-1)?.entries ?? [];
    const failed = entries.flatMap(({ body }) => (body.kind === "result" && body.isError ? body.callId : []));
    const calls = reply
      ? callsOf(reply.body).filter(({ id, name }) => FILE_TOOLS.includes(name) && !failed.includes(id))
      : [];
    return calls.flatMap(({ input }) => {
      const { directory, root, checkout } = this.run.agent().workspace;
      const path = resolve(directory, withPath.safeParse(input).data?.path ?? "/");
      if (isInside(path, root)) return path;
      // To a child in a worktree, the project's path means its own copy.
      return isInside(path, checkout) ? twinOf(path, checkout, root) : [];
    });
  }
}

function holds({ steps }: Window, name: string): boolean {
  return steps.some(({ entries }) =>
    entries.some(({ body }) => body.kind === "mail" && body.mail.kind === "notice" && body.mail.instructions === name),
  );
}
