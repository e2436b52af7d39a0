import { type Command, InvalidArgumentError } from 'commander';
import { count, decimal, money, percent, plural } from '../../base/format.ts';
import { paragraphs, table } from '../../base/text-table.ts';
import { action, type Invocation, integerOption } from '../../platform/cli/command.ts';
import type { Kind } from '../../registry/store.ts';
import type { Supposition } from '../explain/what-if.ts';
import type { Subject } from '../scoring/live-jobs.ts';
import { withKindOptions } from '../training/commands.ts';
import type { Intents, Recommendation, WhatIf } from './jobs.ts';
import type { Segment } from './segmentation.ts';

const NO_INTENT = 'No intent could be identified in this data.';
const MAP = { columns: 72, rows: 18 };
const TAGS_SHOWN = 25;

const letter = (segment: number): string => String.fromCharCode(65 + segment);

function drawMap(points: Intents['map']): string {
  const placer = (axis: 'x' | 'y', cells: number) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value: number): number => Math.round(((cells - 1) * (value - low)) / (high - low || 1));
  };
  const [column, row] = [placer('x', MAP.columns), placer('y', MAP.rows)];
  const cells = Array.from({ length: MAP.rows }, () => new Array<string>(MAP.columns).fill(' '));
  for (const { x, y, segment } of points) cells[MAP.rows - 1 - row(y)][column(x)] = letter(segment);
  return cells.map((line) => `| ${line.join('')} |`).join('\n');
}

/** The DSPN paper's Table 5. */
export const segmentTests = (segments: Segment[]): string =>
  table(
    segments.map(({ name, test }, index) => ({
      Segment: `${letter(index)} ${name}`,
      Windows: count(test.windows),
      'Accuracy inside': decimal(test.accuracy_inside),
      'Accuracy outside': decimal(test.accuracy_outside),
      'AUC inside': decimal(test.auc_inside),
      'AUC outside': decimal(test.auc_outside),
      'Equal ratio': decimal(test.equal_ratio),
    })),
  );

function renderIntents({ model, settings, evidence, segments, mean_intent, map, explained }: Intents): string {
  const proof = `Two seeds' intents correlate by ${decimal(evidence.agreement, 2)}, and an advertiser's own predicts better than the common one by ${decimal(evidence.gain, 1)} standard errors.`;
  if (!evidence.found) {
    return `${NO_INTENT} ${proof}\nThat is too little to tell from noise. Intent takes advertisers' actions, and some hundreds of advertisers.`;
  }
  return paragraphs(
    `The intents of ${plural(map.length, settings.level)} still spending, by model ${model}.\n${proof}`,
    table(
      segments.map(({ name, units, spend_share, risk, weighs, intent }, index) => ({
        Segment: `${letter(index)} ${name}`,
        [settings.level === 'unit' ? 'Units' : 'Advertisers']: count(units),
        Spend: percent(spend_share),
        Risk: percent(risk, 1),
        'Weighs (market mean)': weighs
          .map((name) => `${name} ${decimal(intent[name], 2)} (${decimal(mean_intent[name], 2)})`)
          .join(', '),
      })),
    ),
    `The map shows ${percent(explained)} of the differences between intents.\n${drawMap(map)}`,
    "Each segment's mean intent, used inside the segment and outside it, on recent days that the model may have learned from.\nThe AUC is that of satisfaction alone, among those still spending.",
    segmentTests(segments),
  );
}

function renderRecommendation({ unit_id, as_of, intent_found, objective, tags }: Recommendation): string {
  const formula = Object.entries(objective)
    .map(([rate, power]) => `${rate}^${decimal(power, 2)}`)
    .join(' * ');
  return paragraphs(
    intent_found
      ? `As of ${as_of}, traffic is worth ${formula} to ${unit_id}.`
      : `${NO_INTENT} In its place, traffic is valued by conversions per cost.`,
    table(
      tags.slice(0, TAGS_SHOWN).map(({ tag, score, pctr, pcvr, pcost }) => ({
        Tag: tag,
        Score: decimal(score, 2),
        'Click rate': percent(pctr, 2),
        'Conversion rate': percent(pcvr, 2),
        'Cost per click': money(pcost),
      })),
    ),
    tags.length > TAGS_SHOWN && `--json gives all ${count(tags.length)}.`,
    tags.length === 0 && 'To rank tags, give a file with the columns tag, pctr, pcvr and pcost.',
  );
}

