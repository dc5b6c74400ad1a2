-- Commands that commit with a record, and that the database may refuse. The record has just been
-- inserted, and no one has seen it. If its command is refused, it becomes what `refusals` has for
-- the verdict, and keeps that verdict as its token, for a commit that is repeated.

-- Returns the verdicts on those that were refused, by "history/seq".
create function everystep.commit_messages(here integer, ids text[], messages jsonb) returns jsonb
language plpgsql as $$
declare
    m record;
    written record;
    verdict text;
    verdicts jsonb := '{}';
begin
    for m in
        select * from jsonb_to_recordset(messages) g (
            n integer, history uuid, seq integer, type text, refusals jsonb,
            ask bigint, taken_at integer, run text, event text, value text, id text)
    loop
        select h.shard, h.history, h.seq, h.kind, h.value, h.token into written
        from everystep.records h
        where h.shard = here and h.history = m.history and h.seq = m.seq;
        if written.token is not null then
            verdict := written.token;
        elsif m.type = 'TakeAsk' then
            verdict := everystep.take_ask(ids[m.n], m.ask, written);
        elsif m.type = 'AnswerAsk' then
            verdict := everystep.answer_ask(ids[m.n], m.taken_at, written);
        elsif m.type = 'SendEvent' then
            verdict := everystep.send(m.run, m.event, m.value, m.id);
            verdict := case when verdict in ('ok', 'missing') then verdict else 'ended' end;
        elsif m.type = 'CancelRun' then
            perform everystep.await_commits(everystep.shard_of(m.run));  -- such as its start
            insert into everystep.wakeups (shard, run, kind)
            select r.shard, r.id, 'cancel' from everystep.runs r
            where r.shard = everystep.shard_of(m.run) and r.id = m.run;
            verdict := case when found then 'ok' else 'missing' end;
            -- Unlike the others it has no id, and a repeat could cancel the run's successor.
            update everystep.records h set token = verdict
            where h.shard = written.shard and h.history = m.history and h.seq = m.seq;
        else
            raise invalid_parameter_value using message = format('unknown command: %s', m.type);
        end if;
        if verdict <> 'ok' then
            update everystep.records h
            set kind = m.refusals -> verdict ->> 0, value = m.refusals -> verdict ->> 1,
                token = verdict
            where h.shard = written.shard and h.history = m.history and h.seq = m.seq;
            verdicts := verdicts
                || jsonb_build_object(everystep.hex(m.history) || '/' || m.seq, verdict);
        end if;
    end loop;
    return verdicts;
end $$;
