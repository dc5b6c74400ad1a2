-- Fits the tables and functions of a distributed schema to Citus. It runs again whenever a release
-- installs its functions, and so takes in what that release's migrations have added.

do $$
declare
    its_schema oid := (select relnamespace from pg_class where oid = 'everystep.runs'::regclass);
    shards integer[] := everystep.shards();
    parts text[];
    t record;
    f record;
begin
    -- A table with a `shard` goes to the nodes, and any other stays on the coordinator.
    for t in
        select c.oid::regclass as name, n.nspname::text, c.relname::text, exists (
            select from pg_attribute a where a.attrelid = c.oid and a.attname = 'shard'
        ) as has_shard
        from pg_class c join pg_namespace n on n.oid = c.relnamespace
        where c.relnamespace = its_schema and c.relkind = 'r'
          and not relation_is_a_known_shard(c.oid)
          and not exists (select from pg_dist_partition p where p.logicalrelid = c.oid)
          and not exists (select from pg_trigger g
                          where g.tgrelid = c.oid and g.tgname = 'commit_as_one')
    loop
        if t.has_shard then
            perform create_distributed_table(t.name, 'shard', colocate_with => 'everystep.shards');
            perform truncate_local_data_after_distributing_table(t.name);
            -- Until a shard is first analyzed, its node would take `shard = here` to be rare, and
            -- read all rows in place of looking each one up.
            parts := array(
                select t.relname || '_' || get_shard_id_for_distribution_column(t.name, s)
                from unnest(shards) s);
            perform pg_restore_attribute_stats(
                'schemaname', t.nspname, 'relname', parts[array_position(shards, s.shard)],
                'attname', 'shard'::text, 'inherited', false, 'n_distinct', 1::real)
            from everystep.shards s;
        else
            execute format('create trigger commit_as_one after insert or update or delete on %s
                            execute function everystep.commit_write_as_one()', t.name);
        end if;
    end loop;

    for f in
        select p.oid::regprocedure as name, p.proargnames[1] = 'on_shard' as is_delegated,
               'plan_cache_mode=force_generic_plan' = any (p.proconfig) as has_generic_plans,
               p.provolatile = 's' and p.prosrc ~ '"\.\w+\s' as is_read,  -- it names a table
               o.objid is not null as is_on_nodes, o.distribution_argument_index
        from pg_proc p
        left join pg_dist_object o on o.classid = 'pg_proc'::regclass and o.objid = p.oid
        where p.pronamespace = its_schema
    loop
        -- Citus finds a statement's shard from the values of its parameters, which a generic plan
        -- does not have.
        if f.has_generic_plans then
            execute format('alter function %s set plan_cache_mode = auto', f.name);
        end if;
        -- This lets a statement that only reads call it on a node. Like any setting it also keeps
        -- the function from being inlined, which would bring in tables that Citus has not seen.
        if f.is_read then
            execute format('alter function %s set citus.allow_nested_distributed_execution = on',
                           f.name);
        end if;
        if f.is_delegated and f.distribution_argument_index is null then
            perform create_distributed_function(f.name, 'on_shard', 'everystep.shards');
        elsif not f.is_on_nodes then
            perform create_distributed_function(f.name);
        end if;
    end loop;
end $$;
