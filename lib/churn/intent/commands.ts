/** The commands about intent: `intents`, `recommend` and `what-if`. */
import { type Command, InvalidArgumentError } from 'commander';
import { formatCount, formatDecimal, formatMoney, formatPercent, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { commandAction, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { progress } from '../../platform/cli/output.ts';
import type { WhatIfChanges } from '../explain/what-if.ts';
import type { Subject } from '../scoring/subject-jobs.ts';
import type { ChurnTarget } from '../training/card.ts';
import { withTargetOptions } from '../training/commands.ts';
import type { Intents, Recommendation, WhatIf } from './jobs.ts';
import type { Segment } from './segmentation.ts';

const NO_INTENT = 'No intent could be identified in this data.';
const MAP = { columns: 72, rows: 18 };
const MAX_TAGS_SHOWN = 25;

const segmentLetter = (segment: number): string => String.fromCharCode('A'.charCodeAt(0) + segment);

/** A scatter plot in text, in which each point is its segment's letter. */
function drawMap(points: Intents['map']): string {
  const createScale = (axis: 'x' | 'y', cells: number) => {
    const values = points.map((point) => point[axis]);
    const low = Math.min(...values);
    const high = Math.max(...values);
    return (value: number): number => Math.round(((cells - 1) * (value - low)) / (high - low || 1));
  };
  const column = createScale('x', MAP.columns);
  const row = createScale('y', MAP.rows);
  const cells = Array.from({ length: MAP.rows }, () => new Array<string>(MAP.columns).fill(' '));
  for (const { x, y, segment } of points) cells[MAP.rows - 1 - row(y)][column(x)] = segmentLetter(segment);
  return cells.map((line) => `| ${line.join('')} |`).join('\n');
}

/** Renders the DSPN paper's Table 5. */
export const renderSegmentTests = (segments: Segment[]): string =>
  formatTable(
    segments.map(({ name, test }, index) => ({
      Segment: `${segmentLetter(index)} ${name}`,
      Windows: formatCount(test.windows),
      'Accuracy inside': formatDecimal(test.accuracy_inside),
      'Accuracy outside': formatDecimal(test.accuracy_outside),
      'AUC inside': formatDecimal(test.auc_inside),
      'AUC outside': formatDecimal(test.auc_outside),
      'Equal ratio': formatDecimal(test.equal_ratio),
    })),
  );

function renderIntents({ model, settings, evidence, segments, mean_intent, map, explained }: Intents): string {
  const evidenceText = `Two seeds' intents correlate by ${formatDecimal(evidence.agreement, 2)}, and an advertiser's own predicts better than the common one by ${formatDecimal(evidence.gain, 1)} standard errors.`;
  if (!evidence.found) {
    return `${NO_INTENT} ${evidenceText}\nThat is too little to tell from noise. Intent takes advertisers' actions, and some hundreds of advertisers.`;
  }
  return joinParagraphs(
    `The intents of ${pluralize(map.length, settings.level)} still spending, by model ${model}.\n${evidenceText}`,
    formatTable(
      segments.map(({ name, units, spend_share, risk, weighs, intent }, index) => ({
        Segment: `${segmentLetter(index)} ${name}`,
        [settings.level === 'unit' ? 'Units' : 'Advertisers']: formatCount(units),
        Spend: formatPercent(spend_share),
        Risk: formatPercent(risk, 1),
        'Weighs (market mean)': weighs
          .map((name) => `${name} ${formatDecimal(intent[name], 2)} (${formatDecimal(mean_intent[name], 2)})`)
          .join(', '),
      })),
    ),
    `The map shows ${formatPercent(explained)} of the differences between intents.\n${drawMap(map)}`,
    "Each segment's mean intent, used inside the segment and outside it, on recent days that the model may have learned from.\nThe AUC is that of satisfaction alone, among those still spending.",
    renderSegmentTests(segments),
  );
}

function renderRecommendation({ unit_id, as_of, intent_found, objective, tags }: Recommendation): string {
  const formula = Object.entries(objective)
    .map(([rate, power]) => `${rate}^${formatDecimal(power, 2)}`)
    .join(' * ');
  return joinParagraphs(
    intent_found
      ? `As of ${as_of}, traffic is worth ${formula} to ${unit_id}.`
      : `${NO_INTENT} In its place, traffic is valued by conversions per cost.`,
    formatTable(
      tags.slice(0, MAX_TAGS_SHOWN).map(({ tag, score, pctr, pcvr, pcost }) => ({
        Tag: tag,
        Score: formatDecimal(score, 2),
        'Click rate': formatPercent(pctr, 2),
        'Conversion rate': formatPercent(pcvr, 2),
        'Cost per click': formatMoney(pcost),
      })),
    ),
    tags.length > MAX_TAGS_SHOWN && `--json gives all ${formatCount(tags.length)}.`,
    tags.length === 0 && 'To rank tags, give a file with the columns tag, pctr, pcvr and pcost.',
  );
}

function renderWhatIf({ unit_id, as_of, intent_found, changes, actual, supposed }: WhatIf): string {
  const descriptions = Object.entries(changes).map(([name, change]) =>
    change === 'usual' ? `${name} at its usual` : `${name} times ${change}`,
  );
  return joinParagraphs(
    `${unit_id} as of ${as_of}, had its window had ${descriptions.join(' and ')}:`,
    formatTable(
      Object.entries({ Actual: actual, Supposed: supposed }).map(([name, outlook]) => ({
        '': name,
        Risk: formatPercent(outlook.risk, 2),
        Satisfaction: formatDecimal(outlook.satisfaction),
        'Spend at risk': formatMoney(outlook.spend_at_risk),
      })),
    ),
    !intent_found &&
      `${NO_INTENT} So this shows what goes with risk in the whole market, and not what this advertiser wants.`,
  );
}

/** Adds one change to the earlier ones. A percentage needs its sign, because "20%" could mean a fifth or a fifth more. */
function parseChange(text: string, earlier: WhatIfChanges = {}): WhatIfChanges {
  const [, indicator, usual, factor, points] =
    /^(\w+)=(?:(usual)|(\d*\.?\d+)|([-+]\d*\.?\d+)%)$/.exec(text.toLowerCase()) ?? [];
  if (!indicator) throw new InvalidArgumentError('Give a change as roi=1.2, cpc=-15% or ctr=usual.');
  if (Object.hasOwn(earlier, indicator)) throw new InvalidArgumentError(`${indicator} is changed twice.`);
  return { ...earlier, [indicator]: usual ?? (factor ? Number(factor) : (100 + Number(points)) / 100) };
}

type SubjectOptions = Partial<Omit<Subject, 'id'>>;

async function resolveSubject({ args: [id], options, context: ports }: Invocation<SubjectOptions>): Promise<Subject> {
  const { resolveSettings: settingsFor } = await import('../training/store.ts');
  const { level, task } = await settingsFor((await ports()).store, options);
  return { id, level, task, source: options.source };
}

export function addIntentCommands(program: Command): void {
  const jobs = () => import('./jobs.ts');
  const addUnitCommand = (name: string): Command =>
    withTargetOptions(program.command(name))
      .argument('<unit>', "its id, or at that level an advertiser's")
      .option('--source <name>', 'where several sources have that id');

  withTargetOptions(program.command('intents'))
    .description('group advertisers by what they want, draw the map, and test the groups')
    .option('--segments <n>', 'how many (default: as separates them best)', integerOption(2, 12))
    .action(
      commandAction(
        async ({
          options: { level, task, segments },
          context: ports,
        }: Invocation<Partial<ChurnTarget> & { segments?: number }>) =>
          (await jobs()).computeIntents(await ports(), { level, task, segments, progress }),
        renderIntents,
      ),
    );

  addUnitCommand('recommend')
    .description("rank candidate tags by a unit's intent, and give that intent as a bidding objective")
    .argument('[file]', 'tags, with the columns tag, pctr, pcvr and pcost')
    .action(
      commandAction(async (invocation: Invocation<SubjectOptions>) => {
        const [, file] = invocation.args;
        const tags = file ? await (await import('./read-tags.ts')).readTags(file) : [];
        return (await jobs()).recommend(await invocation.context(), await resolveSubject(invocation), tags);
      }, renderRecommendation),
    );

  const whatIf = addUnitCommand('what-if');
  whatIf
    .description("a unit's risk and satisfaction, had some indicators been different")
    .argument('<changes...>', 'such as roi=1.2, cpc=-15% or ctr=usual', parseChange)
    .action(
      commandAction(
        async (invocation: Invocation<SubjectOptions>) =>
          (await jobs()).computeWhatIf(
            await invocation.context(),
            await resolveSubject(invocation),
            whatIf.processedArgs[1],
          ),
        renderWhatIf,
      ),
    );
}
