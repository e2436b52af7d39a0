/** Reproduces the DSPN paper's Tables 3, 4 and 5 on our data, beside the figures that it reports for Alibaba's. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import { formatDecimal } from '../../lib/base/format.ts';
import { seededRandom, shuffle } from '../../lib/base/random.ts';
import { formatTable, joinParagraphs } from '../../lib/base/text-table.ts';
import type { FeatureBatch } from '../../lib/churn/features/batch.ts';
import { renderSegmentTests } from '../../lib/churn/intent/commands.ts';
import { segmentIntents } from '../../lib/churn/intent/segmentation.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import { fitModel } from '../../lib/churn/training/fit-in-parallel.ts';
import { type Panel, realPanels, simulatedPanel, testWindows } from '../panels.ts';
import {
  FEATURES,
  type Feature,
  keepOnly,
  meanPooling,
  modifiedDspn,
  oneWayGru,
  sumPooling,
  withoutGru,
} from './ablations.ts';
import { type Network, RIVALS } from './rivals.ts';
import { type Metrics, prepareTrials } from './trial.ts';

/** The AUC and the accuracy that the paper reports. */
const REPORTED: Record<string, [number, number]> = {
  'Embedding & MLP': [0.8501, 0.7975],
  'Wide & Deep': [0.8507, 0.7968],
  PNN: [0.8519, 0.7989],
  DeepFM: [0.8538, 0.8005],
  DIN: [0.8562, 0.7951],
  'DSPN without GRU': [0.9001, 0.8414],
  'DSPN, one-way GRU': [0.9415, 0.8917],
  DSPN: [0.9437, 0.8928],
  'without IDs': [0.9428, 0.8924],
  'without actions': [0.941, 0.8903],
  'without reports': [0.9336, 0.886],
  'only IDs': [0.8241, 0.7669],
  'only actions': [0.93, 0.8853],
  'only reports': [0.9368, 0.889],
};

const models = (form: Form, hasActions: boolean): Record<string, Network> => ({
  ...RIVALS,
  'DSPN without GRU': modifiedDspn(form, withoutGru),
  'DSPN, one-way GRU': modifiedDspn(form, oneWayGru),
  DSPN: modifiedDspn(form),
  ...(hasActions && {
    'DSPN, sum pooling': modifiedDspn(form, sumPooling),
    'DSPN, mean pooling': modifiedDspn(form, meanPooling),
  }),
});

function formatRow(name: string, { auc, accuracy, stillSpendingAuc }: Metrics): Record<string, string> {
  console.error(`  ${name}`);
  return {
    Model: name,
    "Paper's AUC": formatDecimal(REPORTED[name]?.[0]),
    "Paper's ACC": formatDecimal(REPORTED[name]?.[1]),
    AUC: formatDecimal(auc),
    ACC: formatDecimal(accuracy),
    'Still-spending AUC': formatDecimal(stillSpendingAuc),
  };
}

/** Table 5 uses the product's own model, with the paper's four clusters. */
async function tableFive(panel: Panel, form: Form): Promise<string> {
  const model = await fitModel([panel.market], { ...panel.settings, form }, panel.cutoff);
  const windows = testWindows(panel);
  const sample = shuffle([...windows], seededRandom(1)).slice(0, 4000);
  const heading = `${panel.name}: Table 5, ${form} form. Intent found: ${model.intent.found ? 'yes' : 'no, so these segments are noise'}`;
  return joinParagraphs(heading, renderSegmentTests(segmentIntents(model, sample, windows, 4).segments));
}

async function* renderTables(panel: Panel): AsyncGenerator<string> {
  const hasActions = panel.files.actions !== null;
  const paper = prepareTrials(panel, 'paper');
  const only = (kept: readonly Feature[]) => (batch: FeatureBatch) => keepOnly(batch, kept);
  const features = FEATURES.filter((feature) => hasActions || feature !== 'actions');
  const ablations: Array<[string, Network, Feature[]]> = [];
  for (const feature of features) {
    // With two features, to leave one out is to keep only the other.
    if (hasActions)
      ablations.push([`without ${feature}`, modifiedDspn('paper'), features.filter((other) => other !== feature)]);
    ablations.push([`only ${feature}`, modifiedDspn('paper'), [feature]]);
  }
  if (hasActions) {
    ablations.push(['only actions, sum pooling', modifiedDspn('paper', sumPooling), ['actions']]);
    ablations.push(['only actions, mean pooling', modifiedDspn('paper', meanPooling), ['actions']]);
  }
  const tableThree = (form: Form, trial: (network: Network) => Metrics): string =>
    formatTable(Object.entries(models(form, hasActions)).map(([name, network]) => formatRow(name, trial(network))));
  yield joinParagraphs(
    `${panel.name}: Table 3, on the paper's inputs`,
    tableThree('paper', (network) => paper(network, only(FEATURES))),
  );
  yield joinParagraphs(
    `${panel.name}: Table 3, with every model given the wide form's inputs`,
    tableThree('wide', prepareTrials(panel, 'wide')),
  );
  yield joinParagraphs(
    `${panel.name}: Table 4`,
    formatTable(ablations.map(([name, network, kept]) => formatRow(name, paper(network, only(kept))))),
  );
  yield tableFive(panel, 'wide');
  yield tableFive(panel, 'paper');
}

program
  .name('npm run bench:paper --')
  .argument('[panels...]', 'such as simulated or display-ads (default: all)')
  .parse();
const folder = mkdtempSync(join(tmpdir(), 'adkeep-bench-'));
const panels = [await simulatedPanel(folder).finally(() => rmSync(folder, { recursive: true })), ...realPanels()];
const chosen = panels.filter(({ name }) => program.args.length === 0 || program.args.includes(name));
if (chosen.length === 0) program.error(`The panels are: ${panels.map(({ name }) => name).join(', ')}`, { exitCode: 2 });
for (const panel of chosen) {
  console.error(`Training on ${panel.name}`);
  for await (const text of renderTables(panel)) console.log(`${text}\n`);
}
