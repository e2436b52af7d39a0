/** Types for the part of Avro that our schemas use. */

/** A string always names a primitive, because the build writes out named records in full. */
export type AvroType =
  | string
  | AvroType[]
  | RecordSchema
  /** An enum with a `default` is open: it also takes names of the user's own, which Avro reads as that symbol. */
  | { type: 'enum'; name: string; symbols: string[]; default?: string }
  | { type: 'array'; items: AvroType }
  | { type: 'map'; values: AvroType };

export interface RecordSchema {
  type: 'record';
  name: string;
  namespace?: string;
  doc?: string;
  fields: Field[];
}

export interface Field {
  name: string;
  type: AvroType;
  doc?: string;
  /** A field without a default is required. */
  default?: unknown;
  /**
   * The remaining attributes are our own, and other Avro readers ignore them. They say how a value is checked and
   * stored.
   */
  format?: 'day' | 'time' | 'money' | 'currency' | 'signal';
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  /** The release that added the field, if it is not the first. Producers of plain Avro may still write without it. */
  since?: string;
}

/** Adds the field by which a record that leaves adkeep names the currency of its amounts. */
export const withCurrency = (schema: RecordSchema): RecordSchema => ({
  ...schema,
  fields: [
    ...schema.fields,
    { name: 'currency', type: ['null', 'string'], default: null, doc: 'The reporting currency, once one is known.' },
  ],
});
