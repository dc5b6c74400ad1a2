-- name: ask
select * from everystep.ask($1, $2, $3, $4, $5, $6);

-- name: withdraw_ask
select * from everystep.withdraw_ask($1, $2);

-- The subqueries hide the arrays' lengths, for which Postgres would plan each call anew.
-- name: states_of_asks
select a.* from unnest((select $1::text[]), (select $2::text[])) with ordinality g (run, id, n)
left join everystep.state_of_ask(g.run, g.id) a on true order by g.n;

-- name: get_state
select (select s.value from everystep.state s
        where s.shard = r.shard and s.origin = r.origin and not s.is_overwritten and s.name = $2)
from everystep.runs r where r.shard = everystep.shard_of($1) and r.id = $1;

-- name: send_or_hold
select everystep.send_or_hold($1, $2, $3, $4, $5::text::float8);

-- name: send_or_hold_in_transaction
select everystep.send_or_hold(
           cast($1 as text), cast($2 as text), cast($3 as text), cast($4 as text),
           cast(cast($5 as text) as float8)),
       pg_notify(cast($6 as text), cast($7 as text))::text, everystep.commit_as_one()::text;

-- name: sweep_holds
select everystep.sweep_holds($1);

-- name: start_unique
select everystep.start_unique($1, $2);

-- name: start_unique_in_transaction
select everystep.start_unique(cast($1 as text), cast($2 as text)),
       pg_notify(cast($3 as text), cast($4 as text))::text, everystep.commit_as_one()::text;

-- name: deliver
select everystep.deliver($1, $2, $3, $4, $5);

-- name: deliver_in_transaction
select everystep.deliver(
           cast($1 as text), cast($2 as text), cast($3 as text), cast($4 as text),
           cast($5 as text)),
       pg_notify(cast($6 as text), cast($7 as text))::text, everystep.commit_as_one()::text;
