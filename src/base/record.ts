/** Whether outside data is an object with named fields. For a field or two, where loading a schema would cost more. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
