import { readSettings, required, type Settings } from '../process/settings.ts';

export interface StreamSettings extends Settings {
  kafkaBrokers: string;
  /** The user's own topic for "reports", "alerts" and so on, or else ours. */
  topicOf(name: string): string;
  /** FIELD=PATH pairs that say where our fields are in that topic's records. */
  mappingOf(name: string): string[];
}

export function streamSettings(env = process.env): StreamSettings {
  const settings = readSettings(env);
  const named = (name: string, part: string): string | undefined =>
    env[`ADKEEP_${name.toUpperCase().replace('-', '_')}_${part}`]?.trim() || undefined;
  return {
    ...settings,
    kafkaBrokers: required(settings, 'kafkaBrokers'),
    topicOf: (name) => named(name, 'TOPIC') ?? `${settings.prefix}.${name}`,
    mappingOf: (name) => named(name, 'MAP')?.split(',') ?? [],
  };
}
