import { readFileSync } from 'node:fs';
import { packageFile } from './package.ts';

export type Kernels<Name extends string> = Record<Name, (...values: number[]) => number> & {
  memory: WebAssembly.Memory;
};

const modules = new Map<string, WebAssembly.Module>();

/** A new instance of dist/NAME.wasm. It is loaded here so that the pure folders read no files themselves. */
export function startKernels<Name extends string>(name: string, imports?: WebAssembly.ModuleImports): Kernels<Name> {
  const module = modules.get(name) ?? new WebAssembly.Module(readFileSync(packageFile(`dist/${name}.wasm`)));
  modules.set(name, module);
  return new WebAssembly.Instance(module, imports && { index: imports }).exports as Kernels<Name>;
}
