import type { Static } from 'typebox/type';
import { nullable, Type } from '../platform/index.ts';
import { counted, printable, table } from './text.ts';

const conditionSchema = Type.Object({
  condition: Type.String(),
  providers_removed: Type.Integer(),
  trees_removed: Type.Integer(),
  trees_left: Type.Integer(),
});
const missSchema = Type.Object({
  uuid: Type.String(),
  name: Type.String(),
  unmet: Type.Array(Type.Object({ condition: Type.String(), detail: nullable(Type.String()) })),
});
export const explanationSchema = Type.Object({
  providers: Type.Integer(),
  trees: Type.Integer(),
  trees_matching: Type.Integer(),
  conditions: Type.Array(conditionSchema),
  nearest_misses: Type.Array(missSchema),
});

type Explanation = Static<typeof explanationSchema>;

function conditionLines(conditions: Explanation['conditions']): string[] {
  if (conditions.length === 0) return [];
  const rows = conditions.map((row) => [
    row.condition,
    row.providers_removed,
    row.trees_removed,
    row.trees_left,
  ]);
  return ['', ...table(['Condition', 'Providers removed', 'Trees removed', 'Trees left'], rows)];
}

function missLines(misses: Explanation['nearest_misses']): string[] {
  if (misses.length === 0) return [];
  const lines = misses.flatMap(({ uuid, name, unmet }) => [
    `  ${name} (${uuid})`,
    ...unmet.map(({ condition, detail }) => `    ${condition}${detail === null ? '' : `: ${detail}`}`),
  ]);
  return ['', 'Nearest misses:', ...lines.map(printable)];
}

export function describeExplanation(explanation: Explanation): string {
  const { providers, trees, trees_matching: matching } = explanation;
  return [
    `${matching} of ${counted(trees, 'tree')} (${counted(providers, 'provider')}) can satisfy the query.`,
    ...conditionLines(explanation.conditions),
    ...missLines(explanation.nearest_misses),
  ].join('\n');
}
