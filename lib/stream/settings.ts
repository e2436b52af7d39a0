import { z } from 'zod';
import { UserError } from '../errors.ts';

const text = z.string().optional();
const whole = (least: number) => z.coerce.number().int().min(least);

const variables = z
  .object({
    KAFKA_BROKERS: z.string('is not set').regex(/^[^\s,/]+:\d+(,\s*[^\s,/]+:\d+)*$/, 'must be host:port,host:port'),
    /** Starts the name of every topic, consumer group and queue, so that deployments can share servers. */
    PREFIX: z
      .string()
      .regex(/^[\w.-]+$/, 'may hold only letters, digits and ._-')
      .default('adkeep'),
    KAFKA_TLS: z.stringbool().optional(),
    KAFKA_CA_FILE: text,
    KAFKA_CERT_FILE: text,
    KAFKA_KEY_FILE: text,
    KAFKA_SASL: z
      .string()
      .toLowerCase()
      .pipe(z.enum(['plain', 'scram-sha-256', 'scram-sha-512']))
      .default('plain'),
    KAFKA_USERNAME: text,
    KAFKA_PASSWORD: text,
    /** How long a replica that has gone silent keeps its partitions and its jobs. */
    TAKEOVER_MS: whole(1000).default(30_000),
    REGISTRY_URL: z.url({ protocol: /^https?$/ }).optional(),
    REDIS_URL: z.url({ protocol: /^rediss?$/ }).optional(),
  })
  .refine((set) => !set.KAFKA_USERNAME === !set.KAFKA_PASSWORD, {
    path: ['KAFKA_USERNAME'],
    error: 'and ADKEEP_KAFKA_PASSWORD go together',
  });

export interface StreamSettings extends z.infer<typeof variables> {
  /** Users' own topic for "reports", "alerts" and so on, or else ours. */
  topicOf(name: string): string;
  /** FIELD=PATH pairs that say where our fields are in that topic's records. */
  mappingOf(name: string): string[];
}

/** Reads the cluster's ADKEEP_ variables. Errors name the variable and never show its value. */
export function streamSettings(env: NodeJS.ProcessEnv = process.env): StreamSettings {
  const set = Object.fromEntries(
    Object.entries(env).flatMap(([key, value]) => (key.startsWith('ADKEEP_') && value ? [[key.slice(7), value]] : [])),
  );
  const { data, error } = variables.safeParse(set);
  if (error) {
    const problems = error.issues.map(({ path, message }) => `ADKEEP_${path.join()}: ${message}`);
    throw new UserError('usage', problems.join('\n'));
  }
  const named = (name: string, part: string): string | undefined =>
    set[`${name.toUpperCase().replace('-', '_')}_${part}`];
  return {
    ...data,
    topicOf: (name) => named(name, 'TOPIC') ?? `${data.PREFIX}.${name}`,
    mappingOf: (name) => named(name, 'MAP')?.split(',') ?? [],
  };
}
