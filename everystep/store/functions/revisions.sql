-- Acting on a run only while it stands as an operator saw it.

-- A run's revision. It changes when the run blocks, ends or goes on again, and with a cancel or
-- another action. It does not change with a live run's own progress, or no busy run could ever be
-- cancelled.
create function everystep.revision(
    origin uuid, status text, fencing_token bigint, since timestamptz, cancel_requested boolean,
    action uuid
) returns text language sql stable as $$
    select left(encode(sha256(convert_to(concat_ws(' ', origin, cancel_requested,
        case when status in ('queued', 'running', 'parked') then action::text
             else concat_ws(' ', status, fencing_token, extract(epoch from since)) end),
        'UTF8')), 'hex'), 16)
$$;

-- Checks a run against the revision that was `shown`, and locks it. Gives null if the action may go
-- ahead, 'ok' if it has been done already, and otherwise 'changed'.
create function everystep.as_shown(target text, act uuid, shown text) returns text
language sql set enable_seqscan = off set enable_bitmapscan = off as $$
    select case when r.action = act then 'ok'
                when shown <> everystep.revision(r.origin, r.status, r.fencing_token, r.since,
                                                 r.cancel_requested, r.action) then 'changed' end
    from everystep.runs r
    where shown is not null and r.shard = everystep.shard_of(target) and r.id = target
    for no key update
$$;

create function everystep.cancel_as_shown(target text, act uuid, shown text, forced boolean)
returns text language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    verdict text := everystep.as_shown(target, act, shown);
begin
    if verdict is null and shown is not null then
        update everystep.runs r set action = act
        where r.shard = everystep.shard_of(target) and r.id = target;
    end if;
    return coalesce(verdict, everystep.cancel(target, forced));
end $$;
