/** Finds the files that ship in the npm package. */
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const root = dirname(createRequire(import.meta.url).resolve('adkeep/package.json'));

/** The path of a file that ships in the package, whether we run from source or from dist/. */
export const packageFile = (path: string): string => join(root, path);
