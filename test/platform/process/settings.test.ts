import { expect, test } from 'vitest';
import { readSettings, settingsSchema } from '../../../lib/platform/process/settings.ts';

test('every setting has a description for the reference', () => {
  const undescribed = Object.entries(settingsSchema.shape).filter(([, schema]) => !schema.description);
  expect(undescribed.map(([key]) => key)).toEqual([]);
});

test.each(['ADKEEP_TIMEZONE', 'ADKEEP_TIME_ZOEN', 'ADKEP_TIME_ZONE', 'adkeep_time_zone'])('%s is a typo', (name) => {
  expect(() => readSettings({ [name]: 'UTC' })).toThrow('Did you mean ADKEEP_TIME_ZONE?');
});

test('the variables that Kubernetes sets for a Service are ignored', () => {
  const link = 'tcp://10.0.0.1:80';
  const env = { ADKEEP_SERVICE_HOST: '10.0.0.1', ADKEEP_PORT: link, ADKEEP2_PORT: link, ADKEEP_PORT_80_TCP: link };
  expect(readSettings(env)).toMatchObject({ host: '127.0.0.1', port: 8484 });
});

test("ClickHouse's password needs no escaping when it is given by itself", () => {
  const password = 'p@ss/w#rd?%41:';
  const env = { ADKEEP_CLICKHOUSE_URL: 'http://adkeep@clickhouse:8123/ads', ADKEEP_CLICKHOUSE_PASSWORD: password };
  const url = new URL(readSettings(env).clickhouseUrl);
  expect([url.host, url.pathname, decodeURIComponent(url.password)]).toEqual(['clickhouse:8123', '/ads', password]);
});

test('a wrong setting is named, and its value is not repeated', () => {
  const env = { ADKEEP_TIME_ZONE: 'Mars/Olympus', ADKEEP_SLACK_URL: 'hooks/secret', ADKEEP_PORT: '' };
  expect(() => readSettings(env)).toThrow(/^ADKEEP_TIME_ZONE: .*\nADKEEP_SLACK_URL: must be an http or https URL$/);
  expect(readSettings({ ADKEEP_PORT: '' })).toMatchObject({ port: 8484, timeZone: 'UTC' });
});
