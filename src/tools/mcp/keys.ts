// Inputs whose names a provider refuses, such as `$top`, have another for the model, and their own for the server.
import { isRecord } from "../../base/record.ts";
import { decoded } from "../habits/coerce.ts";
import { keysByName } from "./names.ts";
import type { Schema } from "./schema.ts";

export function forModel(schema: Schema): Schema {
  const { properties, required, items, anyOf, additionalProperties: others } = schema;
  const names = [...keysByName(Object.keys(properties ?? {}))];
  const renamed = names.map(([name, key]) => [name, forModel(properties?.[key] ?? {})]);
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(renamed) }),
    ...(required && { required: names.flatMap(([name, key]) => (required.includes(key) ? name : [])) }),
    ...(items && { items: forModel(items) }),
    ...(anyOf && { anyOf: anyOf.map(forModel) }),
    ...(others && { additionalProperties: forModel(others) }),
  };
}

/** Also decodes JSON that was sent as a string, and leaves out a null that can only have meant "not set". */
export function forServer(given: unknown, schema: Schema): unknown {
  const value = allows(schema, "string") ? given : decoded(given);
  const shapes = shapesOf(schema);
  if (Array.isArray(value)) {
    const anyOf = shapes.flatMap(({ items }) => items ?? []);
    return value.map((item) => forServer(item, { anyOf }));
  }
  if (!isRecord(value)) return value;
  const keys = new Map(shapes.flatMap(({ properties = {} }) => [...keysByName(Object.keys(properties))]));
  const entries = Object.entries(value).flatMap(([name, each]) => {
    const key = keys.get(name) ?? name;
    const anyOf = shapes.flatMap((shape) => shape.properties?.[key] ?? (shape.additionalProperties || []));
    return each === null && !allows({ anyOf }, "null") ? [] : [[key, forServer(each, { anyOf })]];
  });
  return Object.fromEntries(entries);
}

function shapesOf(schema: Schema): Schema[] {
  return [schema, ...(schema.anyOf ?? []).flatMap(shapesOf)];
}

function allows({ type, anyOf = [] }: Schema, wanted: string): boolean {
  return type ? type === wanted : anyOf.length === 0 || anyOf.some((each) => allows(each, wanted));
}
