#!/usr/bin/env node
/** From Node 22 on, compiled code is kept between runs. That must be asked for before the rest is loaded. */
import module from 'node:module';

(module as { enableCompileCache?(): void }).enableCompileCache?.();
await import('./main.ts');
