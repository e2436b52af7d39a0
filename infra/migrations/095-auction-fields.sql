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
