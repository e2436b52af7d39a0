/** Settings come from the environment: `timeZone` is ADKEEP_TIME_ZONE. An empty variable is an unset one. */
import { z } from 'zod';
import { UserError } from './errors.ts';

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'UTC' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const secret = z.string().optional();
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional();
const amount = z.coerce.number({ error: 'must be a number' }).min(0, 'must not be negative');

const schema = z.object({
  data: z.string().default('.adkeep'),
  clickhouseUrl: httpUrl,
  timeZone: z.string().refine(isTimeZone, 'must be a time zone, such as Europe/Berlin').default('UTC'),

  host: z.string().default('127.0.0.1'),
  port: amount.int().max(65_535).default(8484),
  token: secret,
  readToken: secret,
  sendToken: secret,
  logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).default('info'),

  webhookUrl: httpUrl,
  webhookSecret: secret,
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
});

export type Settings = z.infer<typeof schema>;

const variableOf = (key: PropertyKey): string => `ADKEEP_${String(key).replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** Reads any area's settings. A message names each wrong variable, and never its value, which may be a secret. */
export function fromEnvironment<Schema extends z.ZodObject>(area: Schema, env = process.env): z.infer<Schema> {
  const values = Object.keys(area.shape).map((key) => [key, env[variableOf(key)]?.trim() || undefined]);
  const { data, error } = area.safeParse(Object.fromEntries(values));
  if (!error) return data;
  const faults = error.issues.map(({ path, message }) =>
    path.length ? `${variableOf(path[0])}: ${message}` : message,
  );
  throw new UserError('usage', faults.join('\n'));
}

export function readSettings(env = process.env): Settings {
  const settings = fromEnvironment(schema, env);
  const tokens = [settings.token, settings.readToken, settings.sendToken].filter(Boolean);
  if (new Set(tokens).size < tokens.length) {
    throw new UserError('usage', 'ADKEEP_TOKEN, ADKEEP_READ_TOKEN and ADKEEP_SEND_TOKEN must differ.');
  }
  return settings;
}
