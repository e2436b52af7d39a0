/** The DSPN paper's Tables 3, 4 and 5 on our data, beside the figures that it reports for Alibaba's. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import { decimal } from '../../lib/base/format.ts';
import { seeded, shuffle } from '../../lib/base/random.ts';
import { paragraphs, table } from '../../lib/base/text-table.ts';
import type { Batch } from '../../lib/churn/features/batch.ts';
import { segmentTests } from '../../lib/churn/intent/commands.ts';
import { segmentIntents } from '../../lib/churn/intent/segmentation.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import { fitModel } from '../../lib/churn/training/fit-in-parallel.ts';
import { type Panel, realPanels, simulatedPanel, testWindows } from '../panels.ts';
import {
  changed,
  FEATURES,
  type Feature,
  keepOnly,
  meanPooling,
  oneWayGru,
  sumPooling,
  withoutGru,
} from './ablations.ts';
import { type Network, RIVALS } from './rivals.ts';
import { type Figures, trialsOn } from './trial.ts';

/** AUC and accuracy. */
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
  'DSPN without GRU': changed(form, withoutGru),
  'DSPN, one-way GRU': changed(form, oneWayGru),
  DSPN: changed(form),
  ...(hasActions && {
    'DSPN, sum pooling': changed(form, sumPooling),
    'DSPN, mean pooling': changed(form, meanPooling),
  }),
});

function line(name: string, { auc, accuracy, stillSpendingAuc }: Figures): Record<string, string> {
  console.error(`  ${name}`);
  return {
    Model: name,
    "Paper's AUC": decimal(REPORTED[name]?.[0]),
    "Paper's ACC": decimal(REPORTED[name]?.[1]),
    AUC: decimal(auc),
    ACC: decimal(accuracy),
    'Still-spending AUC': decimal(stillSpendingAuc),
  };
}

/** On the product's own model, with the paper's four clusters. */
async function tableFive(panel: Panel, form: Form): Promise<string> {
  const model = await fitModel([panel.market], { ...panel.settings, form }, panel.cutoff);
  const windows = testWindows(panel);
  const sample = shuffle([...windows], seeded(1)).slice(0, 4000);
  const heading = `${panel.name}: Table 5, ${form} form. Intent found: ${model.intent.found ? 'yes' : 'no, so these segments are noise'}`;
  return paragraphs(heading, segmentTests(segmentIntents(model, sample, windows, 4).segments));
}

async function* tablesOf(panel: Panel): AsyncGenerator<string> {
  const hasActions = panel.files.actions !== null;
  const paper = trialsOn(panel, 'paper');
  const only = (kept: readonly Feature[]) => (batch: Batch) => keepOnly(batch, kept);
  const features = FEATURES.filter((feature) => hasActions || feature !== 'actions');
  const ablations: Array<[string, Network, Feature[]]> = [];
  for (const feature of features) {
    // With two features, to leave one out is to keep only the other.
    if (hasActions)
      ablations.push([`without ${feature}`, changed('paper'), features.filter((other) => other !== feature)]);
    ablations.push([`only ${feature}`, changed('paper'), [feature]]);
  }
  if (hasActions) {
    ablations.push(['only actions, sum pooling', changed('paper', sumPooling), ['actions']]);
    ablations.push(['only actions, mean pooling', changed('paper', meanPooling), ['actions']]);
  }
  const tableThree = (form: Form, trial: (network: Network) => Figures): string =>
    table(Object.entries(models(form, hasActions)).map(([name, network]) => line(name, trial(network))));
  yield paragraphs(
    `${panel.name}: Table 3, on the paper's inputs`,
    tableThree('paper', (network) => paper(network, only(FEATURES))),
  );
  yield paragraphs(
    `${panel.name}: Table 3, with every model given the wide form's inputs`,
    tableThree('wide', trialsOn(panel, 'wide')),
  );
  yield paragraphs(
    `${panel.name}: Table 4`,
    table(ablations.map(([name, network, kept]) => line(name, paper(network, only(kept))))),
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
  for await (const text of tablesOf(panel)) console.log(`${text}\n`);
}
