import { expect, test } from 'vitest';
import { readSettings, settingsSchema } from '../../../lib/platform/process/settings.ts';

test('every setting has a description for the reference', () => {
  const undescribed = Object.entries(settingsSchema.shape).filter(([, schema]) => !schema.description);
  expect(undescribed.map(([key]) => key)).toEqual([]);
});

test.each(['ADKEEP_TIMEZONE', 'ADKEEP_TIME_ZOEN', 'ADKEP_TIME_ZONE', 'adkeep_time_zone'])('%s is a typo', (name) => {
  expect(() => readSettings({ [name]: 'UTC' })).toThrow('Did you mean ADKEEP_TIME_ZONE?');
});

test('a variable that Kubernetes sets for a service is ignored', () => {
  expect(readSettings({ ADKEEP_SERVICE_HOST: '10.0.0.1' }).host).toBe('127.0.0.1');
});

test('a wrong setting is named, and its value is not repeated', () => {
  const env = { ADKEEP_TIME_ZONE: 'Mars/Olympus', ADKEEP_SLACK_URL: 'hooks/secret', ADKEEP_PORT: '' };
  expect(() => readSettings(env)).toThrow(/^ADKEEP_TIME_ZONE: .*\nADKEEP_SLACK_URL: must be an http or https URL$/);
  expect(readSettings({ ADKEEP_PORT: '' })).toMatchObject({ port: 8484, timeZone: 'UTC' });
});
