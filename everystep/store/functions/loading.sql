-- Reading histories for replay.

-- The first `most` rows of these histories, which are all of one shard. Each history is led by a
-- row with seq 0, whose value is the run's input, or null if the run has moved on. The first run's
-- records come from after `after`, and then its input is not sent again.
create function everystep.history_rows(ids text[], histories uuid[], after integer, most bigint)
returns table (seq integer, key text, kind text, name text, digest bigint, value text)
language sql stable as $$
    select h.* from unnest(ids, histories) with ordinality g (id, history, n)
    cross join lateral (
        select 0, '' collate "C", '', '', 0::bigint, (
            select case when g.n = 1 and after >= 0 then '' else r.input end from everystep.runs r
            where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of_all(ids))
              and r.history = g.history)
        union all
        (select seq, case when set_aside_at is null then key else '' end,
                case when set_aside_at is null then kind else 'void' end,
                case when set_aside_at is null then name else key end, digest,
                case when kind = 'action' then 'null' else value end
         from everystep.records
         where shard = everystep.shard_of_all(ids) and history = g.history
           and seq > case when g.n = 1 then after else 0 end
           and set_aside_by is distinct from 'rewind'
         order by seq)
    ) h
    limit most
$$;
