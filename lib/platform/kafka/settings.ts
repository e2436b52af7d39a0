/** Adds to the general settings what a process needs to use Kafka: each topic's name and field mapping. */
import { readSettings, requireSetting, type Settings } from '../process/settings.ts';

export interface KafkaSettings extends Settings {
  kafkaBrokers: string;
  /** The real topic for a short name such as "reports". It is the user's own if one is set, and otherwise ours. */
  topicName(name: string): string;
  /** FIELD=PATH pairs that say where our fields are in that topic's records. */
  fieldMapping(name: string): string[];
}

export function readKafkaSettings(env = process.env): KafkaSettings {
  const settings = readSettings(env);
  const readTopicVariable = (name: string, suffix: string): string | undefined =>
    env[`ADKEEP_${name.toUpperCase().replace('-', '_')}_${suffix}`]?.trim() || undefined;
  return {
    ...settings,
    kafkaBrokers: requireSetting(settings, 'kafkaBrokers'),
    topicName: (name) => readTopicVariable(name, 'TOPIC') ?? `${settings.prefix}.${name}`,
    fieldMapping: (name) => readTopicVariable(name, 'MAP')?.split(',') ?? [],
  };
}
