/** Converts the logical types of Avro, Kafka Connect and Debezium to the plain values that JSON would hold. */
import { DAY_MS } from '../base/day.ts';

export type Convert = (value: never) => unknown;

/** A decimal is stored as a big-endian two's-complement integer, to be divided by ten to the power of `scale`. */
export function decodeDecimal(bytes: Buffer, scale: number): string {
  const unscaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0 ? -unscaled : unscaled);
  const isPlain = scale > 0 && scale < digits.length;
  const text = isPlain ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : shiftPoint(digits, scale);
  return unscaled < 0 ? `-${text}` : text;
}

/** The scale comes from the message, so a large one is written as an exponent and never as a run of zeros. */
const MAX_PADDED_SCALE = 100;

function shiftPoint(digits: string, scale: number): string {
  return scale > 0 && scale <= MAX_PADDED_SCALE ? `0.${digits.padStart(scale, '0')}` : `${digits}e${-scale}`;
}

/** Writers use the extreme integers for "never". Such a value stays a number, and is refused only if it is used. */
function createTimeConverter(toMs: (ticks: number) => number, trim: (text: string) => string): Convert {
  return (ticks: number) => {
    const time = new Date(toMs(ticks));
    return Number.isNaN(time.getTime()) ? ticks : trim(time.toISOString());
  };
}

const TICKS_PER_MS: Record<string, number> = { millis: 1, micros: 1e3, nanos: 1e6 };

/** A local timestamp is written without the final Z, so that it is later read in the account's time zone. */
const dropZone = (text: string): string => text.replace(/Z$/, '');

const formatUuid = (bytes: Buffer): string =>
  bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** The Avro logical types that match Kafka Connect's names. Debezium's timestamps are those of columns without a zone. */
const CONNECT_TYPES = new Map([
  ['org.apache.kafka.connect.data.Decimal', 'decimal'],
  ['org.apache.kafka.connect.data.Date', 'date'],
  ['org.apache.kafka.connect.data.Timestamp', 'timestamp-millis'],
  ['io.debezium.time.Date', 'date'],
  ['io.debezium.time.Timestamp', 'local-timestamp-millis'],
  ['io.debezium.time.MicroTimestamp', 'local-timestamp-micros'],
  ['io.debezium.time.NanoTimestamp', 'local-timestamp-nanos'],
]);

/** These end in Z although their columns have no zone. */
const LOCAL_TEXT_TYPES = ['io.debezium.time.IsoDate', 'io.debezium.time.IsoTimestamp'];

/** The attributes of an Avro type. Kafka Connect's converter adds the two that begin with "connect.". */
export interface TypeAttributes {
  type?: string;
  logicalType?: string;
  scale?: number;
  size?: number;
  'connect.name'?: string;
  'connect.parameters'?: { scale?: string };
}

/** As the specification requires, a logical type on the wrong underlying type is ignored. */
export function findLogicalConverter(attributes: TypeAttributes): Convert | undefined {
  const { type = '', size, 'connect.name': connectName = '' } = attributes;
  const logicalType = attributes.logicalType ?? CONNECT_TYPES.get(connectName) ?? '';
  if (type === 'string' && LOCAL_TEXT_TYPES.includes(connectName)) return dropZone;
  if (type === 'record' && connectName === 'io.debezium.data.VariableScaleDecimal') {
    return ({ value, scale }: { value: Buffer; scale: number }) => decodeDecimal(value, scale);
  }
  if (logicalType === 'uuid' && type === 'fixed' && size === 16) return formatUuid;
  if (logicalType === 'decimal' && ['bytes', 'fixed'].includes(type)) {
    const scale = Number(attributes.scale ?? attributes['connect.parameters']?.scale ?? 0);
    return (bytes) => decodeDecimal(bytes, scale);
  }
  if (logicalType === 'date' && type === 'int') {
    return createTimeConverter(
      (day) => day * DAY_MS,
      (text) => text.split('T')[0],
    );
  }
  const [, local, unit] = (type === 'long' && /^(local-)?timestamp-(millis|micros|nanos)$/.exec(logicalType)) || [];
  if (unit) return createTimeConverter((ticks) => ticks / TICKS_PER_MS[unit], local ? dropZone : String);
}
