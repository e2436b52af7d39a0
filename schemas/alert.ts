/**
 * The schema of an alert. A churn alert carries the fields of its score, so this schema is derived from the score's.
 */
import type { Field, RecordSchema } from './avro.ts';
import { type Report, reportSchema, type Score, scoreSchema } from './generated.ts';

export const ALERT_KINDS = ['churn', 'feed', 'drift'] as const;

const DISPLAY_FIELDS = ['unit_name', 'advertiser_name', 'owner'] as const;

export type Alert = Partial<Score> &
  Pick<Report, (typeof DISPLAY_FIELDS)[number]> & {
    id: string;
    kind: (typeof ALERT_KINDS)[number];
    time: string;
    message: string;
    source: string;
  };

const makeOptional = (field: Field): Field =>
  'default' in field || field.name === 'source' ? field : { ...field, type: ['null', field.type], default: null };

export const alertSchema: RecordSchema = {
  type: 'record',
  name: 'Alert',
  namespace: 'adkeep',
  doc: 'A unit at risk, a feed that lost its data, or a model that drifts.',
  fields: [
    { name: 'id', type: 'string', doc: 'One for each episode. A repeat has the same id.' },
    { name: 'kind', type: { type: 'enum', name: 'AlertKind', symbols: [...ALERT_KINDS] } },
    {
      name: 'time',
      type: 'string',
      format: 'time',
      doc: 'When its cause happened: the action, or the end of the day.',
    },
    { name: 'message', type: 'string' },
    ...scoreSchema.fields.map(makeOptional),
    ...reportSchema.fields.filter((field) => DISPLAY_FIELDS.some((name) => name === field.name)),
  ],
};
