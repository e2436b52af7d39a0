/** `npm run docs` writes the response schemas that OpenAPI shows. */
import { writeFileSync } from 'node:fs';
import { packageFile } from '../../lib/base/package.ts';
import { renderResponseSchemas } from './response-schemas.ts';

writeFileSync(packageFile('schemas/responses.json'), renderResponseSchemas());
