/** Loads the WebAssembly kernels that the build compiles from AssemblyScript. */
import { readFileSync } from 'node:fs';
import { packageFile } from './package.ts';

export type Kernels<Name extends string> = Record<Name, (...values: number[]) => number> & {
  memory: WebAssembly.Memory;
};

const modules = new Map<string, WebAssembly.Module>();

/** Creates an instance of dist/NAME.wasm, with a memory of its own. The module is compiled only once. */
export function instantiateKernels<Name extends string>(
  name: string,
  imports?: WebAssembly.ModuleImports,
): Kernels<Name> {
  const module = modules.get(name) ?? new WebAssembly.Module(readFileSync(packageFile(`dist/${name}.wasm`)));
  modules.set(name, module);
  return new WebAssembly.Instance(module, imports && { index: imports }).exports as Kernels<Name>;
}
