-- Format 1 of the postgres store, which docs/formats/postgres-store.md describes. A released format never changes.
-- Each function is a whole transaction, so that none stays open while the server waits for a node.

CREATE TABLE scopes (
  id uuid PRIMARY KEY,
  bot bytea NOT NULL,
  owner bytea NOT NULL,
  conversation bytea NOT NULL,
  revision numeric(20) NOT NULL DEFAULT 0,
  stamp bigint NOT NULL DEFAULT txid_current()
) WITH (fillfactor = 90);
CREATE INDEX scopes_by_name ON scopes (bot, owner, conversation);

CREATE TABLE records (
  scope uuid,
  seq numeric(20),
  body bytea NOT NULL,
  PRIMARY KEY (scope, seq)
);

-- A key is `head || tail`, since an index entry holds only some 2,700 bytes.
CREATE TABLE state (
  scope uuid,
  head bytea,
  tail bytea NOT NULL,
  digest bytea GENERATED ALWAYS AS (CASE WHEN tail = '' THEN tail ELSE sha256(tail) END) STORED,
  value bytea NOT NULL,
  PRIMARY KEY (scope, head, digest)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE nodes (
  id bigint PRIMARY KEY,
  session text NOT NULL,
  address text NOT NULL,
  lease interval NOT NULL,
  renewed timestamptz NOT NULL
);

CREATE TABLE claims (
  scope uuid,
  job bytea,
  node bigint NOT NULL,
  token bigint NOT NULL,
  PRIMARY KEY (scope, job)
);
CREATE INDEX claims_by_node ON claims (node, token);

CREATE TABLE indexed (
  scope uuid PRIMARY KEY,
  through numeric(20) NOT NULL
);

CREATE TABLE words (
  scope uuid,
  seq numeric(20),
  lexemes tsvector NOT NULL,
  PRIMARY KEY (scope, seq)
);
CREATE INDEX words_by_lexeme ON words USING gin (lexemes);

-- Statistics hold samples, which erasure would not reach. No plan needs them.
ALTER TABLE scopes ALTER owner SET STATISTICS 0, ALTER conversation SET STATISTICS 0;
ALTER TABLE records ALTER body SET STATISTICS 0;
ALTER TABLE state ALTER head SET STATISTICS 0, ALTER tail SET STATISTICS 0, ALTER value SET STATISTICS 0;
ALTER TABLE words ALTER lexemes SET STATISTICS 0;

-- Claims

-- Whether each conversation is still claimed by its node. If so it stays claimed until this transaction ends.
-- Adding 0 keeps the planner from the index by node, in which one node may have thousands.
CREATE FUNCTION fences_hold(fenced uuid[], holders bigint[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN 1 .. cardinality(fenced) LOOP
    PERFORM FROM claims WHERE scope = fenced[i] AND job = '' AND node + 0 = holders[i] FOR SHARE;
    IF NOT FOUND THEN RETURN false; END IF;
  END LOOP;
  RETURN true;
END $$;

-- Gives 'taken', 'busy', or 'evicted' if the claimant is no longer a node. A claim need not outlive a crash of the
-- server: any write that rests on it makes it durable too.
CREATE FUNCTION take_claim(place uuid, task bytea, claimant bigint, new_token bigint) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  held claims;
BEGIN
  SET LOCAL synchronous_commit = off;
  IF NOT EXISTS (SELECT FROM nodes WHERE id = claimant) THEN RETURN 'evicted'; END IF;
  LOOP
    INSERT INTO claims VALUES (place, task, claimant, new_token) ON CONFLICT DO NOTHING;
    IF FOUND THEN RETURN 'taken'; END IF;
    SELECT * INTO held FROM claims WHERE scope = place AND job = task;
    CONTINUE WHEN NOT FOUND;
    IF held.node = claimant AND held.token > new_token THEN RETURN 'busy'; END IF;
    IF held.node <> claimant AND EXISTS (SELECT FROM nodes WHERE id = held.node) THEN RETURN 'busy'; END IF;
    UPDATE claims SET node = claimant, token = new_token WHERE scope = place AND job = task AND claims = held;
    IF FOUND THEN RETURN 'taken'; END IF;
  END LOOP;
END $$;

CREATE FUNCTION is_connected(node nodes) RETURNS boolean LANGUAGE sql AS $$
  SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = node.session)
$$;

CREATE FUNCTION has_lapsed(node nodes) RETURNS boolean LANGUAGE sql AS $$
  SELECT clock_timestamp() > node.renewed + CASE WHEN is_connected(node) THEN node.lease ELSE node.lease / 5 END
$$;

CREATE FUNCTION remove_node(leaver bigint) RETURNS void LANGUAGE sql AS $$
  DELETE FROM nodes WHERE id = leaver;
  DELETE FROM claims WHERE node = leaver;
$$;

-- Ends the sessions of a node that has lapsed, and with them any transaction that it froze in, and frees its claims.
CREATE FUNCTION evict(suspect bigint) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
  lapsed text := (SELECT session FROM nodes WHERE id = suspect AND has_lapsed(nodes));
BEGIN
  IF lapsed IS NULL THEN RETURN false; END IF;
  BEGIN
    PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = lapsed;
  EXCEPTION WHEN insufficient_privilege THEN
    -- It runs under another role. Unless it holds a lock, its claims can be freed all the same.
  END;
  PERFORM remove_node(suspect);
  RETURN true;
EXCEPTION WHEN lock_not_available THEN
  RETURN false;
END $$;

-- Writing. Whoever adds to a scope holds its advisory lock shared, and whoever erases from it, alone.

CREATE FUNCTION lock_of(scope uuid) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$ SELECT uuid_hash_extended(scope, 0) $$;

-- Returns whether the expected value held. Null stands for an absent key.
CREATE FUNCTION change_key(place uuid, key bytea, new_value bytea, is_checked boolean, expected bytea) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  front bytea := substr(key, 1, 2000);
  rest bytea := substr(key, 2001);
BEGIN
  IF is_checked THEN
    IF expected IS NULL THEN
      -- Only a row can keep others from adding the key meanwhile.
      INSERT INTO state (scope, head, tail, value) VALUES (place, front, rest, '') ON CONFLICT DO NOTHING;
    ELSE
      PERFORM FROM state WHERE scope = place AND head = front AND tail = rest AND value = expected FOR UPDATE;
    END IF;
    IF NOT FOUND THEN RETURN false; END IF;
  END IF;
  IF new_value IS NULL THEN
    DELETE FROM state WHERE scope = place AND head = front AND tail = rest;
  ELSE
    INSERT INTO state (scope, head, tail, value) VALUES (place, front, rest, new_value)
      ON CONFLICT (scope, head, digest) DO UPDATE SET value = excluded.value;
  END IF;
  RETURN true;
END $$;

-- So that a person's name does not outlive their last key.
CREATE FUNCTION forget_if_empty(place uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM scopes WHERE id = place AND revision = 0;
  IF NOT FOUND OR EXISTS (SELECT FROM state WHERE scope = place) THEN RETURN; END IF;
  IF pg_try_advisory_xact_lock(lock_of(place)) THEN
    DELETE FROM scopes WHERE id = place AND revision = 0 AND NOT EXISTS (SELECT FROM state WHERE scope = place);
  END IF;
END $$;

-- An append to `target`, if that is not null, and changes of state. Scopes and keys come sorted, so that writers take
-- their locks in one order. Gives 'done', 'lost' for a claim, 'changed' for a value, or the revision that is in the way.
CREATE FUNCTION write(
  fenced uuid[], holders bigint[],
  growing uuid[], bots bytea[], owners bytea[], conversations bytea[], shrinking uuid[],
  target uuid, follows numeric, seqs numeric[], bodies bytea[],
  places uuid[], keys bytea[], new_values bytea[], checks boolean[], expected bytea[]
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  newest numeric := seqs[cardinality(seqs)];
  outcome text;
  change record;
BEGIN
  PERFORM pg_advisory_xact_lock_shared(lock_of(id)) FROM unnest(growing) AS id;
  IF NOT fences_hold(fenced, holders) THEN RETURN 'lost'; END IF;
  INSERT INTO scopes SELECT * FROM unnest(growing, bots, owners, conversations) ON CONFLICT DO NOTHING;
  IF target IS NOT NULL THEN
    UPDATE scopes SET revision = newest WHERE id = target AND revision = follows;
    IF NOT FOUND THEN
      SELECT revision INTO outcome FROM scopes WHERE id = target;
      IF outcome::numeric = newest THEN
        IF bodies = ARRAY(SELECT body FROM records WHERE scope = target AND seq > follows
                          ORDER BY seq LIMIT cardinality(seqs) + 1) THEN outcome := 'done'; END IF;
      END IF;
      RAISE SQLSTATE 'CF001';
    END IF;
    INSERT INTO records SELECT target, * FROM unnest(seqs, bodies);
  END IF;
  FOR change IN SELECT * FROM unnest(places, keys, new_values, checks, expected) AS _(place, key, value, checks, old) LOOP
    IF NOT change_key(change.place, change.key, change.value, change.checks, change.old) THEN
      outcome := 'changed';
      RAISE SQLSTATE 'CF001';
    END IF;
  END LOOP;
  PERFORM forget_if_empty(id) FROM unnest(shrinking) AS id;
  RETURN 'done';
EXCEPTION WHEN SQLSTATE 'CF001' THEN
  RETURN outcome;
END $$;

CREATE FUNCTION erase_records(fenced uuid[], holders bigint[], target uuid, low numeric, high numeric) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(lock_of(target));
  IF NOT fences_hold(fenced, holders) THEN RETURN 'lost'; END IF;
  UPDATE scopes SET stamp = DEFAULT WHERE id = target;
  DELETE FROM records WHERE scope = target AND seq BETWEEN low AND high;
  DELETE FROM words WHERE scope = target AND seq BETWEEN low AND high;
  RETURN 'done';
END $$;

CREATE FUNCTION erase_scopes(fenced uuid[], holders bigint[], targets uuid[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(lock_of(id)) FROM (SELECT unnest(targets) AS id ORDER BY 1) AS sorted;
  IF NOT fences_hold(fenced, holders) THEN RETURN 'lost'; END IF;
  DELETE FROM scopes WHERE id = ANY (targets);
  DELETE FROM records WHERE scope = ANY (targets);
  DELETE FROM state WHERE scope = ANY (targets);
  DELETE FROM indexed WHERE scope = ANY (targets);
  DELETE FROM words WHERE scope = ANY (targets);
  RETURN 'done';
END $$;

-- Search. Words come split and folded, so PostgreSQL's parser and stop words have no part in it.

CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = pg_catalog.snowball, language = english);

CREATE FUNCTION lexeme_of(word text) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT '''' || CASE WHEN octet_length(word) = length(word) THEN (ts_lexize('stems', word))[1] ELSE word END || ''''
$$;

-- Each entry also holds this word for its owner, so that searching one person's history passes over everyone else's.
CREATE FUNCTION tag_of(bot bytea, owner bytea) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT '_' || encode(substr(sha256(bot || '\x00'::bytea || owner), 1, 6), 'hex')
$$;

-- The index is a cache of the records, so whoever may read those may keep it up to date.
CREATE FUNCTION require_reader() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT has_table_privilege(session_user, 'records', 'SELECT') THEN RAISE insufficient_privilege; END IF;
END $$;

-- The entries of update `i` are those after `ends[i - 1]`, through `ends[i]`. Returns whether all were applied.
CREATE FUNCTION index_words(
  targets uuid[], follows numeric[], throughs numeric[], stamps bigint[], retracted numeric[], ends integer[],
  seqs numeric[], texts text[]
) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  took_all boolean := true;
  tag text;
  start integer;
BEGIN
  PERFORM require_reader();
  SET LOCAL synchronous_commit = off;
  PERFORM pg_advisory_xact_lock_shared(lock_of(id)) FROM (SELECT unnest(targets) AS id ORDER BY 1) AS sorted;
  FOR i IN 1 .. cardinality(targets) LOOP
    SELECT tag_of(bot, owner) INTO tag FROM scopes WHERE id = targets[i] AND stamp = stamps[i];
    IF FOUND THEN
      IF follows[i] = 0 THEN
        INSERT INTO indexed VALUES (targets[i], throughs[i]) ON CONFLICT DO NOTHING;
      ELSE
        UPDATE indexed SET through = throughs[i] WHERE scope = targets[i] AND through = follows[i];
      END IF;
    END IF;
    took_all := took_all AND FOUND;
    CONTINUE WHEN NOT FOUND;
    DELETE FROM words WHERE scope = targets[i] AND seq >= retracted[i];
    start := coalesce(ends[i - 1], 0) + 1;
    -- Positions end at 16,383. Without them the longest entry stays within a tsvector's megabyte.
    INSERT INTO words
      SELECT targets[i], entry.seq,
             concat_ws(' ', tag, (SELECT string_agg(lexeme_of(word) || CASE WHEN n < 16384 THEN ':' || n ELSE '' END, ' ')
                                  FROM unnest(string_to_array(entry.text, ' ')) WITH ORDINALITY AS _(word, n)))::tsvector
      FROM unnest(seqs[start : ends[i]], texts[start : ends[i]]) AS entry(seq, text);
  END LOOP;
  RETURN took_all;
END $$;

CREATE FUNCTION forget_words(targets uuid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM require_reader();
  PERFORM pg_advisory_xact_lock(lock_of(id)) FROM (SELECT unnest(targets) AS id ORDER BY 1) AS sorted;
  DELETE FROM indexed WHERE scope = ANY (targets);
  DELETE FROM words WHERE scope = ANY (targets);
END $$;

-- With `needs_all` there is one term, else one for each word, which weighs more the fewer messages hold it.
CREATE FUNCTION find_words(
  bots bytea[], owners bytea[], conversations bytea[], wanted text[], needs_all boolean, most bigint
) RETURNS TABLE (bot bytea, owner bytea, conversation bytea, seq text)
LANGUAGE sql STABLE SET enable_bitmapscan = on AS $$
  WITH within AS (SELECT * FROM unnest(bots, owners, conversations) AS _(bot, owner, conversation)),
  tags AS (
    SELECT CASE WHEN bool_and(owner <> '') THEN string_agg(tag_of(bot, owner), '|') ELSE '!_' END::tsquery AS tags
    FROM within),
  terms AS (
    SELECT DISTINCT string_agg(lexeme_of(word), '&')::tsquery AS term
    FROM unnest(wanted) AS word GROUP BY CASE WHEN needs_all THEN '' ELSE word END),
  hits AS (
    SELECT hit.*, count(*) OVER () / (count(*) OVER (PARTITION BY term))::float AS rarity
    FROM tags, terms, LATERAL (
      SELECT scope, seq, ts_rank(lexemes, term, 1) AS rank FROM words
      WHERE lexemes @@ (term && tags) AND (
        SELECT EXISTS (SELECT FROM within w WHERE w.bot = s.bot AND w.owner IN ('', s.owner)
                                              AND w.conversation IN ('', s.conversation))
        FROM scopes s WHERE s.id = words.scope)
      LIMIT 50000 / cardinality(wanted) + 5000) AS hit),
  best AS (
    SELECT scope, seq, sum(rank * ln(1 + rarity)) AS score FROM hits
    GROUP BY scope, seq ORDER BY score DESC, seq DESC, scope LIMIT most)
  SELECT s.bot, s.owner, s.conversation, best.seq::text FROM best JOIN scopes s ON s.id = best.scope
  ORDER BY score DESC, best.seq DESC, scope
$$;
