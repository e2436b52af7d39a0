/** Generates the reference of settings from their zod schema. */
import { settingsSchema, TOPIC_VARIABLES, variableName } from '../../lib/platform/process/settings.ts';
import { code, formatPage, formatTable } from './markdown.ts';

const INTRODUCTION = `Settings are environment variables:

\`\`\`sh
ADKEEP_TIME_ZONE=Europe/Berlin adkeep serve
\`\`\`

They are checked at the start. An empty variable counts as unset. A name that is one typo away from a setting's, such as
\`ADKEEP_TIMEZONE\`, is refused. The variables that Kubernetes sets for a Service, such as \`ADKEEP_PORT=tcp://…\`, are ignored.`;

const TOPICS = `These variables rename a Kafka topic (\`_TOPIC\`), or say where its fields are (\`_MAP\`).
[Read a topic of your own](../how-to/send-data-by-kafka.md#read-a-topic-of-your-own) has an example.`;

export function renderSettings(): string {
  const defaults: Record<string, unknown> = settingsSchema.parse({});
  const rows = Object.entries(settingsSchema.shape).map(([key, field]) => {
    if (!field.description) throw new Error(`${variableName(key)} has no description`);
    const choices = 'unwrap' in field ? field.unwrap() : field;
    const meaning =
      'options' in choices ? `${field.description} One of ${choices.options.map(code).join(', ')}.` : field.description;
    return [code(variableName(key)), defaults[key] === undefined ? '' : code(defaults[key]), meaning];
  });
  return formatPage('Settings', 'lib/platform/process/settings.ts', [
    INTRODUCTION,
    formatTable(['Variable', 'Default', 'Meaning'], rows),
    '## Topics',
    TOPICS,
    TOPIC_VARIABLES.map((name) => `- ${code(name)}`).join('\n'),
  ]);
}
