-- Gives every row its shard, once. The tables are locked, and `citus.shard_count` is set.
-- adapt.sql follows in the same transaction, and moves the rows to the nodes.

-- Citus places a row by a hash of its `shard`. Choose one value for each of its hash ranges.
delete from everystep.shards;
insert into everystep.shards
select min(n) from generate_series(0, 99999) n
group by (hashint4(n) + (1::bigint << 31)) * current_setting('citus.shard_count')::integer >> 32;

-- An id of 32 hex digits chooses its shard by the last two, so that one can be made for a given
-- shard. model/ids.py has the same rule.
do $$
declare
    shards integer[] := array(select shard from everystep.shards order by hashint4(shard));
begin
    execute format($f$
        create or replace function everystep.shards() returns integer[]
        language sql immutable as 'select array[%1$s]';

        create or replace function everystep.shard_of(name text) returns integer
        language plpgsql immutable strict as $body$
        begin
            return (array[%1$s])[1 + get_byte(decode(
                case when length(name) = 32 and ltrim(name, '0123456789abcdef') = ''
                     then right(name, 2) else md5(name) end, 'hex'), 0) %% %2$s];
        end $body$
    $f$, array_to_string(shards, ', '), cardinality(shards));
end $$;

update everystep.runs set shard = everystep.shard_of(id) where shard <> everystep.shard_of(id);
-- A call that is waiting for our locks may have worked out a shard already.
alter table everystep.runs add constraint is_in_its_shard check (shard = everystep.shard_of(id));

-- What is left of a purged run stays where it is.
create temporary table homes on commit drop as
select shard, origin, history from everystep.runs
union all
select r.shard, r.origin, l.history from everystep.leftovers l join everystep.runs r using (origin);
analyze homes;

do $$
declare
    t record;
begin
    for t in
        select c.oid::regclass as name, (
            select a.attname from pg_attribute a
            where a.attrelid = c.oid and a.attname in ('run', 'origin', 'history')
            order by array_position('{run,origin,history}', a.attname) limit 1) as link
        from pg_class c join pg_class runs on runs.relnamespace = c.relnamespace
        where runs.oid = 'everystep.runs'::regclass and c.relkind = 'r'
          and c.relname not in ('runs', 'shards', 'shard_leases')
          and exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'shard')
    loop
        execute format(case when t.link = 'run'
            then 'update %s set shard = everystep.shard_of(run)'
            else 'update %s t set shard = h.shard from (select distinct shard, %2$I from homes) h
                  where t.%2$I = h.%2$I and t.shard <> h.shard' end, t.name, t.link);
    end loop;
end $$;

insert into everystep.shard_leases
select distinct shard, owner from everystep.runs where status = 'running';

-- A parent looks for the end of a child that was handed over in memory only in its own shard. For
-- such a child that is now in another shard, store the end as an event.
with told as (
    insert into everystep.events (shard, run, name, token, kind, value)
    select p.shard, p.id, '', w.token, c.status, coalesce(c.result, '"' || c.reason || '"')
    from everystep.runs p
    join everystep.records w on (w.shard, w.history) = (p.shard, p.history)
    join everystep.runs c on c.id = w.child and c.parent = p.id and c.shard <> p.shard
    where p.ended_at is null and w.kind = 'waiting' and w.set_aside_at is null
      and c.handed_over and c.ended_at is not null and w.token = replace(c.origin::text, '-', '')
      and not exists (
          select from everystep.records o
          where (o.shard, o.history, o.key) = (w.shard, w.history, w.key) and o.seq > w.seq
            and o.kind in ('done', 'failed', 'cancelled') and o.set_aside_at is null)
    returning shard, run
)
insert into everystep.wakeups (shard, run, kind) select shard, run, 'child' from told;

select create_distributed_table('everystep.shards', 'shard', colocate_with => 'none',
                                shard_count => cardinality(everystep.shards()));
select truncate_local_data_after_distributing_table('everystep.shards');

-- Citus commits in one phase if it has written to one node, whatever else the transaction wrote to
-- the coordinator's ordinary tables. A write to a table that it manages there calls for two.
create table everystep.two_phases (never boolean primary key);
select citus_add_local_table_to_metadata('everystep.two_phases');

create or replace function everystep.commit_as_one() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = auto as $$
begin
    delete from everystep.two_phases;
end $$;

create or replace function everystep.pass_settings_on() returns void
language plpgsql set citus.propagate_set_commands = 'local' as $$
begin
    execute format('set local lock_timeout = %L', current_setting('lock_timeout'));
end $$;

create function everystep.commit_write_as_one() returns trigger
language plpgsql as $$
begin
    perform everystep.commit_as_one();
    return null;
end $$;
