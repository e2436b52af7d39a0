/** Builds dist/: the schemas' types, the WebAssembly kernels, the console and the bundles. */
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import module from 'node:module';
import { basename } from 'node:path';
import { Script } from 'node:vm';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { writeSchemaTypes } from './schema-types.ts';

/** The source folder of each WebAssembly module, by its name in dist/. */
const KERNELS = { kernels: 'lib/nn/kernels', auction: 'lib/auction/kernels' };
const KERNEL_FLAGS = '-O3 --noAssert --runtime minimal --enable simd --use abort= --disableWarning 112';

/** The library's signatures name nothing outside these files. */
const PUBLIC_FILES = [
  'lib/library/index.ts',
  'lib/base/errors.ts',
  'lib/calls/list/row.ts',
  'schemas/generated.ts',
  'schemas/avro.ts',
];
const DECLARATION_FLAGS = '--ignoreConfig --noResolve --noCheck --declaration --emitDeclarationOnly --rootDir .';

const listFiles = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`);
const modifiedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isStale = (output: string, folder: string): boolean =>
  listFiles(folder).some((file) => modifiedAt(file) > modifiedAt(output));

function patchDependencies(): void {
  const args = ['--patch-dir', 'infra/patches', '--error-on-fail'];
  if (spawnSync('patch-package', args).status === 0) return;
  // A checkout may have been built when the patch was shorter. Its new hunks are applied, and then all are checked.
  spawnSync('patch-package', [...args, '--partial']);
  rmSync('patch-package-errors.log', { force: true });
  execFileSync('patch-package', args, { stdio: ['ignore', 'ignore', 'inherit'] });
}

function compileKernels(): void {
  for (const [name, folder] of Object.entries(KERNELS)) {
    const output = `dist/${name}.wasm`;
    if (!isStale(output, folder)) continue;
    execFileSync('asc', [`${folder}/index.ts`, '--outFile', output, ...KERNEL_FLAGS.split(' ')], { stdio: 'inherit' });
  }
}

async function buildConsole(): Promise<void> {
  if (!isStale('dist/console/index.html', 'services/console')) return;
  const vite = await import('vite');
  const output = {
    outDir: '../../dist/console',
    emptyOutDir: true,
    // The content security policy forbids data: URLs.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    // React Query marks its files with "use client", which means nothing to a page without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  };
  await vite.build({ root: 'services/console', base: './', logLevel: 'error', build: output });
}

function emitDeclarations(): void {
  const args = [...PUBLIC_FILES, ...DECLARATION_FLAGS.split(' '), '--outDir', 'dist/types'];
  execFileSync('tsc', args, { stdio: 'inherit' });
}

/** The patched kafkajs ships as a file of its own, so that commands that never use Kafka do not have to parse it. */
const bundledKafkajs: Plugin = {
  name: 'bundled-kafkajs',
  setup: (bundler) => bundler.onResolve({ filter: /^kafkajs$/ }, () => ({ path: './kafkajs.cjs', external: true })),
};

/** Dev dependencies are bundled. Libraries that most commands load are among them, since that starts much faster. */
async function bundle(): Promise<(Metafile | undefined)[]> {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const external = Object.keys({ ...dependencies, ...peerDependencies });
  const common: BuildOptions = {
    bundle: true,
    external,
    platform: 'node',
    target: 'node20',
    metafile: true,
    plugins: [bundledKafkajs],
  };
  const workers = [...listFiles('lib'), ...listFiles('services')].filter((file) => file.endsWith('.worker.ts'));
  const bundles = await Promise.all([
    build({ ...common, entryPoints: ['node_modules/kafkajs/index.js'], outfile: 'dist/kafkajs.cjs' }),
    // One CommonJS file starts faster than many chunks, and still evaluates a module only when it is imported.
    // Node 20 also aborts if a thread is stopped while it loads an ES module.
    build({
      ...common,
      entryPoints: [
        { in: 'services/cli/main.ts', out: 'cli' },
        ...workers.map((file) => ({ in: file, out: basename(file, '.ts') })),
      ],
      outdir: 'dist',
      outExtension: { '.js': '.cjs' },
      supported: { 'dynamic-import': false },
      define: { 'import.meta.url': '__filename' },
    }),
    build({
      ...common,
      entryPoints: [
        { in: 'services/cli/bin.ts', out: 'adkeep' },
        { in: 'lib/library/index.ts', out: 'library' },
      ],
      outdir: 'dist',
      format: 'esm',
      // Bundled CommonJS requires Node's own modules.
      banner: { js: "var require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    }),
  ]);
  return bundles.map(({ metafile }) => metafile);
}

/** Collects the licence of every package that went into a bundle. */
function writeLicenses(metafiles: (Metafile | undefined)[]): void {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile?.inputs ?? {}));
  const packages = new Set(inputs.flatMap((input) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const licenses = [...packages].flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => `# ${basename(folder)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`),
  );
  writeFileSync('dist/licenses.md', licenses.join('\n'));
}

/** services/cli/bin.ts reads this. */
function writeCodeCache(): void {
  const script = new Script(module.wrap(readFileSync('dist/cli.cjs', 'utf8')));
  writeFileSync('dist/cli.cjs.cache', script.createCachedData());
}

writeSchemaTypes();
patchDependencies();
compileKernels();
await buildConsole();
emitDeclarations();
writeLicenses(await bundle());
writeCodeCache();
