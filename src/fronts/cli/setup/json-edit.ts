// Edits of JSON with comments that leave every other byte as it is, so that a removal undoes an addition exactly.
// The library's own `modify` reformats the lines around an edit.
import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { Refusal } from "../../../base/refusal.ts";
import { parseJson } from "../../../config/json.ts";

export const BLANK_JSON = "{\n}\n";

export function nodeAt(text: string, path: (string | number)[]): Node | undefined {
  const unmarked = text.replace(/^\ufeff/, " ");
  const { problem } = parseJson(unmarked);
  if (problem) throw new Refusal("bad_settings", problem);
  const tree = parseTree(unmarked, [], { allowTrailingComma: true });
  return tree && findNodeAtLocation(tree, path);
}

export function replaceValue(text: string, node: Node, value: string): string {
  return node.value === value ? text : splice(text, node.offset, node.offset + node.length, JSON.stringify(value));
}

/** Adds to the top-level `holder`, which is made if need be: an object if the member has a `key`, else a list. */
export function addMember(text: string, holder: string, key: string | undefined, value: unknown): string {
  const top = nodeAt(text, []);
  if (!top) return addMember(`${text}${text.trim() && "\n"}${BLANK_JSON}`, holder, key, value);
  const member = `${key ? `"${key}": ` : ""}${JSON.stringify(value)}`;
  const held = findNodeAtLocation(top, [holder]);
  if (!held) return prepend(text, top, `"${holder}": ${key ? `{${member}}` : `[${member}]`}`);
  if (held.type === (key ? "object" : "array")) return prepend(text, held, member);
  throw new Refusal("bad_settings", `"${holder}" must be ${key ? "an object in { }" : "a list in [ ]"}`);
}

/** At the front, a new member needs no comma after one of the user's. */
function prepend(text: string, { offset, children: [first] = [] }: Node, member: string): string {
  const comma = first ? "," : "";
  const [, restOfLine, lineEnd] = /^([ \t]*(?:\/\/.*)?)(\r?\n)/.exec(text.slice(offset + 1)) ?? [];
  if (restOfLine === undefined) return splice(text, offset + 1, offset + 1, member + comma + (first ? " " : ""));
  const indent = first ? indentAt(text, first.offset) : `${indentAt(text, offset)}  `;
  const at = offset + 1 + restOfLine.length;
  return splice(text, at, at, lineEnd + indent + member + comma);
}

/** Removes an item or a property, and its holder too if nothing else is in that, not even a comment. */
export function removeMember(text: string, member: Node): string {
  const { offset, length, parent = member } = member;
  const end = offset + length;
  const around = text.slice(parent.offset + 1, offset) + text.slice(end, parent.offset + parent.length - 1);
  if (parent.parent && /^[\s,]*$/.test(around)) return removeMember(text, parent.parent);
  const after = commaAfter(text, member);
  const tail = after === undefined ? text.slice(end) : text.slice(end, after) + text.slice(after + 1).replace(/^ /, "");
  // Its line goes with it only if nothing else is on it, which a comment on the line above would swallow.
  const head = /^[ \t]*\r?\n/.test(tail) ? text.slice(0, offset).replace(/\r?\n[ \t]*$/, "") : text.slice(0, offset);
  const previous = parent.children?.[parent.children.indexOf(member) - 1];
  const before = after === undefined && previous ? commaAfter(text, previous) : undefined;
  return (before === undefined ? head : splice(head, before, before + 1, "")) + tail;
}

function commaAfter(text: string, { offset, length }: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset + length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
}

function splice(text: string, from: number, to: number, inserted: string): string {
  return text.slice(0, from) + inserted + text.slice(to);
}
