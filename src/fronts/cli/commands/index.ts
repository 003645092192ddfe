import type { Command } from "../command.ts";
import { acp } from "./acp.ts";
import { answer } from "./answer.ts";
import { completions } from "./completions.ts";
import { daemon } from "./daemon.ts";
import { deleteTree } from "./delete.ts";
import { demo } from "./demo.ts";
import { exportTree } from "./export.ts";
import { path, shell } from "./folders.ts";
import { guestCommands } from "./guests.ts";
import { list } from "./list.ts";
import { logs } from "./logs.ts";
import { pr } from "./pr.ts";
import { run, wait } from "./run.ts";
import { secrets } from "./secrets.ts";
import { doctor, login, models, trust, types } from "./setup.ts";
import { search, show } from "./show.ts";
import { close, resume, send, stop } from "./steer.ts";
import { tui } from "./tui.ts";
import { web } from "./web.ts";
import { workflow } from "./workflow.ts";
import { workspaceCommands } from "./workspaces.ts";

export const SECTIONS: Record<string, Command[]> = {
  Work: [tui, run, workflow, web, acp, demo],
  "Watch and steer": [list, show, logs, search, exportTree, send, answer, wait, stop, resume, close],
  "Take the work": [path, shell, ...workspaceCommands, pr, deleteTree],
  "Set up": [
    login,
    models,
    types,
    trust,
    secrets,
    ...guestCommands,
    doctor,
    completions(() => Object.values(SECTIONS).flat()),
    daemon,
  ],
};
