import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { clearProgress, progress, showProgressIfSlow, warn } from '../../../lib/platform/cli/output.ts';

const { isTTY } = process.stderr;
let written = '';

beforeEach(() => {
  written = '';
  vi.useFakeTimers();
  process.stderr.isTTY = true;
  vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
    written += text;
    return true;
  });
});

afterEach(() => {
  clearProgress();
  vi.restoreAllMocks();
  vi.useRealTimers();
  process.stderr.isTTY = isTTY;
});

test('a command that stays silent says that it is at work, and for how long', () => {
  showProgressIfSlow();
  vi.advanceTimersByTime(1000);
  expect(written).toBe('');
  vi.advanceTimersByTime(4000);
  expect(written).toContain('Working (3s)');
  expect(written).not.toContain('%');
});

test.each([
  ['shows its own progress', () => progress('Reading', 0.5), '50%  Reading'],
  ['has already spoken', () => warn('Look out.'), 'Look out.'],
])('a command that %s is left alone', (_, act, shown) => {
  showProgressIfSlow();
  act();
  vi.advanceTimersByTime(5000);
  expect(written).toContain(shown);
  expect(written).not.toContain('Working');
});
