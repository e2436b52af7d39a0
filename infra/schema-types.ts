/** Turns the Avro schemas into TypeScript, so that each record is defined once. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { AvroType, RecordSchema } from '../schemas/avro.ts';

const PRIMITIVES: Record<string, string> = {
  double: 'number',
  float: 'number',
  int: 'number',
  long: 'number',
  bytes: 'Buffer',
};

/** Returns the TypeScript for an Avro type, and adds each named type that it contains to `declarations`. */
function toTypeScript(avro: AvroType, declarations: string[]): string {
  const inner = (type: AvroType): string => toTypeScript(type, declarations);
  if (typeof avro === 'string') return PRIMITIVES[avro] ?? avro;
  if (Array.isArray(avro)) return avro.map(inner).join(' | ');
  if (avro.type === 'array') return `Array<${inner(avro.items)}>`;
  if (avro.type === 'map') return `Record<string, ${inner(avro.values)}>`;
  const body =
    avro.type === 'enum'
      ? avro.symbols
          .map((symbol) => `'${symbol}'`)
          .concat(avro.default ? ['(string & {})'] : [])
          .join(' | ')
      : `{ ${avro.fields.map((field) => `${field.name}${'default' in field ? '?' : ''}: ${inner(field.type)}`).join('; ')} }`;
  declarations.push(`export type ${avro.name} = ${body};`);
  return avro.name;
}

export function writeSchemaTypes(): void {
  const named = new Map<string, AvroType>();
  const collectRecord = (_: string, value: AvroType): AvroType => {
    if (value && typeof value === 'object' && 'fields' in value) named.set(value.name, value);
    return value;
  };
  const schemas: RecordSchema[] = readdirSync('schemas')
    .filter((file) => file.endsWith('.avsc'))
    .map((file) => JSON.parse(readFileSync(`schemas/${file}`, 'utf8'), collectRecord));
  // A record that another file defines is written out in full, so that each constant stands alone.
  const inline = (key: string, value: unknown): unknown => (key !== 'name' && named.get(value as string)) || value;

  const lines = ['// Made by the build from the .avsc files.', "import type { RecordSchema } from './avro.ts';"];
  for (const schema of schemas) {
    const name = toTypeScript(schema, lines);
    lines.push(
      `export const ${name[0].toLowerCase()}${name.slice(1)}Schema: RecordSchema = ${JSON.stringify(schema, inline)};`,
    );
  }
  // Two files may define the same enum, which is then declared once.
  writeFileSync('schemas/generated.ts', `${[...new Set(lines)].join('\n')}\n`);
}
