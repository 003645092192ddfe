/** Whether outside data is an object with named fields. For a field or two, where loading a schema would cost more. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A copy of JSON data in which each string, at any depth, is changed. */
export function mapStrings<Data>(data: Data, change: (text: string) => string): Data {
  return JSON.parse(JSON.stringify(data ?? null), (_, value) => (typeof value === "string" ? change(value) : value));
}