function renderWhatIf({ unit_id, as_of, intent_found, changes, actual, supposed }: WhatIf): string {
  const said = Object.entries(changes).map(([name, change]) =>
    change === 'usual' ? `${name} at its usual` : `${name} times ${change}`,
  );
  return paragraphs(
    `${unit_id} as of ${as_of}, had its window had ${said.join(' and ')}:`,
    table(
      Object.entries({ Actual: actual, Supposed: supposed }).map(([name, outlook]) => ({
        '': name,
        Risk: percent(outlook.risk, 2),
        Satisfaction: decimal(outlook.satisfaction),
        'Spend at risk': money(outlook.spend_at_risk),
      })),
    ),
    !intent_found &&
      `${NO_INTENT} So this shows what goes with risk in the whole market, and not what this advertiser wants.`,
  );
}

/** A percentage needs its sign: "20%" could be a fifth, or a fifth more. */
function changeArgument(text: string, earlier: Supposition = {}): Supposition {
  const [, indicator, usual, factor, points] =
    /^(\w+)=(?:(usual)|(\d*\.?\d+)|([-+]\d*\.?\d+)%)$/.exec(text.toLowerCase()) ?? [];
  if (!indicator) throw new InvalidArgumentError('Give a change as roi=1.2, cpc=-15% or ctr=usual.');
  if (Object.hasOwn(earlier, indicator)) throw new InvalidArgumentError(`${indicator} is changed twice.`);
  return { ...earlier, [indicator]: usual ?? (factor ? Number(factor) : (100 + Number(points)) / 100) };
}

type SubjectOptions = Partial<Omit<Subject, 'id'>>;

async function subjectOf({ args: [id], options, ports }: Invocation<SubjectOptions>): Promise<Subject> {
  const { settingsFor } = await import('../training/store.ts');
  const { level, task } = await settingsFor((await ports()).store, options);
  return { id, level, task, source: options.source };
}

export function addIntent(program: Command): void {
  const jobs = () => import('./jobs.ts');
  const aboutUnit = (name: string): Command =>
    withKindOptions(program.command(name))
      .argument('<unit>', "its id, or at that level an advertiser's")
      .option('--source <name>', 'where several sources have that id');

  withKindOptions(program.command('intents'))
    .description('group advertisers by what they want, draw the map, and test the groups')
    .option('--segments <n>', 'how many (default: as separates them best)', integerOption(2, 12))
    .action(
      action(
        async ({ options: { level, task, segments }, ports }: Invocation<Partial<Kind> & { segments?: number }>) =>
          (await jobs()).intents(await ports(), { level, task, segments }),
        renderIntents,
      ),
    );

  aboutUnit('recommend')
    .description("rank candidate tags by a unit's intent, and give that intent as a bidding objective")
    .argument('[file]', 'tags, with the columns tag, pctr, pcvr and pcost')
    .action(
      action(async (invocation: Invocation<SubjectOptions>) => {
        const [, file] = invocation.args;
        const tags = file ? await (await import('./read-tags.ts')).readTags(file) : [];
        return (await jobs()).recommend(await invocation.ports(), await subjectOf(invocation), tags);
      }, renderRecommendation),
    );

  const whatIf = aboutUnit('what-if');
  whatIf
    .description("a unit's risk and satisfaction, had some indicators been different")
    .argument('<changes...>', 'such as roi=1.2, cpc=-15% or ctr=usual', changeArgument)
    .action(
      action(
        async (invocation: Invocation<SubjectOptions>) =>
          (await jobs()).askWhatIf(await invocation.ports(), await subjectOf(invocation), whatIf.processedArgs[1]),
        renderWhatIf,
      ),
    );
}
