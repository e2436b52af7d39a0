/**
 * The schema of an alert. A churn alert carries the fields of its score, so this schema is derived from the score's.
 */
import type { Field, RecordSchema } from './avro.ts';
import { type Report, reportSchema, type Score, scoreSchema } from './generated.ts';

export const ALERT_KINDS = ['churn', 'feed', 'drift', 'delivery'] as const;

/** An alert is resolved when its advertiser recovers, and withdrawn when the data that raised it is undone. */
export type AlertStatus = 'active' | 'resolved' | 'withdrawn';

const DISPLAY_FIELDS = ['unit_name', 'advertiser_name', 'owner'] as const;

export type Alert = Partial<Score> &
  Pick<Report, (typeof DISPLAY_FIELDS)[number]> & {
    id: string;
    kind: (typeof ALERT_KINDS)[number];
    time: string;
    message: string;
    source: string;
    fall_risk?: number | null;
    loss_at_risk?: number | null;
    usual_daily_spend?: number | null;
  };

const FALL_FIELDS: Field[] = [
  { name: 'fall_risk', type: 'double', doc: 'The chance of a fall, from the call list. Null if an action raised it.' },
  { name: 'loss_at_risk', type: 'double', format: 'money', doc: 'The spend that is expected to be lost.' },
  { name: 'usual_daily_spend', type: 'double', format: 'money', doc: 'The level to which it must return to resolve.' },
];

const makeOptional = (field: Field): Field =>
  'default' in field || field.name === 'source' ? field : { ...field, type: ['null', field.type], default: null };

export const alertSchema: RecordSchema = {
  type: 'record',
  name: 'Alert',
  namespace: 'adkeep',
  doc: 'An advertiser or a unit at risk, a feed that lost its data, a model that drifts, or a delivery that was given up.',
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
    ...FALL_FIELDS.map(makeOptional),
  ],
};
