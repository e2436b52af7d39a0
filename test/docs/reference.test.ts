/** Checks that the generated reference pages are not stale. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GENERATED_PAGES } from '../../infra/docs/pages.ts';
import { packageFile } from '../../lib/base/package.ts';

test.each(Object.entries(GENERATED_PAGES))('%s matches the code', async (path, render) => {
  expect(readFileSync(packageFile(path), 'utf8'), 'Run `npm run docs`').toBe(await render());
});
