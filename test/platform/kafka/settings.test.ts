import { expect, test } from 'vitest';
import { readKafkaSettings } from '../../../lib/platform/kafka/settings.ts';

test('a wrong setting is named, and its value is not shown', () => {
  const wrong = () => readKafkaSettings({ ADKEEP_KAFKA_BROKERS: 'kafka', ADKEEP_REDIS_URL: 'http://me:secret@redis' });
  expect(wrong).toThrow(/ADKEEP_KAFKA_BROKERS: must be host:port.*\nADKEEP_REDIS_URL/);
  expect(wrong).not.toThrow(/secret/);
});

test("a misspelt variable is refused, and one that is nothing like ours is the user's own", () => {
  const env = {
    ADKEEP_KAFKA_BROKERS: 'kafka:9092',
    ADKEEP_HOME: '/',
    ADKEEP_SERVICE_HOST: 'x',
    ADKEEP_ALERTS_TOPIC: 'a',
  };
  expect(readKafkaSettings(env).topicName('alerts')).toBe('a');
  for (const [wrong, meant] of [
    ['ADKEEP_TIMEZONE', 'ADKEEP_TIME_ZONE'],
    ['ADKEEP_CLICKHOUSE_ULR', 'ADKEEP_CLICKHOUSE_URL'],
    ['ADKEEP_REPORT_TOPIC', 'ADKEEP_REPORTS_TOPIC'],
    ['ADKEP_TOKEN', 'ADKEEP_TOKEN'],
    ['adkeep_coupon_budget', 'ADKEEP_COUPON_BUDGET'],
  ]) {
    expect(() => readKafkaSettings({ ...env, [wrong]: 'x' })).toThrow(
      `${wrong} is not a setting. Did you mean ${meant}?`,
    );
  }
});
