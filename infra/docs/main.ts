/** `npm run docs` writes the reference pages that are generated from the code. */
import { writeFileSync } from 'node:fs';
import { packageFile } from '../../lib/base/package.ts';
import { GENERATED_PAGES } from './pages.ts';

for (const [path, render] of Object.entries(GENERATED_PAGES)) writeFileSync(packageFile(path), await render());
