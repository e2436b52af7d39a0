#!/usr/bin/env -S MALLOC_ARENA_MAX=2 node
/**
 * The executable. It turns on the compile cache of Node 22 and later, which must happen before the rest is loaded.
 * The first line keeps glibc from holding on to what worker threads have freed, in up to eight arenas for each core.
 */
import module from 'node:module';

(module as { enableCompileCache?(): void }).enableCompileCache?.();
// The build makes this file from main.ts.
module.createRequire(import.meta.url)('./cli.cjs');
