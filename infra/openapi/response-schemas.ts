/**
 * Derives each route's response schema from the type that its handler returns, so that a response is described only once.
 * It uses ts-morph's copy of the compiler, because TypeScript 7 has no API.
 */
import { type CallExpression, Node, Project, SyntaxKind, type Type, ts } from 'ts-morph';
import { packageFile } from '../../lib/base/package.ts';
import type { JsonSchema } from '../../lib/records/json-schema.ts';

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];

const isAbsent = (type: Type): boolean => type.isUndefined() || type.isVoid() || type.isNever();
/** A handler that returns the reply has sent something else itself, such as a file. */
const isReply = (type: Type): boolean => type.getSymbol()?.getName() === 'FastifyReply';

function describeUnion(members: Type[], at: Node, parents: Type[]): JsonSchema {
  const literals = members.filter((member) => member.isStringLiteral());
  const others = members
    .filter((member) => !member.isStringLiteral())
    .map((member) => describeType(member, at, parents));
  const enums =
    literals.length > 0 ? [{ type: 'string', enum: literals.map((one) => one.getLiteralValue()).sort() }] : [];
  const flattened = [...enums, ...others].flatMap((schema) => ((schema as JsonSchema).anyOf as JsonSchema[]) ?? schema);
  const distinct = [...new Set(flattened.map((schema) => JSON.stringify(schema)))]
    .sort()
    .map((text) => JSON.parse(text));
  return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
}

function describeObject(type: Type, at: Node, parents: Type[]): JsonSchema {
  const properties: Record<string, JsonSchema> = {};
  const required: string[] = [];
  for (const property of type.getProperties()) {
    const value = property.getTypeAtLocation(at);
    if (isAbsent(value) || value.getCallSignatures().length > 0) continue;
    const comment = ts.displayPartsToString(property.compilerSymbol.getDocumentationComment(undefined));
    properties[property.getName()] = { ...describeType(value, at, parents), ...(comment && { description: comment }) };
    if (!property.isOptional() && !value.getUnionTypes().some(isAbsent)) required.push(property.getName());
  }
  const values = type.getStringIndexType();
  return {
    type: 'object',
    properties,
    required,
    ...(values && { additionalProperties: describeType(values, at, parents) }),
  };
}

/** Describes a value of this type as `JSON.stringify` writes it. A type that contains itself is described one level deep. */
function describeType(type: Type, at: Node, parents: Type[] = []): JsonSchema {
  if (type.isAny() || type.isUnknown() || isAbsent(type) || parents.includes(type)) return {};
  if (type.isNull()) return { type: 'null' };
  if (type.isBoolean() || type.isBooleanLiteral()) return { type: 'boolean' };
  // A figure that cannot be computed is NaN, which JSON writes as null.
  if (type.isNumber() || type.isNumberLiteral()) return { anyOf: [{ type: 'number' }, { type: 'null' }] };
  if (type.isString() || type.isTemplateLiteral()) return { type: 'string' };
  const path = [...parents, type];
  if (type.isStringLiteral()) return describeUnion([type], at, path);
  if (type.isUnion())
    return describeUnion(
      type.getUnionTypes().filter((member) => !isAbsent(member) && !isReply(member)),
      at,
      path,
    );
  const items = type.getNumberIndexType();
  if (items && !type.getStringIndexType()) return { type: 'array', items: describeType(items, at, path) };
  return describeObject(type, at, path);
}

/** A path that is built in a loop has one value for each member of its variable's type. */
function listPaths(path: Node): string[] {
  if (Node.isStringLiteral(path)) return [path.getLiteralValue()];
  if (!Node.isTemplateExpression(path)) return [];
  return path.getTemplateSpans().reduce(
    (prefixes, span) => {
      const type = span.getExpression().getType();
      const values = (type.isUnion() ? type.getUnionTypes() : [type]).flatMap(
        (member) => member.getLiteralValue() ?? [],
      );
      return prefixes.flatMap((prefix) =>
        values.map((value) => `${prefix}${value}${span.getLiteral().getLiteralText()}`),
      );
    },
    [path.getHead().getLiteralText()],
  );
}

function describeRoute(call: CallExpression): [string, JsonSchema][] {
  const method = call.getExpression().asKind(SyntaxKind.PropertyAccessExpression)?.getName() ?? '';
  const [path, , handler] = call.getArguments();
  if (!METHODS.includes(method) || !handler) return [];
  const returned = handler.getType().getCallSignatures()[0]?.getReturnType();
  const type = returned?.getAwaitedType() ?? returned;
  if (!type || isReply(type)) return [];
  const schema = describeType(type, handler);
  return listPaths(path).map((url) => [`${method.toUpperCase()} ${url}`, schema]);
}

/** Renders schemas/responses.json, with one route on each line. */
export function renderResponseSchemas(): string {
  const project = new Project({ tsConfigFilePath: packageFile('tsconfig.json'), skipAddingFilesFromTsConfig: true });
  const files = project.addSourceFilesAtPaths(
    ['{lib,services}/**/*routes.ts', 'lib/platform/process/lifecycle.ts'].map(packageFile),
  );
  const routes = files.flatMap((file) => file.getDescendantsOfKind(SyntaxKind.CallExpression).flatMap(describeRoute));
  const lines = routes.map(([route, schema]) => `  ${JSON.stringify(route)}: ${JSON.stringify(schema)}`).sort();
  return `{\n${lines.join(',\n')}\n}\n`;
}
