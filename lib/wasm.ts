import { readFileSync } from 'node:fs';
import { packageFile } from './package.ts';

/** This thread's instance of lib/nn/kernels. It is loaded here so that lib/nn itself reads no files. */
export const wasm = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(packageFile('dist/kernels.wasm'))))
  .exports;
