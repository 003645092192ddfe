import { carryOutPlan, plan } from "../core/operations/plans.ts";
import { agent, entry, list, timeline, transcript, trees, unread, wait } from "../core/operations/queries.ts";
import { answer, requests } from "../core/operations/requests.ts";
import { continueLatest, resume } from "../core/operations/resume.ts";
import { serviceLog } from "../core/operations/services.ts";
import { start } from "../core/operations/start.ts";
import { configure, hide, interrupt, send } from "../core/operations/steer.ts";
import { close, stop } from "../core/operations/stop.ts";
import { follow, watch } from "../core/operations/streams.ts";
import { exportTree, open, rename } from "../core/operations/trees.ts";
import { workerOperations } from "../engines/acp/operations.ts";
import { guestOperations } from "../engines/guest/operations.ts";
import { contextUsage } from "../engines/native/context-usage.ts";
import { rewind, rewindPoints } from "../engines/native/rewind.ts";
import { workflowOperations } from "../engines/workflow/operations/index.ts";
import { search } from "../search/search.ts";
import { chatgptLogin, chatgptLogout } from "../setup/chatgpt.ts";
import { commands, expandCommand } from "../setup/commands.ts";
import { doctor } from "../setup/doctor.ts";
import { mcpLogin, mcpLogout, mcpServers } from "../setup/mcp.ts";
import { addServer, login, models, settings, trust, trustWanted, types, useModel } from "../setup/operations.ts";
import { probe } from "../setup/probe.ts";
import { renewSecrets, secrets } from "../setup/secrets.ts";
import { workspaceOperations } from "../workspaces/operations/index.ts";
import { deleteTree } from "./delete.ts";

/** All that a user can do, by the name that clients call it. */
export const operations = {
  ...{ start, continue: continueLatest, send, interrupt, stop, close, resume, hide, configure, wait },
  ...{ list, trees, agent, transcript, entry, unread, timeline, search, watch, follow },
  ...{ open, rename, export: exportTree, delete: deleteTree, plan, carryOutPlan, contextUsage, rewindPoints, rewind },
  ...{ requests, answer, serviceLog },
  ...{ models, useModel, addServer, login, types, settings, trustWanted, trust, secrets, renewSecrets, doctor },
  ...{ commands, expandCommand },
  ...{ mcpServers, mcpLogin, mcpLogout },
  ...{ chatgptLogin, chatgptLogout, probe },
  ...workspaceOperations,
  ...workflowOperations,
  ...guestOperations,
  ...workerOperations,
};
