-- name: start_in_transaction
select everystep.start_in_transaction(cast($1 as text)),
       pg_notify(cast($2 as text), cast($3 as text))::text;

-- name: send
select everystep.send_briefly($1, $2, $3, $4, $5);

-- name: send_in_transaction
select everystep.send(cast($1 as text), cast($2 as text), cast($3 as text), cast($4 as text)),
       pg_notify(cast($5 as text), cast($6 as text))::text;

-- name: cancel
select everystep.cancel_as_shown($1, $2, $3, $4);

-- name: cancel_runs
select everystep.cancel_runs($1, $2, $3)::text;

-- name: resume
select coalesce(everystep.as_shown($1, $2, $3), everystep.resume($1, $2));

-- name: resolve
select coalesce(everystep.as_shown($1, $2, $3), everystep.resolve($1, $2, $4, $5, $6));

-- name: purge
select * from everystep.purge($1, $2, $3, $4, $5);

-- name: delete_runs
select is_done, refused::text from everystep.delete_runs($1, $2, $3, $4, $5);

-- name: sweep_progress
select everystep.sweep_progress($1, $2, $3);

-- name: sweep
select everystep.sweep($1, $2, $3, $4);

-- A wake-up can come for a run that has just been purged.
-- name: sweep_wakeups
delete from everystep.wakeups w
using (select * from everystep.wakeups order by shard, seq limit 1000) n
where w.shard = any (array[n.shard]) and w.seq = n.seq
  and (select 1 from everystep.runs r where r.shard = n.shard and r.id = n.run) is null;
