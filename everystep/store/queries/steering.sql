-- name: start_in_transaction
select everystep.start_in_transaction(cast($1 as text)),
       pg_notify(cast($2 as text), cast($3 as text))::text, everystep.commit_as_one()::text;

-- name: send
select everystep.send_briefly($1, $2, $3, $4, $5);

-- name: send_in_transaction
select everystep.send(cast($1 as text), cast($2 as text), cast($3 as text), cast($4 as text)),
       pg_notify(cast($5 as text), cast($6 as text))::text, everystep.commit_as_one()::text;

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

-- name: sweep_wakeups
select everystep.sweep_wakeups(here) from unnest(everystep.shards()) here;
