-- Finding runs. $1 to $9 are the fields of a `RunFilter`. functions/listing.sql has the two ways.

-- Newest first, from before the run that was created at $10 and has the id $11. With $13, a
-- run's revision comes in place of its payloads.
--
-- Candidates are read if they are few, or so old that the walk would be long. A sample of them
-- tells: no walk need go further back than one page of the sample does.
-- name: list
with pairs as materialized (
    select * from everystep.pairs($1, $2)
), candidates as not materialized (
    select id, created_at,
           matches and ($10::timestamptz is null or (created_at, id) < ($10, $11::text)) as wanted
    from everystep.candidates($1, $2, $3, $4, $5, $6, $7, $8)
), sample as materialized (
    select * from candidates limit 3000
), bounds as materialized (
    -- A run is created before it ends.
    select least($6, $8, $10 + interval '1 microsecond') as newest, coalesce((
        select created_at from sample where wanted order by created_at desc
        offset $12::bigint - 1 limit 1), $5) as oldest
), way as materialized (
    select case when $9::text is not null then null when $4 is not null then false
        when $3 = '' and coalesce($7, $8) is null then true
        when (select count(*) < 3000 from sample) then false
        when $3 = '' or (select count(*) < 100000 from (
            select from pairs p, lateral (
                select from everystep.walk(p.status, p.workflow, '', b.oldest, b.newest, null, null)
                order by created_at limit 100000) r limit 100000) walked) then true
        else (select runs = 300000 from everystep.count_prefixed($3, 300000)) end as walks
    from bounds b
), found as (
    select id, created_at from candidates where wanted and (select not walks from way)
    union all
    select r.* from pairs p, bounds b, lateral (
        select * from everystep.walk(p.status, p.workflow, $3, b.oldest, b.newest, $7, $8) r
        where $10 is null or (r.created_at < $10 or r.id < $11) is true
        order by r.created_at desc, r.id desc limit $12) r
    where (select walks from way)
    union all
    select * from everystep.tagged($1, $2, $3, $4, $5, $6, $7, $8, $9::jsonb, $10, $11, $12)
    where $9 is not null
    order by created_at desc, id desc limit $12
)
select r.* from found f cross join lateral (
    select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
           case when r.status = 'failed' and not $13 then r.result end as error, r.reason,
           case when not $13 then r.block end as block,
           case when r.status = 'blocked' then r.waiting_on end as waiting_on, r.tags::text,
           case when $13 then everystep.revision(r.origin, r.status, r.fencing_token, r.since,
                                                 r.cancel_requested, r.action) end as revision
    from everystep.runs r where r.shard = everystep.shard_of(f.id) and r.id = f.id limit 1) r
order by r.created_at desc, r.id desc;

-- Counting stops at $10, if that is not null.
-- name: count
with candidates as not materialized (
    select matches from everystep.candidates($1, $2, $3, $4, $5, $6, $7, $8)
), way as materialized (
    select case when $9::text is not null then 'tags' when $4 is not null then 'candidates'
        when $3 = '' and coalesce($7, $8) is null then 'walk'
        -- The index of ends, or of ids, has all that these two need.
        when $3 = '' and coalesce($5, $6) is null and $2 is null then 'ends'
        when $3 <> '' and num_nonnulls($1, $2, $5, $6, $7, $8) = 0 then 'ids'
        when $3 <> '' then (
            select case when runs < 100000 then 'candidates' else 'walk' end
            from everystep.count_prefixed($3, 100000))
        when (select count(*) < 20000 from (select from candidates limit 20000) c) then 'candidates'
        else 'walk' end as way
)
select case (select way from way)
    when 'candidates' then (
        select count(*) from (select from candidates where matches limit $10::bigint) r)
    when 'tags' then (select count(*) from everystep.tagged(
        $1, $2, $3, $4, $5, $6, $7, $8, $9::jsonb, null, null, $10))
    when 'ids' then (select runs from everystep.count_prefixed($3, $10))
    when 'ends' then (select count(*) from (
        select from everystep.runs r
        where r.ended_at >= coalesce($7, '-infinity') and r.ended_at < coalesce($8, 'infinity')
          and ($1 is null or (r.status = any ($1)) is true) limit $10) r)
    else (select count(*) from (
        select from everystep.pairs($1, $2) p, lateral (
            select from everystep.walk(p.status, p.workflow, $3, $5, $6, $7, $8) offset 0) r
        limit $10) r)
    end;

-- name: revision_of
select everystep.revision(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested, r.action)
from everystep.runs r where r.shard = everystep.shard_of($1) and r.id = $1;
