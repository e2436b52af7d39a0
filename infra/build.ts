/** Builds dist/: the schemas' types, the WebAssembly kernels, and the bundles. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { writeSchemaTypes } from './schema-types.ts';

const filesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`);
const changedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isStale = (output: string, folder: string): boolean =>
  filesIn(folder).some((file) => changedAt(file) > changedAt(output));

writeSchemaTypes();

execFileSync('patch-package', ['--patch-dir', 'infra/patches', '--error-on-fail'], { stdio: ['ignore', 'ignore', 2] });

const KERNELS = { kernels: 'lib/nn/kernels', auction: 'lib/auction/kernels', records: 'lib/records/kernels' };
for (const [name, folder] of Object.entries(KERNELS)) {
  if (!isStale(`dist/${name}.wasm`, folder)) continue;
  const options = `--outFile dist/${name}.wasm -O3 --noAssert --runtime minimal --enable simd --use abort= --disableWarning 112`;
  execFileSync('asc', [`${folder}/index.ts`, ...options.split(' ')], { stdio: 'inherit' });
}

if (isStale('dist/console/index.html', 'services/console')) {
  const vite = await import('vite');
  const output = {
    outDir: '../../dist/console',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
  };
  await vite.build({ root: 'services/console', base: './', logLevel: 'warn', build: output });
}

/** The library's signatures name nothing outside these files. */
const PUBLIC = ['lib/library/index.ts', 'lib/base/errors.ts', 'schemas/generated.ts', 'schemas/avro.ts'];
const declarations =
  '--ignoreConfig --noResolve --noCheck --declaration --emitDeclarationOnly --rootDir . --outDir dist/types';
execFileSync('tsc', [...PUBLIC, ...declarations.split(' ')], { stdio: 'inherit' });

/** The patched kafkajs ships as a file of its own, so that commands that never use Kafka do not have to parse it. */
const bundledKafkajs: Plugin = {
  name: 'bundled-kafkajs',
  setup: (bundler) => bundler.onResolve({ filter: /^kafkajs$/ }, () => ({ path: './kafkajs.cjs', external: true })),
};

// What most commands load is a dev dependency, and so bundled: it then takes a few milliseconds, where zod alone took 60.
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
const workers = [...filesIn('lib'), ...filesIn('services')].filter((file) => file.endsWith('.worker.ts'));
const bundles = await Promise.all([
  build({ ...common, entryPoints: ['node_modules/kafkajs/index.js'], outfile: 'dist/kafkajs.cjs' }),
  // One file of CommonJS starts sooner than forty chunks, and still runs or requires a module only when it is imported.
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

const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}));
const folderOf = (input: string): string[] => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.slice(0, 1) ?? [];
const licenses = [...new Set(inputs.flatMap(folderOf))].flatMap((folder) =>
  readdirSync(folder)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => `# ${basename(folder)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`),
);
writeFileSync('dist/licenses.md', licenses.join('\n'));
