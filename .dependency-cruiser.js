/** The rules for imports between folders, which `npm run lint` checks. Imports of types count too. */

/** A folder may import only from the layers before its own. Folders that share a layer do not import each other. */
const LAYERS = [
  ['lib/base'],
  ['lib/nn', 'lib/records'],
  ['lib/platform'],
  ['lib/alerts', 'lib/registry'],
  ['lib/ingest'],
  ['lib/churn', 'lib/people'],
  ['lib/calls'],
  ['lib/coupons', 'lib/auction'],
  ['lib/forgetting'],
  ['lib/simulator', 'lib/library'],
  ['services'],
];

/** The files of a feature that may do I/O. A name may have a prefix, as in `daily-jobs.ts`. */
const IO_FILES = '[/-](store|routes|commands|jobs)\\.ts$';
/** These encode and decode bytes and do no I/O, so worker tasks may use them. */
const PURE_CODECS = '^lib/platform/clickhouse/(row-binary|native-encoder|native-format)\\.ts$';

const layerRules = LAYERS.flatMap((layer, index) =>
  layer.map((folder) => ({
    name: 'layer-order',
    from: { path: `^${folder}/` },
    to: { path: `^(${LAYERS.slice(index).flat().join('|')})/`, pathNot: `^${folder}/` },
  })),
);

const rules = [
  ...layerRules,
  { name: 'every-folder-has-a-layer', from: {}, to: { path: '^lib/', pathNot: `^(${LAYERS.flat().join('|')})/` } },
  {
    name: 'only-io-files-import-platform',
    from: { path: '^lib/', pathNot: ['^lib/platform/', IO_FILES] },
    to: { path: '^lib/platform/', pathNot: PURE_CODECS },
  },
  {
    name: 'only-platform-imports-drivers',
    from: { path: '^lib/', pathNot: '^lib/platform/' },
    to: { path: 'node_modules/(chdb|@clickhouse|kafkajs|bullmq|ioredis)/' },
  },
  { name: 'product-imports-no-tooling', from: {}, to: { path: '^(test|bench|infra)/' } },
  { name: 'no-cycles', from: {}, to: { circular: true } },
  // An import that does not resolve would escape all the other rules.
  { name: 'no-unresolved', from: {}, to: { couldNotResolve: true, path: '^\\.' } },
];

export default {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    // TypeScript 7 has no JavaScript API. SWC reads the source before types are erased, so it sees their imports.
    parser: 'swc',
    doNotFollow: { path: 'node_modules' },
    // SWC is not told how to parse AssemblyScript or JSX. Biome finds the cycles among those files.
    exclude: { path: '/kernels/|\\.tsx$' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
