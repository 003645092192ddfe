import type { Command } from "../command.ts";

export const guestCommands: Command[] = [];
