/** Describes our Avro schemas as JSON Schema, for the OpenAPI 3.1 document. */
import type { AvroType, Field } from '../../schemas/avro.ts';

export type JsonSchema = Record<string, unknown>;

const JSON_NUMBER_TYPES: Record<string, string> = {
  double: 'number',
  float: 'number',
  int: 'integer',
  long: 'integer',
};
const JSON_STRING_FORMATS: Record<string, string> = { day: 'date', time: 'date-time' };

/** `field` holds the limits and the format that apply to the type. */
export function toJsonSchema(type: AvroType, field: Partial<Field> = {}): JsonSchema {
  const { minimum, maximum, maxItems, format = '' } = field;
  if (Array.isArray(type)) return { anyOf: type.map((branch) => toJsonSchema(branch, field)) };
  if (type === 'string') return { type, format: JSON_STRING_FORMATS[format] };
  if (type === 'double' && format === 'signal') return { anyOf: [{ type: 'number' }, { type: 'boolean' }] };
  if (typeof type === 'string')
    return JSON_NUMBER_TYPES[type] ? { type: JSON_NUMBER_TYPES[type], minimum, maximum } : { type };
  switch (type.type) {
    case 'enum':
      return type.default ? { type: 'string' } : { type: 'string', enum: type.symbols };
    case 'array':
      return { type: 'array', items: toJsonSchema(type.items, field), maxItems };
    case 'map':
      return { type: 'object', additionalProperties: toJsonSchema(type.values, field) };
    case 'record':
      return {
        type: 'object',
        title: type.name,
        description: type.doc,
        required: type.fields.filter((member) => !('default' in member)).map((member) => member.name),
        properties: Object.fromEntries(
          type.fields.map((member) => [member.name, { ...toJsonSchema(member.type, member), description: member.doc }]),
        ),
      };
  }
}
