#!/usr/bin/env -S MALLOC_ARENA_MAX=2 node
/**
 * The executable. It loads the bundle of main.ts from cached bytecode, since parsing it is a seventh of a short command.
 * The first line keeps glibc from holding on to what worker threads have freed, in up to eight arenas for each core.
 */
import { readFileSync } from 'node:fs';
import module from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

const filename = fileURLToPath(new URL('cli.cjs', import.meta.url));
const requireFromBundle = module.createRequire(filename);

if ('enableCompileCache' in module) {
  (module.enableCompileCache as () => void)();
  requireFromBundle(filename);
} else {
  // Node 20 keeps no cache, so the build makes one. V8 ignores it if another version made it.
  const cachedData = readFileSync(`${filename}.cache`);
  const script = new Script(module.wrap(readFileSync(filename, 'utf8')), { filename, cachedData });
  script.runInThisContext()({}, requireFromBundle, {}, filename);
}
