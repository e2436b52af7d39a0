/** Settings come from the environment: `timeZone` is ADKEEP_TIME_ZONE. An empty variable is an unset one. */
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'UTC' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const text = z.string().optional();
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional();
const amount = z.coerce.number({ error: 'must be a number' }).min(0, 'must not be negative');

const schema = z.object({
  data: z.string().default('.adkeep'),
  clickhouseUrl: httpUrl,
  timeZone: z.string().refine(isTimeZone, 'must be a time zone, such as Europe/Berlin').default('UTC'),
  /** Every thread reads this one for itself, in lib/runtime.ts. */
  runtime: z.enum(['wasm', 'tensorflow']).default('wasm'),

  host: z.string().default('127.0.0.1'),
  port: amount.int().max(65_535).default(8484),
  token: text,
  readToken: text,
  sendToken: text,
  logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).default('info'),

  webhookUrl: httpUrl,
  webhookSecret: text,
  slackUrl: httpUrl,
  slackDailyCap: amount.int().default(20),

  auctionRetrainMinutes: amount.positive().default(15),
  feedbackWindowMinutes: amount.default(60),
  auctionBuffer: amount.int().positive().default(1_000_000),
  auctionExploration: amount.max(1).default(0.05),

  couponBudget: amount.max(1e12).optional(),
  couponCap: amount.positive().optional(),
  couponCooldownDays: amount.int().max(3650).default(30),
  quietSeconds: amount.default(5),
  retrain: z.stringbool().default(true),

  kafkaBrokers: z
    .string()
    .regex(/^[^\s,/]+:\d+(,\s*[^\s,/]+:\d+)*$/, 'must be host:port,host:port')
    .optional(),
  kafkaTls: z.stringbool().optional(),
  kafkaCaFile: text,
  kafkaCertFile: text,
  kafkaKeyFile: text,
  kafkaSasl: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['plain', 'scram-sha-256', 'scram-sha-512']))
    .default('plain'),
  kafkaUsername: text,
  kafkaPassword: text,
  registryUrl: httpUrl,
  redisUrl: z.url({ protocol: /^rediss?$/, error: 'must be a redis or rediss URL' }).optional(),
  /** Starts the name of every topic, consumer group and queue, so that deployments can share servers. */
  prefix: z
    .string()
    .regex(/^[\w.-]+$/, 'may hold only letters, digits and ._-')
    .default('adkeep'),
  /** How long a replica that has gone silent keeps its partitions and its jobs. */
  takeoverMs: amount.int().min(1000).default(30_000),
});

export type Settings = z.infer<typeof schema>;

const variableOf = (key: PropertyKey): string => `ADKEEP_${String(key).replace(/[A-Z]/g, '_$&').toUpperCase()}`;

const INPUTS = ['REPORTS', 'ACTIONS', 'CLOSES', 'REDEMPTIONS', 'AUCTIONS', 'FEEDBACK'];
const VARIABLES = [
  ...Object.keys(schema.shape).map(variableOf),
  // lib/stream/settings.ts reads these.
  ...INPUTS.map((name) => `ADKEEP_${name}_MAP`),
  ...[...INPUTS, 'ALERTS', 'SCORES', 'COUPONS', 'DEAD_LETTERS'].map((name) => `ADKEEP_${name}_TOPIC`),
];

/** The name, whole and without each letter in turn. Names that share one are a slip of the finger apart. */
function slipsOf(name: string): string[] {
  const letters = name.toUpperCase().replaceAll('_', '');
  return [letters, ...Array.from(letters, (_, at) => letters.slice(0, at) + letters.slice(at + 1))];
}

/** A name that is far from all of ours may be the user's own, or one of those that Kubernetes sets for a service. */
function misspellings(env: NodeJS.ProcessEnv): string[] {
  const strangers = Object.keys(env).filter((name) => /^adk/i.test(name) && env[name] && !VARIABLES.includes(name));
  return strangers.flatMap((name) => {
    const slips = new Set(slipsOf(name));
    const meant = VARIABLES.find((ours) => slipsOf(ours).some((slip) => slips.has(slip)));
    return meant ? `${name} is not a setting. Did you mean ${meant}?` : [];
  });
}

/** A message names each wrong variable, and never its value, which may be a secret. */
export function readSettings(env = process.env): Settings {
  const values = Object.keys(schema.shape).map((key) => [key, env[variableOf(key)]?.trim() || undefined]);
  const { data: settings, error } = schema.safeParse(Object.fromEntries(values));
  const faults = [
    ...misspellings(env),
    ...(error?.issues ?? []).map(({ path, message }) => `${variableOf(path[0])}: ${message}`),
  ];
  if (!settings || faults.length > 0) throw new UserError('usage', faults.join('\n'));
  const tokens = [settings.token, settings.readToken, settings.sendToken].filter(Boolean);
  if (new Set(tokens).size < tokens.length) {
    throw new UserError('usage', 'ADKEEP_TOKEN, ADKEEP_READ_TOKEN and ADKEEP_SEND_TOKEN must differ.');
  }
  if (!settings.kafkaUsername !== !settings.kafkaPassword) {
    throw new UserError('usage', 'ADKEEP_KAFKA_USERNAME and ADKEEP_KAFKA_PASSWORD go together.');
  }
  return settings;
}

/** For a setting that only some commands need. */
export function required(settings: Settings, key: 'clickhouseUrl' | 'kafkaBrokers' | 'redisUrl' | 'token'): string {
  if (!settings[key]) throw new UserError('usage', `${variableOf(key)}: is not set`);
  return settings[key];
}
