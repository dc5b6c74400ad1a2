CREATE TABLE leases (id int PRIMARY KEY);
INSERT INTO leases VALUES (1);

CREATE TABLE runs (
    history uuid PRIMARY KEY,
    workflow text NOT NULL DEFAULT 'steps',
    status text NOT NULL DEFAULT 'running',
    input text NOT NULL,
    result text,
    created timestamptz NOT NULL DEFAULT now(),
    ended timestamptz
);

CREATE TABLE records (
    history uuid,
    seq int,
    key text,
    kind text,
    name text,
    digest int,
    attempt int,
    seconds real,
    value text,
    at timestamptz DEFAULT now(),
    PRIMARY KEY (history, seq)
);

CREATE FUNCTION commit_batch(
    started uuid[], inputs text[],
    histories uuid[], seqs int[], keys text[], kinds text[], names text[],
    digests int[], attempts int[], durations real[], outcomes text[],
    finished uuid[], results text[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM leases WHERE id = 1 FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'the lease is lost';
    END IF;
    IF started IS NOT NULL THEN
        INSERT INTO runs (history, input) SELECT unnest(started), unnest(inputs);
    END IF;
    IF histories IS NOT NULL THEN
        INSERT INTO records
        SELECT unnest(histories), unnest(seqs), unnest(keys), unnest(kinds), unnest(names),
               unnest(digests), unnest(attempts), unnest(durations), unnest(outcomes);
    END IF;
    IF finished IS NOT NULL THEN
        UPDATE runs
        SET status = 'done', result = results[array_position(finished, history)], ended = now()
        WHERE history = ANY (finished);
    END IF;
END
$$;

-- Plan once, and not as if `runs` would stay as tiny as it starts.
SET enable_seqscan = off;
SET plan_cache_mode = force_generic_plan;
