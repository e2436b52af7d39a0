/** What the coupons' experiment can conclude. */

export const VERDICTS = {
  'too-early': 'It is too early to tell: too few coupons have run their course.',
  unclear: 'It is too early to tell whether they pay: the gain could still be zero.',
  pays: 'They pay: they bring in more spend than they cost.',
  loses: 'They lose money: they bring in less spend than they cost.',
};
