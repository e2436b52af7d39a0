import type { AvroType, Field } from '../../schemas/avro.ts';

export type JsonSchema = Record<string, unknown>;

const NUMBERS: Record<string, string> = { double: 'number', float: 'number', int: 'integer', long: 'integer' };
const FORMATS: Record<string, string> = { day: 'date', time: 'date-time' };

/** Describes an Avro type as JSON Schema, for OpenAPI 3.1. */
export function jsonSchemaOf(type: AvroType, field: Partial<Field> = {}): JsonSchema {
  const { minimum, maximum, maxItems, format = '' } = field;
  if (Array.isArray(type)) return { anyOf: type.map((branch) => jsonSchemaOf(branch, field)) };
  if (type === 'string') return { type, format: FORMATS[format] };
  if (typeof type === 'string') return NUMBERS[type] ? { type: NUMBERS[type], minimum, maximum } : { type };
  switch (type.type) {
    case 'enum':
      return { type: 'string', enum: type.symbols };
    case 'array':
      return { type: 'array', items: jsonSchemaOf(type.items, field), maxItems };
    case 'map':
      return { type: 'object', additionalProperties: jsonSchemaOf(type.values, field) };
    case 'record':
      return {
        type: 'object',
        title: type.name,
        description: type.doc,
        required: type.fields.filter((each) => !('default' in each)).map((each) => each.name),
        properties: Object.fromEntries(
          type.fields.map((each) => [each.name, { ...jsonSchemaOf(each.type, each), description: each.doc }]),
        ),
      };
  }
}
