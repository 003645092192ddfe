// Checking a workflow's source, and reading its `meta` without running it.
import { type Expression, getLineInfo, type Node, type Program, parse, type SpreadElement } from "acorn";
import { z } from "zod";
import { messageOf, Refusal } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { Script } from "../tables.ts";

const SOURCE_CHARS_MAX = 500_000;
const PHASES_MAX = 200;
const META = 'export const meta = { name: "…", description: "…" }';

const metaSchema = z.object({
  name: z.string().trim().min(1),
  description: z.string().default(""),
  phases: z
    .array(z.union([z.string(), z.object({ title: z.string() }).transform(({ title }) => title)]))
    .max(PHASES_MAX)
    .default([]),
});

/** What is wrong at an offset of the source. It has the shape of acorn's own errors. */
class Flaw extends SyntaxError {
  readonly pos: number;

  constructor(message: string, at?: Node) {
    super(message);
    this.pos = at?.start ?? 0;
  }
}

export function parseScript(text: string, path?: string): Script {
  const refuse = (where: string, why: string) => new Refusal("bad_script", `${path ?? "The script"}${where}: ${why}.`);
  if (text.length > SOURCE_CHARS_MAX) {
    throw refuse("", `it is longer than ${SOURCE_CHARS_MAX} characters. Pass data in args`);
  }
  const source = text.replace(/^\ufeff/, "");
  try {
    const program = parse(source, { ecmaVersion: "latest", sourceType: "module", allowReturnOutsideFunction: true });
    const { start, ...meta } = metaOf(program);
    const body = `${source.slice(0, start)}${source.slice(start + "export".length)}`.replace(/^#!/, "//");
    return { ...meta, source, body, path };
  } catch (error) {
    if (!(error instanceof SyntaxError && "pos" in error)) throw error;
    const { line } = getLineInfo(source, Number(error.pos));
    const why = messageOf(error).replace(/ \(\d+:\d+\)$/, "");
    throw refuse(`, line ${line}`, error instanceof Flaw ? why : `${why}. A workflow is plain JavaScript`);
  }
}

function metaOf({ body }: Program) {
  const [first, ...others] = body.filter(({ type }) => /^(Import|Export)/.test(type));
  const declaration = first?.type === "ExportNamedDeclaration" ? first.declaration : undefined;
  const [meta] = declaration?.type === "VariableDeclaration" ? declaration.declarations : [];
  const imported = body.find(({ type }) => type === "ImportDeclaration");
  if (imported) throw new Flaw("a workflow can import nothing. Let an agent read files and run commands", imported);
  if (!first || meta?.id.type !== "Identifier" || meta.id.name !== "meta" || !meta.init) {
    throw new Flaw(`it must open with ${META}`, first);
  }
  if (others[0])
    throw new Flaw("only meta is exported. Write the steps at the top level, and return a value", others[0]);
  const parsed = metaSchema.safeParse(literalOf(meta.init));
  if (!parsed.success) {
    const issues = parsed.error.issues.map(({ path, message }) => `${["meta", ...path].join(".")}: ${message}`);
    throw new Flaw(`${issues[0]}. Write ${META}`, meta);
  }
  const { name, description, phases } = parsed.data;
  return {
    start: first.start,
    name: oneLine(name, 60),
    description: oneLine(description, 500),
    phases: phases.map((title) => oneLine(title)),
  };
}

function literalOf(node: Expression | SpreadElement | null): unknown {
  if (node?.type === "Literal") return node.value;
  if (node?.type === "TemplateLiteral" && node.expressions.length === 0) return node.quasis[0]?.value.cooked;
  if (node?.type === "UnaryExpression" && node.operator === "-") return -Number(literalOf(node.argument));
  if (node?.type === "BinaryExpression" && node.operator === "+" && node.left.type !== "PrivateIdentifier") {
    return `${literalOf(node.left)}${literalOf(node.right)}`;
  }
  if (node?.type === "ArrayExpression") return node.elements.map(literalOf);
  if (node?.type !== "ObjectExpression") {
    throw new Flaw("meta is read before the script runs, so it may hold only literals", node ?? undefined);
  }
  return Object.fromEntries(
    node.properties.map((property) => {
      if (property.type === "SpreadElement") return [literalOf(property)];
      const { key, value, computed } = property;
      return [key.type === "Identifier" && !computed ? key.name : literalOf(key), literalOf(value)];
    }),
  );
}
