-- A unit belongs to the advertiser of its latest report, so that it can be moved and one old row cannot move it. The
-- category is the earliest, so that later days change no earlier score. Names and owners are the latest given.
CREATE OR REPLACE VIEW units AS
SELECT source, unit_id,
  coalesce(
    nullIf(argMaxIf(facts.advertiser_id, (reported, last_day, last_arrival), facts.advertiser_id != ''), ''), unit_id
  ) AS advertiser_id,
  argMinIf(facts.category, (first_day, -first_arrival), facts.category != '') AS category,
  argMaxIf(facts.unit_name, (last_day, last_arrival), facts.unit_name != '') AS unit_name,
  argMaxIf(facts.advertiser_name, (last_day, last_arrival), facts.advertiser_name != '') AS advertiser_name,
  argMaxIf(facts.owner, (last_day, last_arrival), facts.owner != '') AS owner
FROM unit_facts AS facts
GROUP BY source, unit_id;
