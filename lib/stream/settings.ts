import { z } from 'zod';
import { fromEnvironment } from '../settings.ts';

const text = z.string().optional();

const schema = z
  .object({
    kafkaBrokers: z.string('is not set').regex(/^[^\s,/]+:\d+(,\s*[^\s,/]+:\d+)*$/, 'must be host:port,host:port'),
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
    registryUrl: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional(),
    redisUrl: z.url({ protocol: /^rediss?$/, error: 'must be a redis or rediss URL' }).optional(),
    /** Starts the name of every topic, consumer group and queue, so that deployments can share servers. */
    prefix: z
      .string()
      .regex(/^[\w.-]+$/, 'may hold only letters, digits and ._-')
      .default('adkeep'),
    /** How long a replica that has gone silent keeps its partitions and its jobs. */
    takeoverMs: z.coerce.number().int().min(1000).default(30_000),
  })
  .refine(
    ({ kafkaUsername, kafkaPassword }) => !kafkaUsername === !kafkaPassword,
    'ADKEEP_KAFKA_USERNAME and ADKEEP_KAFKA_PASSWORD go together',
  );

export interface StreamSettings extends z.infer<typeof schema> {
  /** The user's own topic for "reports", "alerts" and so on, or else ours. */
  topicOf(name: string): string;
  /** FIELD=PATH pairs that say where our fields are in that topic's records. */
  mappingOf(name: string): string[];
}

export function streamSettings(env = process.env): StreamSettings {
  const settings = fromEnvironment(schema, env);
  const named = (name: string, part: string): string | undefined =>
    env[`ADKEEP_${name.toUpperCase().replace('-', '_')}_${part}`]?.trim() || undefined;
  return {
    ...settings,
    topicOf: (name) => named(name, 'TOPIC') ?? `${settings.prefix}.${name}`,
    mappingOf: (name) => named(name, 'MAP')?.split(',') ?? [],
  };
}
