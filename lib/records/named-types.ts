import type { AvroType } from '../../schemas/avro.ts';
import * as schemas from '../../schemas/generated.ts';

const named = new Map<string, AvroType>();

function collect(type: AvroType): void {
  if (typeof type === 'string') return;
  if (Array.isArray(type)) type.forEach(collect);
  else if (type.type === 'array') collect(type.items);
  else if (type.type === 'map') collect(type.values);
  else {
    named.set(type.name, type);
    if (type.type === 'record') collect(type.fields.map((field) => field.type));
  }
}
collect(Object.values(schemas));

/** The definition behind a name, in whichever of our schemas it stands. */
export const resolveType = (type: AvroType): AvroType => (typeof type === 'string' && named.get(type)) || type;
