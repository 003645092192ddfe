// Rewrites a tool's schema in the part of JSON Schema that every provider takes, so that a change of model breaks
// nothing. It may allow more than the original: the server still checks each call.
import { isRecord } from "../../base/record.ts";
import { Refusal } from "../../base/refusal.ts";

const NODES_MAX = 5000;
const DEPTH_MAX = 32;
const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
/** Providers refuse some values of these, so the model reads them in the description. */
const DESCRIBED = ["format", "pattern", "default", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];

type Raw = Record<string, unknown>;

export interface Schema {
  type?: string;
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  items?: Schema;
  anyOf?: Schema[];
}

/** Always one object schema. Refuses, with the reason as a clause, if there can be none. */
export function portableSchema(given: unknown): Schema {
  const { anyOf: branches = [], ...top } = new Rewriter(given).rewrite(given ?? {}, [], 0);
  const shapes = [top, ...branches].filter(({ type = "object" }) => type === "object");
  if (shapes[0] !== top || (branches.length > 0 && shapes.length === 1)) throw unfit("its input is not an object");
  // No provider takes alternatives at the top, so their inputs are offered side by side.
  const inputs = shapes.flatMap(({ properties = {} }) => Object.entries(properties));
  const properties = [...Map.groupBy(inputs, ([key]) => key)].map(([key, all]) => [
    key,
    eitherOf(all.map(([, schema]) => schema)),
  ]);
  const always = branches[0]?.required?.filter((key) => branches.every(({ required }) => required?.includes(key)));
  const required = [...new Set([...(top.required ?? []), ...(always ?? [])])];
  return {
    ...top,
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  };
}

class Rewriter {
  private nodes = 0;

  constructor(private readonly root: unknown) {}

  /** `open` are the references that lead here. */
  rewrite(given: unknown, open: string[], depth: number): Schema {
    if (depth > DEPTH_MAX) throw unfit(`its schema is nested more than ${DEPTH_MAX} deep`);
    const followed = [...open];
    const raw = this.flatten(given, followed);
    const inner = (each: unknown) => this.rewrite(each, followed, depth + 1);
    const types = typesOf(raw).map((type) => ({ type, ...partsOf(type, raw, inner) }));
    const choices = Object.hasOwn(raw, "const") ? [raw.const] : listOf(raw.enum);
    const branches = listOf(raw.anyOf ?? raw.oneOf).map(inner);
    // Gemini takes only words as choices.
    const areWords = choices.length > 0 && choices.every((choice) => typeof choice === "string");
    const notes = DESCRIBED.flatMap((key) => (raw[key] == null ? [] : `${key}: ${JSON.stringify(raw[key])}`));
    if (choices.length > 0 && !areWords) notes.push(`one of: ${JSON.stringify(choices)}`);
    if (positionsOf(raw).length > 0) notes.push(`items in order: ${JSON.stringify(positionsOf(raw).map(inner))}`);
    const description = [raw.description, notes.length > 0 && `(${notes.join("; ")})`]
      .filter((text) => typeof text === "string")
      .join(" ");
    return {
      ...eitherOf(types),
      ...(branches.length > 0 && { anyOf: branches }),
      ...(areWords && { enum: choices }),
      ...Object.fromEntries(BOUNDS.flatMap((key) => (typeof raw[key] === "number" ? [[key, raw[key]]] : []))),
      ...(description && { description: description.toWellFormed() }),
    };
  }

  /** Merges what `$ref` and `allOf` bring in, and adds to `followed`. A schema that holds itself is cut there. */
  private flatten(given: unknown, followed: string[]): Raw {
    if (++this.nodes > NODES_MAX) throw unfit(`its schema has more than ${NODES_MAX} parts`);
    if (!isRecord(given)) return {};
    const { $ref: reference, allOf, ...own } = given;
    const parts = listOf(allOf);
    if (typeof reference === "string" && !followed.includes(reference)) {
      followed.push(reference);
      parts.push(this.targetOf(reference));
    }
    const all = [...parts.map((part) => this.flatten(part, followed)), own];
    const properties = all.flatMap((part) => (isRecord(part.properties) ? Object.entries(part.properties) : []));
    return Object.assign({}, ...all, {
      properties: Object.fromEntries(properties),
      required: all.flatMap((part) => listOf(part.required)),
    });
  }

  /** A reference that leads nowhere, or out of the schema, allows anything. */
  private targetOf(reference: string): unknown {
    const [start, ...steps] = reference.split("/");
    let target = start === "#" ? this.root : undefined;
    for (const step of steps) {
      const key = step.replaceAll("%24", "$").replaceAll("~1", "/").replaceAll("~0", "~");
      target = isRecord(target) || Array.isArray(target) ? Reflect.get(target, key) : undefined;
    }
    return target;
  }
}

/** Empty if any type will do, or if one is named that JSON Schema does not have. */
function typesOf(raw: Raw): string[] {
  if (raw.type === undefined) {
    if (Object.keys(raw.properties ?? {}).length > 0) return ["object"];
    return raw.items === undefined ? [] : ["array"];
  }
  const named = [raw.type, raw.nullable === true ? "null" : []].flat();
  const types = named.map((type) => (typeof type === "string" ? type.toLowerCase() : ""));
  return types.every((type) => TYPES.includes(type)) ? types : [];
}

function partsOf(type: string, raw: Raw, inner: (raw: unknown) => Schema): Schema {
  if (type === "array") {
    const positions = positionsOf(raw);
    return { items: positions.length > 0 ? eitherOf(positions.map(inner)) : inner(raw.items) };
  }
  if (type !== "object") return {};
  const inputs = Object.entries(raw.properties ?? {});
  // Draft 3 marks the property itself.
  const required = inputs.filter(([key, each]) => listOf(raw.required).includes(key) || each?.required === true);
  const others = raw.patternProperties ? undefined : raw.additionalProperties;
  return {
    properties: Object.fromEntries(inputs.map(([key, each]) => [key, inner(each)])),
    ...(required.length > 0 && { required: required.map(([key]) => key) }),
    ...(isRecord(others) && { additionalProperties: inner(others) }),
    ...(others === false && { additionalProperties: false }),
  };
}

/** The items of a tuple, as draft 7 or 2020-12 writes them. */
function positionsOf(raw: Raw): unknown[] {
  return listOf(raw.prefixItems ?? raw.items);
}

function eitherOf(schemas: Schema[]): Schema {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? [...value] : [];
}

function unfit(why: string): Refusal {
  return new Refusal("mcp_error", why);
}
