-- Keeping processes without the right keys from storing values. SQL never has a key, only its id.
--
-- Callers' values are checked one by one. A worker is checked when it takes its lease, and the
-- fence does the rest. Each check reads `encryption_keys`, so the lock on that table shows who may
-- still commit on the strength of an earlier look.

-- The id of the key that a payload is under, or 'clear'. store/envelopes.py has the format.
create function everystep.key_of(payload text) returns text
language sql immutable as $$
    select coalesce(substring(substr(payload, 1, 42) from '^(?:@.{32})?~(.{8})'), 'clear')
$$;

create function everystep.check_key(key text, action text) returns void
language plpgsql as $$
begin
    if (select not bool_or(k.id = key and k.id <> 'clear' and k.closed_at is null)
        from everystep.encryption_keys k) then
        raise using errcode = '22E01', message = format(
            'the schema is encrypted, and this process %s, so it cannot %s. Restart it with the '
            'schema''s keys in EVERYSTEP_ENCRYPTION_KEYS, newest first',
            case when key = 'clear' then 'has no keys' else 'has an old key first' end, action);
    end if;
end $$;

-- Gives a caller's payload back, if it may be stored.
create function everystep.storable(payload text) returns text
language plpgsql strict as $$
begin
    if exists (select from everystep.encryption_keys) then
        perform everystep.check_key(everystep.key_of(payload), 'store values');
    end if;
    return payload;
end $$;

-- Gives the key that a worker with the keys `held` writes with, or raises if it may not serve.
create function everystep.serving_key(held text[]) returns text
language plpgsql as $$
declare
    lacking text := (select string_agg(k.id, ' and ') from everystep.encryption_keys k
                     where k.id <> 'clear' and k.id <> all (held));
begin
    perform everystep.check_key(coalesce(held[1], 'clear'), 'serve');
    if lacking is not null then
        raise using errcode = '22E01', message = format(
            'the schema is encrypted, and this process lacks the key %s, so it cannot serve. '
            'Restart it with the schema''s keys in EVERYSTEP_ENCRYPTION_KEYS', lacking);
    end if;
    return held[1];
end $$;

-- Lets values be stored under the first of these keys, if they include all that are listed.
create function everystep.add_key(held text[]) returns void
language plpgsql as $$
declare
    has_clear_values boolean := true;
begin
    lock table everystep.workers in share row exclusive mode;  -- no lease is taken meanwhile
    if exists (select from everystep.encryption_keys k where k.id <> 'clear' and k.id <> all (held))
    then
        return;
    elsif not exists (select from everystep.encryption_keys) then
        perform everystep.end_leases(w.id, '{}') from everystep.workers w;
        begin
            lock table everystep.encryption_keys in access exclusive mode nowait;
            has_clear_values := exists (select 1 from everystep.runs limit 1)
                or exists (select 1 from everystep.leftovers limit 1)
                or exists (select 1 from everystep.events limit 1);
            has_clear_values := has_clear_values or exists (select from everystep.schedules)
                or exists (select from everystep.uniques);
        exception when lock_not_available then
            null;  -- an open transaction may be storing a clear value
        end;
        insert into everystep.encryption_keys (id, closed_at)
        select 'clear', clock_timestamp() where has_clear_values;
    end if;
    insert into everystep.encryption_keys (id) values (held[1])
    on conflict (id) do update set closed_at = null;
end $$;

-- Makes the first of these keys the only one that takes new values, and gives the time. It gives
-- null while a worker may write with another, or if one is listed that is neither held nor lost.
create function everystep.close_old_keys(held text[], lost text[]) returns timestamptz
language plpgsql as $$
begin
    lock table everystep.workers in share row exclusive mode;
    perform everystep.end_leases(w.id, '{}') from everystep.workers w
    where w.encryption_key is distinct from held[1] and w.expires_at < clock_timestamp();
    if exists (select from everystep.workers w where w.encryption_key is distinct from held[1])
        or exists (select from everystep.encryption_keys k
                   where k.id <> 'clear' and k.id <> all (held || lost))
    then
        return null;
    end if;
    perform everystep.add_key(held || lost);
    delete from everystep.encryption_keys k where k.id = any (lost) and k.id <> 'clear';
    update everystep.encryption_keys k set closed_at = clock_timestamp()
    where k.id <> held[1] and k.closed_at is null;
    return clock_timestamp();
end $$;
