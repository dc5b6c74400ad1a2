-- Keeping a statement to one shard, which is what lets Citus send it to a node as it is. With one
-- shard the planner folds these away. docs/architecture.md has the rules.

create function everystep.is_distributed() returns boolean
language sql immutable as 'select cardinality(everystep.shards()) > 1';

-- The condition that a row is in the shard `here`, for a statement that finds it some other way.
create function everystep.in_shard(shard integer, here integer) returns boolean
language sql immutable as $$ select not everystep.is_distributed() or shard = here $$;

create function everystep.in_shards(shard integer, shards integer[]) returns boolean
language sql immutable as $$ select not everystep.is_distributed() or shard = any (shards) $$;

-- The condition for a join on a key that begins with a shard and a run's id, in the shard `here`.
create function everystep.has_key(shard integer, id text, wanted text, here integer)
returns boolean language sql immutable as $$
    select everystep.has_key(shard, id, wanted) and everystep.in_shard(shard, here)
$$;

-- Groups these ids by shard, keeping their order within each group.
create function everystep.by_shard(given text[]) returns table (here integer, ids text[])
language sql immutable rows 1 as $$
    select 0, given where not everystep.is_distributed() and given <> '{}'
    union all
    (select everystep.shard_of(id), array_agg(id order by n)
     from unnest(given) with ordinality g (id, n) where everystep.is_distributed()
     group by 1 order by 1)
$$;

-- The shard of ids that an engine has sorted by shard. If it has yet to learn that the schema was
-- distributed, this error tells it.
create function everystep.shard_of_all(ids text[]) returns integer
language sql immutable as $$
    select case when everystep.is_distributed() then everystep.only_shard(ids) else 0 end
$$;

create function everystep.only_shard(ids text[]) returns integer
language plpgsql immutable as $$
declare
    here integer := everystep.shard_of(ids[1]);
begin
    if exists (select from unnest(ids) id where id <> '' and everystep.shard_of(id) <> here) then
        raise sqlstate '40E01' using message = 'the schema has been distributed';
    end if;
    return here;
end $$;

-- `down` are the shards that the calling engine cannot reach at present.
create function everystep.shards_but(down integer[]) returns integer[]
language plpgsql immutable as $$
begin
    if down = '{}' then
        return everystep.shards();
    end if;
    return array(select s from unnest(everystep.shards()) s where s <> all (down));
end $$;

create function everystep.is_reachable(id text, down integer[]) returns boolean
language sql immutable as $$ select down = '{}' or everystep.shard_of(id) <> all (down) $$;

-- A two-phase commit shows on one server before another. After this, the shard shows all of each
-- commit that has been seen anywhere, since each of those had been prepared there by then. Null
-- stands for every shard.
create function everystep.await_commits(here integer) returns void
language plpgsql as $$
declare
    patience interval;
begin
    if everystep.is_distributed() then
        patience := nullif(current_setting('lock_timeout'), '0');
        perform everystep.await_prepared(s.shard, patience) from everystep.shards s
        where s.shard = here or here is null;
    end if;
end $$;

-- Whether a run that was not found exists after all. On a cluster, its start may have been
-- confirmed although the second phase of that commit has yet to reach its node.
create function everystep.turns_up(target text) returns boolean
language plpgsql as $$
begin
    if not everystep.is_distributed() then
        return false;
    end if;
    perform everystep.await_commits(everystep.shard_of(target));
    return everystep.origin_of(target) is not null;
end $$;

-- Waits for this server's prepared transactions. Its argument is a column, so that Citus calls it
-- on the node.
create function everystep.await_prepared(shard integer, patience interval) returns void
language plpgsql as $$
declare
    gids text[] := array(
        select gid from pg_prepared_xacts where database = current_database() and gid ^@ 'citus_');
    deadline timestamptz := clock_timestamp() + patience;
begin
    while exists (select from pg_prepared_xacts where gid = any (gids)) loop
        if clock_timestamp() > deadline then
            raise lock_not_available using message = 'a two-phase commit has yet to be completed';
        end if;
        perform pg_sleep(0.001);
    end loop;
end $$;

-- Raises on a node, which makes `commit_on_node` leave the commit to the coordinator. Each server
-- numbers rows in a range of its own, so only the coordinator may add rows whose order matters.
create function everystep.need_coordinator() returns void
language plpgsql as $$
begin
    if not citus_is_coordinator() then
        raise undefined_table;
    end if;
end $$;

-- `moment + interval`, marked immutable. The operator is only stable, as days differ in length, and
-- Citus refuses that in an UPDATE.
create function everystep.plus_seconds(moment timestamptz, seconds float8) returns timestamptz
language plpgsql immutable strict as $$
begin
    return moment + make_interval(secs => seconds);
end $$;
