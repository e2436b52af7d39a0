#!/usr/bin/env node
/** From Node 22 on, compiled code is kept between runs. That must be asked for before the rest is loaded. */
import module from 'node:module';

(module as { enableCompileCache?(): void }).enableCompileCache?.();
// The build makes it from main.ts.
module.createRequire(import.meta.url)('./cli.cjs');
