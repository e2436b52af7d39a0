-- Optional fields of a request or of its candidates are kept by name, so that a new one needs no migration.
ALTER TABLE auctions
  ADD COLUMN IF NOT EXISTS extra String COMMENT 'JSON of the fields of the request that have no column',
  ADD COLUMN IF NOT EXISTS candidate_extra Map(String, Array(String))
    COMMENT 'For each field that is not in the tuple, the value of each candidate. An absent one is empty',
  ADD COLUMN IF NOT EXISTS test Int64 COMMENT 'The live test that it was part of, or 0';

ALTER TABLE staged_auctions
  ADD COLUMN IF NOT EXISTS extra String COMMENT 'JSON of the fields of the request that have no column',
  ADD COLUMN IF NOT EXISTS candidate_extra Map(String, Array(String))
    COMMENT 'For each field that is not in the tuple, the value of each candidate. An absent one is empty',
  ADD COLUMN IF NOT EXISTS test Int64 COMMENT 'The live test that it was part of, or 0';

-- A view keeps the columns that it was created with.
CREATE OR REPLACE VIEW auction_outcomes AS
SELECT auctions.* EXCEPT shown, CAST(arrayMap(
  ad -> (
    ad.unit_id, ad.slot, ad.cpc, ad.clicked OR heard[ad.unit_id].1, ad.carted OR heard[ad.unit_id].2,
    ad.converted OR heard[ad.unit_id].3, greatest(ad.gmv, heard[ad.unit_id].4)
  ), auctions.shown
), toTypeName(auctions.shown)) AS shown
FROM auctions FINAL LEFT ANY JOIN (
  SELECT auction_id, mapFromArrays(groupArray(unit_id), groupArray((clicked, carted, converted, gmv))) AS heard
  FROM feedback FINAL GROUP BY auction_id
) AS answers ON id = auction_id;
