/** Reads the settings from the environment: `timeZone` comes from ADKEEP_TIME_ZONE. An empty variable counts as unset. */
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';
import { findMisspelling } from '../../base/misspellings.ts';

function isTimeZone(timeZone: string): boolean {
  try {
    // UTC is tested first because loading Intl's zone data slows the start of every command.
    return timeZone === 'UTC' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const text = z.string().optional();
const token = z.string().min(16, 'must have at least 16 characters. Make one with `openssl rand -hex 24`.').optional();
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional();
const addresses = z
  .string()
  .regex(/^[^\s,/]+:\d+(,\s*[^\s,/]+:\d+)*$/, 'must be host:port,host:port')
  .optional();
const namedValues = z
  .string()
  .regex(/^[\w-]+=[^\s,]+(,\s*[\w-]+=[^\s,]+)*$/, 'must be name=value,name=value')
  .transform(
    (list): Record<string, string> => Object.fromEntries(list.split(/,\s*/).map((pair) => pair.split(/=(.*)/))),
  )
  .optional();
const amount = z.coerce.number({ error: 'must be a number' }).min(0, 'must not be negative');

/** The reference of settings in the docs is generated from these descriptions and defaults. */
export const settingsSchema = z.object({
  data: z.string().default('.adkeep').describe("The embedded store's folder. `--data` overrides it."),
  clickhouseUrl: httpUrl.describe(
    'A ClickHouse server to use in place of the embedded store, as `https://user:password@host:port/database`.',
  ),
  clickhousePassword: text.describe("The ClickHouse user's password, in place of the URL's. It needs no escaping."),
  clickhouseCluster: z
    .string()
    .regex(/^[\w.-]+$/, "must be the name of a cluster in ClickHouse's system.clusters")
    .optional()
    .describe('The cluster whose shards share the large tables. `ADKEEP_CLICKHOUSE_URL` then names its first shard.'),
  clickhouseShards: z
    .string()
    .refine((list) => list.split(',').every((url) => httpUrl.safeParse(url).success), 'must be http or https URLs')
    .optional()
    .describe('The other shards, in order, as `https://host:port,https://host:port`. They have the same login.'),
  retentionDays: amount
    .int()
    .min(120, 'must be at least 120, because a score reads up to that many days')
    .optional()
    .describe(
      'If set, reports, actions, auction logs, scores, contacts, alerts and models that are older than this are deleted.',
    ),
  currency: z
    .string()
    .toUpperCase()
    .regex(/^[A-Z]{3}$/, 'must be a currency code, such as EUR')
    .optional()
    .describe('The reporting currency, into which all money is converted. Unless set, it is the first one seen.'),
  timeZone: z
    .string()
    .refine(isTimeZone, 'must be a time zone, such as Europe/Berlin')
    .default('UTC')
    .describe("The account's time zone, in which days begin and end. The store remembers the last one that was set."),
  // This one is only validated here. Every thread reads it for itself, in lib/nn/select-runtime.ts.
  runtime: z
    .enum(['wasm', 'tensorflow'])
    .default('wasm')
    .describe('What runs the neural networks. `tensorflow` needs the package `@tensorflow/tfjs-node`.'),

  host: z.string().default('127.0.0.1').describe('The address to listen on. `--host` overrides it.'),
  port: amount.int().max(65_535).default(8484).describe('The port to listen on. `--port` overrides it.'),
  token: token.describe('The main token, which may do everything. Without it, `serve` makes one and keeps it.'),
  readToken: token.describe('A token that may only read, for Prometheus and dashboards.'),
  sendToken: token.describe('A token that may only post records, close days and run auctions.'),
  oidcIssuer: z
    .string()
    .regex(/^(https:\/\/[^\s/]+|http:\/\/(localhost|127\.0\.0\.1)(:\d+)?)(\/\S*)?$/, 'must be an https URL')
    .optional()
    .describe(
      'The OpenID Connect provider at which people sign in to the console, such as `https://login.example.com`.',
    ),
  oidcClientId: text.describe("adkeep's client id at that provider."),
  oidcClientSecret: text.describe("That client's secret, unless it is a public client."),
  oidcScopes: z
    .string()
    .default('openid email profile')
    .describe('The scopes to ask for. Some providers need `groups` too.'),
  oidcGroupsClaim: z.string().default('groups').describe("The claim that lists a person's groups."),
  oidcAdminGroups: text.describe('The groups whose members are admins, separated by commas.'),
  oidcManagerGroups: text.describe('The groups whose members are managers.'),
  oidcViewerGroups: text.describe('The groups whose members are viewers. `*` is everyone whom the provider signs in.'),
  logLevel: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')
    .describe('The least severe level that is logged.'),

  alertLevel: z
    .enum(['advertiser', 'unit', 'both'])
    .default('advertiser')
    .describe('What churn alerts are about: an `advertiser` on the call list, each `unit` at risk, or `both`.'),
  alertMaxAgeDays: amount
    .int()
    .default(14)
    .describe('An alert whose cause is more than this many days ago is listed, but not sent. Raise it for a replay.'),
  webhookUrl: httpUrl.describe('Where alerts and coupons are posted.'),
  webhookSecret: text.describe("The key that signs the webhook's requests."),
  slackUrl: httpUrl.describe('A Slack incoming webhook that receives alerts.'),
  slackDailyCap: amount.int().default(20).describe('The most churn messages that are sent to Slack in a day.'),
  smtpUrl: z
    .url({ protocol: /^smtps?$/, error: 'must be an smtp or smtps URL' })
    .optional()
    .describe('The mail server that sends the morning digest, as `smtps://user:password@host:port`.'),
  digestFrom: text.describe("The digest's sender, such as `adkeep <adkeep@example.com>`."),
  digestHour: amount.int().max(23).default(7).describe("The hour, in the account's time zone, from which it is sent."),
  publicUrl: httpUrl.describe('The address at which people reach the console.'),

  auctionRetrainMinutes: amount
    .positive()
    .default(15)
    .describe('How often the auction is retrained, if it has new logs.'),
  feedbackWindowMinutes: amount
    .default(60)
    .describe('How long an auction waits for feedback before training takes silence as no click.'),
  auctionBuffer: amount
    .int()
    .positive()
    .optional()
    .describe('If set, only this many live auctions are kept, and older ones are deleted. Imported logs always stay.'),
  auctionExploration: amount
    .max(1)
    .default(0.05)
    .describe("The share of the champion's auctions whose scores get exploration noise. Prices stay exact."),

  fallHorizonDays: amount
    .int()
    .min(7)
    .max(90)
    .default(28)
    .describe('The call list compares this many days ahead with as many days behind.'),
  fallShare: amount
    .min(0.05)
    .max(0.95)
    .optional()
    .describe('An advertiser falls if it loses more than this share of its spend. Unless set, it is a third.'),
  callHoldout: amount
    .max(0.5)
    .default(0)
    .describe('This share of the advertisers worth a call is kept off the list at random, to measure what calls save.'),

  couponBudget: amount
    .max(1e12)
    .optional()
    .describe(
      'The most to give away for one day, over all sources. Setting it starts coupons. What an admin stores overrules it.',
    ),
  couponCap: amount
    .positive()
    .optional()
    .describe('The most for one coupon. Unless set, it is a fifth of the budget. What an admin stores overrules it.'),
  couponCooldownDays: amount
    .int()
    .max(3650)
    .default(30)
    .describe('For this many days after being chosen for a coupon, an advertiser is not chosen again.'),
  couponMaxAgeDays: amount
    .int()
    .default(3)
    .describe('No coupon is issued for a day that is more than this many days ago. Raise it for a replay or a demo.'),
  quietSeconds: amount
    .default(5)
    .describe('How long old reports must stop arriving before the first model is trained and coupons are planned.'),
  retrain: z.stringbool().default(true).describe('With `false`, churn models come only from `adkeep train`.'),

  kafkaBrokers: addresses.describe("The cluster's Kafka brokers, as `host:port`, separated by commas."),
  kafkaTls: z
    .stringbool()
    .optional()
    .describe('Whether to reach Kafka over TLS. Unless set, it is on when SASL is used or a certificate is given.'),
  kafkaCaFile: text.describe("A PEM file of the certificate authorities to trust, in place of Node's."),
  kafkaCertFile: text.describe('A PEM file with a client certificate for Kafka.'),
  kafkaKeyFile: text.describe("A PEM file with the client certificate's key."),
  kafkaSasl: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer', 'aws-msk-iam']))
    .default('plain')
    .describe('The SASL mechanism: `plain`, `scram-sha-256`, `scram-sha-512`, `oauthbearer` or `aws-msk-iam`.'),
  kafkaUsername: text.describe('The SASL user. Setting it, with the password, switches SASL on.'),
  kafkaPassword: text.describe('The SASL password.'),
  kafkaSaslExtensions: namedValues.describe('Extensions to send with `oauthbearer`, as `name=value,name=value`.'),
  oauthTokenUrl: httpUrl.describe("The identity provider's token endpoint, for `oauthbearer` and for the registry."),
  oauthClientId: text.describe("The OAuth client's id."),
  oauthClientSecret: text.describe("The OAuth client's secret."),
  oauthScope: text.describe('The OAuth scope to ask for.'),
  registryUrl: httpUrl.describe('A schema registry, as `https://user:password@host:port`.'),
  registryContext: text.describe("The registry's context in which schemas are read and registered, such as `.prod`."),
  registryToken: text.describe('A fixed bearer token for the registry.'),
  registryOauth: z.stringbool().default(false).describe("With `true`, the registry is sent the OAuth client's token."),
  registryHeaders: namedValues.describe('More headers for the registry, as `name=value,name=value`.'),
  redisUrl: z
    .url({ protocol: /^rediss?$/, error: 'must be a redis or rediss URL' })
    .optional()
    .describe("The cluster's Redis, as `redis://user:password@host:port`, or `rediss://` for TLS."),
  redisSentinels: addresses.describe(
    "Redis sentinels, as `host:port`, separated by commas. The host in the Redis URL is then the primary's name.",
  ),
  redisSentinelPassword: text.describe("The sentinels' own password, if they ask for one."),
  prefix: z
    .string()
    .regex(/^[\w.-]+$/, 'may hold only letters, digits and ._-')
    .default('adkeep')
    .describe('Starts the name of every topic, consumer group and queue, so that deployments can share servers.'),
  takeoverMs: amount
    .int()
    .min(1000)
    .default(30_000)
    .describe('How long a silent replica keeps its partitions and jobs. Brokers usually refuse less than 6000.'),
});

export type Settings = z.infer<typeof settingsSchema> & {
  /** Whether the time zone was given, and is not merely the default. */
  isTimeZoneSet?: boolean;
};

/** The environment variable that holds a setting. */
export const variableName = (key: PropertyKey): string =>
  `ADKEEP_${String(key).replace(/[A-Z]/g, '_$&').toUpperCase()}`;

const INPUT_TOPICS = ['REPORTS', 'ACTIONS', 'CLOSES', 'RATES', 'REDEMPTIONS', 'AUCTIONS', 'FEEDBACK'];
const OUTPUT_TOPICS = ['ALERTS', 'SCORES', 'COUPONS', 'DEAD_LETTERS'];

/** The variables that rename a Kafka topic or map its fields. lib/platform/kafka/settings.ts reads them. */
export const TOPIC_VARIABLES = [
  ...INPUT_TOPICS.map((name) => `ADKEEP_${name}_MAP`),
  ...[...INPUT_TOPICS, ...OUTPUT_TOPICS].map((name) => `ADKEEP_${name}_TOPIC`),
];

const VARIABLES = [...Object.keys(settingsSchema.shape).map(variableName), ...TOPIC_VARIABLES];

/** A name that is far from all of ours is allowed: it may be the user's own, or one that Kubernetes sets for a service. */
function describeMisspellings(env: NodeJS.ProcessEnv): string[] {
  const unknown = Object.keys(env).filter((name) => /^adk/i.test(name) && env[name] && !VARIABLES.includes(name));
  return unknown.flatMap((name) => {
    const meant = findMisspelling(name, VARIABLES);
    return meant ? `${name} is not a setting. Did you mean ${meant}?` : [];
  });
}

/** For a Service named adkeep, Kubernetes sets ADKEEP_PORT=tcp://10.0.0.1:8484 in every pod, as Docker's links do. */
const isServiceLink = ([name, value = '']: [string, string | undefined]): boolean =>
  name.endsWith('_PORT') && /^(tcp|udp|sctp):\/\//.test(value);

function addPassword(address: string | undefined, password: string | undefined): string | undefined {
  return address && password
    ? Object.assign(new URL(address), { password: encodeURIComponent(password) }).href
    : address;
}

/** An error names each wrong variable, but never its value, which may be a secret. */
export function readSettings(variables = process.env): Settings {
  const env = Object.fromEntries(Object.entries(variables).filter((variable) => !isServiceLink(variable)));
  const values = Object.keys(settingsSchema.shape).map((key) => [key, env[variableName(key)]?.trim() || undefined]);
  const { data: settings, error } = settingsSchema.safeParse(Object.fromEntries(values));
  const problems = [
    ...describeMisspellings(env),
    ...(error?.issues ?? []).map(({ path, message }) => `${variableName(path[0])}: ${message}`),
  ];
  if (!settings || problems.length > 0) throw new UserError('usage', problems.join('\n'));
  const tokens = [settings.token, settings.readToken, settings.sendToken].filter(Boolean);
  if (new Set(tokens).size < tokens.length) {
    throw new UserError('usage', 'ADKEEP_TOKEN, ADKEEP_READ_TOKEN and ADKEEP_SEND_TOKEN must differ.');
  }
  if (!settings.oidcIssuer !== !settings.oidcClientId) {
    throw new UserError('usage', 'ADKEEP_OIDC_ISSUER and ADKEEP_OIDC_CLIENT_ID go together.');
  }
  if (settings.oidcIssuer && !(settings.oidcAdminGroups || settings.oidcManagerGroups || settings.oidcViewerGroups)) {
    throw new UserError('usage', 'Nobody could sign in. Set ADKEEP_OIDC_ADMIN_GROUPS, or the groups of another role.');
  }
  if (!settings.clickhouseCluster !== !settings.clickhouseShards) {
    throw new UserError('usage', 'ADKEEP_CLICKHOUSE_CLUSTER and ADKEEP_CLICKHOUSE_SHARDS go together.');
  }
  if (settings.smtpUrl && !settings.digestFrom) {
    throw new UserError('usage', 'ADKEEP_SMTP_URL needs ADKEEP_DIGEST_FROM, the address that the digest comes from.');
  }
  if (!settings.kafkaUsername !== !settings.kafkaPassword) {
    throw new UserError('usage', 'ADKEEP_KAFKA_USERNAME and ADKEEP_KAFKA_PASSWORD go together.');
  }
  const clickhouseUrl = addPassword(settings.clickhouseUrl, settings.clickhousePassword);
  return { ...settings, clickhouseUrl, isTimeZoneSet: Boolean(env[variableName('timeZone')]?.trim()) };
}

type ClusterSetting =
  'clickhouseUrl' | 'kafkaBrokers' | 'redisUrl' | 'token' | `oauth${'TokenUrl' | 'ClientId' | 'ClientSecret'}`;

/** Returns a setting that only some commands need, or throws if it is not set. */
export function requireSetting(settings: Settings, key: ClusterSetting): string {
  if (!settings[key]) throw new UserError('usage', `${variableName(key)}: is not set`);
  return settings[key];
}
