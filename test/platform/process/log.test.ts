import { expect, test } from 'vitest';
import { createLog } from '../../../lib/platform/process/log.ts';

test("a secret that a library's error quotes does not reach the log", () => {
  const lines = [];
  const environment = { ADKEEP_TOKEN: 'a "long" token', ADKEEP_SLACK_URL: 'https://slack.test/T1/B2/xyz' };
  const log = createLog('test', 'info', environment, { write: (line) => lines.push(JSON.parse(line)) });
  log.error({ err: new Error(`${Object.values(environment).join(' ')} redis://:hunter2@cache:6379`) });
  expect(lines[0].err.message).toBe('[secret] [secret] redis://:[secret]@cache:6379');
});
