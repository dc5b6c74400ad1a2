-- Finding runs. $1 to $9 are the fields of a `RunFilter`. functions/listing.sql has the two ways.
-- Each shard takes the way that suits it.

-- Newest first, from before the run that was created at $10 and has the id $11. With $13, a
-- run's revision comes in place of its payloads.
--
-- Candidates are read if they are few, or so old that the walk would be long. A sample of them
-- tells: no walk need go further back than one page of the sample does.
-- name: list
with ways as materialized (
    select p.*, b.*, case when $4::text is not null then false
        when $3::text = '' and coalesce($7::timestamptz, $8::timestamptz) is null then true
        when s.size < 3000 then false
        when $3 = '' or (select runs < 100000 from everystep.count_walk(
            here, statuses, workflows, '', oldest, newest, null, null, 100000)) then true
        else (select runs = 300000 from everystep.count_prefixed(here, $3, 300000)) end as walks
    from everystep.pairs_by_shard($1, $2) p, lateral (
        select count(*) as size, (array_agg(created_at order by created_at desc) filter (
            where matches and ($10::timestamptz is null
                               or (created_at, id) < ($10, $11::text collate "C"))
        ))[least($12::bigint, 3001)] as page_end
        from everystep.candidates(here, $1, $2, $3, $4, $5, $6, $7, $8, false, 3000)) s,
    -- A run is created before it ends.
    lateral (select least($6, $8, $10 + interval '1 microsecond'), coalesce(page_end, $5))
        b (newest, oldest)
    where $9::text is null
), found as (
    select c.id collate "C", c.created_at from ways,
        everystep.candidates(here, $1, $2, $3, $4, $5, newest, $7, $8, true, null) c
    where not walks and ($10 is null or (c.created_at, c.id collate "C") < ($10, $11))
    union all
    select w.* from ways,
        everystep.walk(here, statuses, workflows, $3, oldest, newest, $7, $8, $10, $11, $12) w
    where walks
    union all
    select * from everystep.tagged($1, $2, $3, $4, $5, $6, $7, $8, $9::jsonb, $10, $11, $12)
    where $9 is not null
    order by created_at desc, id desc limit $12
)
select r.* from (select array_agg(id) as ids from found) f, everystep.by_shard(f.ids) lot,
                everystep.summaries(lot.here, lot.ids, $13) r
order by r.created_at desc, r.id collate "C" desc;

-- Counting stops at $10, if that is not null.
-- name: count
with ways as materialized (
    select p.*, case when $4::text is not null then 'candidates'
        when $3::text = '' and coalesce($7::timestamptz, $8::timestamptz) is null then 'walk'
        -- The index of ends, or of ids, has all that these two need.
        when $3 = '' and coalesce($5::timestamptz, $6::timestamptz) is null and $2::text is null
        then 'ends'
        when $3 <> '' and num_nonnulls($1::text[], $2, $5, $6, $7, $8) = 0 then 'ids'
        when $3 <> '' then (
            select case when runs < 100000 then 'candidates' else 'walk' end
            from everystep.count_prefixed(here, $3, 100000))
        when (select runs < 20000 from everystep.count_ended(here, null, $7, $8, 20000))
        then 'candidates' else 'walk' end as way
    from everystep.pairs_by_shard($1, $2) p where $9::text is null
)
select case when $9 is not null then (select count(*) from everystep.tagged(
    $1, $2, $3, $4, $5, $6, $7, $8, $9::jsonb, null, null, $10::bigint))
else least($10, (select coalesce(sum(case way
    when 'candidates' then (
        select count(*) from everystep.candidates(here, $1, $2, $3, $4, $5, $6, $7, $8, true, $10))
    when 'ids' then (select runs from everystep.count_prefixed(here, $3, $10))
    when 'ends' then (select runs from everystep.count_ended(here, $1, $7, $8, $10))
    else (select runs from everystep.count_walk(here, statuses, workflows, $3, $5, $6, $7, $8, $10))
    end), 0)::bigint from ways)) end;

-- name: revision_of
select everystep.revision(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested, r.action)
from everystep.runs r where r.shard = everystep.shard_of($1) and r.id = $1;
