import { expect, test } from 'vitest';
import { computeStatus, findRollbackTarget } from '../../lib/registry/models.ts';

const parsePromotions = (text) =>
  text.split(', ').map((step) => {
    const [by, model] = step.split(' ');
    return { by, model, pinned: by === 'pin' };
  });

test.each([
  ['gate a, pin a', false, { state: 'champion', pinned: true }],
  ['gate a, pin b', true, { state: 'retired', pinned: false }],
  ['pin b', true, { state: 'waiting', pinned: false }],
  ['gate b', false, { state: 'refused', pinned: false }],
])('the status of model a after %s', (promotions, passed, status) => {
  expect(computeStatus({ id: 'a', gate: { passed } }, parsePromotions(promotions))).toEqual(status);
});

test.each([
  ['gate a, pin a', undefined],
  ['gate a, gate b, pin b, unpin b', 'a'],
  ['gate a, gate b, gate c, rollback b', 'a'],
  ['gate a, gate b, rollback a, gate c', 'a'],
  ['gate a, gate b, rollback a', undefined],
])('after %s, a rollback goes to %s', (promotions, target) => {
  expect(findRollbackTarget(parsePromotions(promotions))).toBe(target);
});
