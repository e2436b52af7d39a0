#!/usr/bin/env node
/** The executable. It turns on the compile cache of Node 22 and later, which must happen before the rest is loaded. */
import module from 'node:module';

(module as { enableCompileCache?(): void }).enableCompileCache?.();
// The build makes this file from main.ts.
module.createRequire(import.meta.url)('./cli.cjs');
