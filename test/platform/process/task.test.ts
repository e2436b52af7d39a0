import { expect, test, vi } from 'vitest';
import { UserError } from '../../../lib/base/errors.ts';
import { createTaskHandler } from '../../../lib/platform/process/task.ts';

const handle = createTaskHandler([
  {
    double(input, progress) {
      progress('Doubling', 0.5);
      return 2 * input;
    },
  },
  { fail: (error) => Promise.reject(error) },
]);

test('a task returns its result and posts its progress', async () => {
  const port = { postMessage: vi.fn() };
  expect(await handle({ name: 'double', input: 4, port })).toEqual({ result: 8 });
  expect(port.postMessage).toHaveBeenCalledWith(['Doubling', 0.5]);
});

test('a UserError travels as data, and any other error is thrown', async () => {
  const userError = { code: 'invalid', message: 'No good.' };
  expect(await handle({ name: 'fail', input: new UserError('invalid', 'No good.') })).toEqual({ userError });
  await expect(handle({ name: 'fail', input: new Error('A bug.') })).rejects.toThrow('A bug.');
});

test('two features may not have a task of the same name', () => {
  expect(() => createTaskHandler([{ train() {} }, { train() {} }])).toThrow('named train');
});
