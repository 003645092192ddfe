// Lines of a transcript that are for people. They are not replayed to the model.
import type { Tx } from "../store/tables.ts";

export function logLine(tx: Tx, agentId: string, text: string): void {
  tx.transcripts.append(agentId, tx.now(), { kind: "log", text });
}

/** `coppice run` prints these too. */
export function logWarning(tx: Tx, agentId: string, text: string): void {
  tx.transcripts.append(agentId, tx.now(), { kind: "log", text, isWarning: true });
}
