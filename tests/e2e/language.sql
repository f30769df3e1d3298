-- As queries.sql, for arrays, functions in FROM, windows, WITH, grouping sets and records.

-- Arrays
SELECT ARRAY[1, 2.5, NULL], ARRAY['a', NULL], ARRAY[[1, 2], [3, 4]], ARRAY[c, c], ARRAY[k, id] FROM a
SELECT ARRAY[]::int[], ARRAY['1', '2']::int[], ARRAY[[1.5], [2.5]]::int[], ARRAY['abc']::varchar(2)[]
SELECT ARRAY[]
SELECT ARRAY[1, 'x']
SELECT ARRAY[1, true]
SELECT ARRAY[[1, 2], [3]]
SELECT ARRAY[NULL::int[], '{}'], ARRAY['[2:3]={1,2}'::int[], '[2:3]={3,4}']
SELECT ARRAY[NULL::int[], '{1}']
SELECT ARRAY[[[[[[[1]]]]]]]
SELECT ARRAY(SELECT k FROM a ORDER BY id), ARRAY(SELECT k FROM empty), ARRAY(SELECT ARRAY[id, k] FROM a ORDER BY 1)
SELECT id, ARRAY(SELECT v FROM b WHERE b.id = a.id ORDER BY part) FROM a
SELECT ARRAY(SELECT NULL::int[])
SELECT ARRAY(SELECT '{}'::int[])
SELECT ARRAY(SELECT 1, 2)
SELECT x[id], x[id:], x[:id], x[2:id], x[:], x[1][1], x[1.6] FROM a, (SELECT '[0:3]={a,b,NULL,d}'::text[] x) t
SELECT x[2][1], x[2], x[1:1], x[2][2:3], x[:][id:], x[1:2][1:2][1:1] FROM a, (SELECT ARRAY[[1, 2, 3], [4, 5, 6]] x) t
SELECT (ARRAY[1, 2])[k], (ARRAY[1, 2])[k:1], (SELECT ARRAY[7] AS seven)[1], (NULL::int[])[1] FROM a
SELECT j['p'], j['p'][-1], j['p']['0']['q'], j[s], j[id] FROM a, jsonb('{"p": [{"q": 1}, 2], "one": 3, "2": 4}') j
SELECT ('[1]'::jsonb)[1.5]
SELECT id[1] FROM a
SELECT (ARRAY[1])[true]
SELECT id, k = ANY ('{10,NULL}'), k <> ALL ('{10,20}'), k > ALL ('{}'), k < ANY (NULL::int[]), k = ALL (ARRAY[10, k]) FROM a
SELECT id, k = ANY ('{1,2,3,4,5,6,7,8,9,10}'), k <> ALL ('{1,2,3,4,5,6,7,8,9,10,NULL}') FROM a
SELECT id FROM a WHERE id = ANY ('{5,1,NULL,1,99}') ORDER BY id DESC --ordered
SELECT id FROM a WHERE id = ANY (ARRAY[1.0, 2.5]) OR s LIKE ANY (ARRAY['it%', '_']) OR c = ANY ('{y}')
SELECT id FROM a WHERE id = ANY (NULL::int8[])
SELECT a.id, b.id FROM b JOIN a ON a.id = ANY (ARRAY[b.id, b.part, 4])
SELECT id FROM a WHERE id = ANY (ARRAY(SELECT id FROM b))
SELECT id FROM b WHERE v = ANY ('{p,r}')
SELECT 1 = ANY (1)
SELECT 1 + ANY ('{1}')
SELECT ARRAY[1] = ANY ('{1}')

-- Functions in FROM
SELECT * FROM generate_series(1, 3)
SELECT g, g.g, pg_catalog.abs(g) FROM generate_series(5, 1, -2) g
SELECT * FROM generate_series(2147483646, 2147483647) x(n), generate_series(9223372036854775806, 9223372036854775807, 5)
SELECT * FROM generate_series(1, 3, 0)
SELECT * FROM generate_series(1, NULL)
SELECT * FROM generate_series(0.5, 2, 0.25), generate_series(1e30, 1e30 + 1) large
SELECT * FROM generate_series(1, 'NaN'::numeric)
SELECT * FROM generate_series(timestamp '2024-01-31', '2024-05-01', '1 month')
SELECT * FROM generate_series(date '2024-01-02', date '2024-01-01', '-6 hours')
SELECT * FROM generate_series(timestamp '2024-01-31', '2024-05-01', '0')
SELECT * FROM unnest(ARRAY[[1, NULL], [3, 4]]) WITH ORDINALITY
SELECT u, u.* FROM unnest(ARRAY['a', 'b']) WITH ORDINALITY u(letter)
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a'], NULL::bool[]) WITH ORDINALITY u
SELECT * FROM ROWS FROM (generate_series(1, 2), abs(-1), unnest(ARRAY[7, 8, 9], ARRAY[1])) r(p, q)
SELECT * FROM generate_subscripts('[3:4][0:1]={{1,2},{3,4}}'::int[], 1, true) p, generate_subscripts(ARRAY[1], 1) q
SELECT * FROM generate_subscripts(ARRAY[1], 2)
SELECT * FROM abs(-2), coalesce(NULL, 1), cast(1 AS text), upper(NULL) u, current_date d WHERE d < '2000-01-01' OR true
SELECT id, g FROM a, generate_series(1, id) g
SELECT id, g FROM a LEFT JOIN generate_series(3, id) g ON g < 5
SELECT id, g FROM a FULL JOIN generate_series(3, 7) g ON g = id
SELECT id, g FROM a RIGHT JOIN generate_series(3, id) g ON true
SELECT id, (SELECT sum(g) FROM generate_series(1, id) g) FROM a
SELECT * FROM generate_series(1, (SELECT max(id) FROM a))
SELECT * FROM generate_series(1, generate_series(1, 2))
SELECT * FROM generate_series(1, count(*))
SELECT * FROM generate_series(1, 2) g(p, q)
SELECT * FROM generate_series(1, 2) g(p int)
SELECT * FROM generate_series(1, 2), generate_series(1, 2)
SELECT e, e.*, v, v.value, (jsonb_each_text('{"z": 0}')).* FROM jsonb_each('{"p": [1, 2]}') e, jsonb_array_elements(e.value) v
SELECT * FROM unnest(ARRAY[(1, 'x'::text), NULL]) u(p int, q text)
SELECT * FROM unnest(ARRAY[(1, 'x'::text)]) u(p int, q int)

-- Set-returning functions in the select list
SELECT id, generate_series(1, id), unnest(ARRAY[s, c]) FROM a
SELECT generate_series(1, generate_series(1, 3)), generate_series(10, 11)
SELECT 10 * generate_series(1, 3) + 1 AS n ORDER BY n DESC LIMIT 2 --ordered
SELECT id, generate_series(1, 2) FROM a ORDER BY id LIMIT 3 --ordered
SELECT unnest(ARRAY[k, 10]) u, count(*) FROM a GROUP BY 1
SELECT unnest(ARRAY[k, 10]) + 1, generate_series(1, count(*)) FROM a GROUP BY unnest(ARRAY[k, 10])
SELECT k, generate_series(1, id) FROM a GROUP BY k
SELECT count(*) FROM (SELECT id, generate_series(1, 3) FROM a) s
SELECT DISTINCT ON (k) k, generate_series(1, id) g FROM a ORDER BY k, g DESC --ordered
SELECT DISTINCT unnest(ARRAY[k, id]) FROM a
SELECT generate_series(1, rank() OVER (ORDER BY k)) FROM a
SELECT id FROM a WHERE id IN (SELECT generate_series(2, 4))
SELECT id FROM a WHERE generate_series(1, 2) = 1
SELECT sum(generate_series(1, 2))
SELECT CASE WHEN true THEN generate_series(1, 2) END
SELECT coalesce(generate_series(1, 2), 1)
SELECT 1 LIMIT generate_series(1, 2)

-- Windows
SELECT id, row_number() OVER (ORDER BY id), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM a WINDOW w AS (ORDER BY k DESC)
SELECT id, ntile(4) OVER w, ntile(9) OVER w, ntile(k) OVER (ORDER BY k DESC, id), lag(s) OVER w, lead(k, 2, 0.5) OVER w, lag(id, k / 10) OVER w FROM a WINDOW w AS (ORDER BY id)
SELECT id, first_value(s) OVER w, last_value(s) OVER w, nth_value(s, 2) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY id)
SELECT id, count(*) OVER (), sum(n) OVER (PARTITION BY k), avg(id) OVER (ORDER BY k), string_agg(s, ',') OVER (ORDER BY id) FROM a
SELECT id, count(k) FILTER (WHERE id > 1) OVER (v ORDER BY id ROWS 1 PRECEDING) FROM a WINDOW u AS (PARTITION BY c), v AS (u)
SELECT id, sum(id) OVER (ORDER BY n RANGE BETWEEN 1.5 PRECEDING AND 'Infinity' FOLLOWING) FROM a
SELECT id, sum(id) OVER (ORDER BY f DESC RANGE BETWEEN 'Infinity' PRECEDING AND 1.5 FOLLOWING) FROM a
SELECT id, sum(id) OVER (ORDER BY f RANGE BETWEEN 'Infinity' FOLLOWING AND UNBOUNDED FOLLOWING) FROM a
SELECT id, sum(id) OVER (ORDER BY k NULLS FIRST RANGE BETWEEN 10 FOLLOWING AND 9223372036854775807 FOLLOWING) FROM a
SELECT d, count(*) OVER (ORDER BY d RANGE '2 months' PRECEDING), count(*) OVER (ORDER BY d::timestamptz DESC RANGE '30 years' PRECEDING) FROM b
SELECT t, count(*) OVER (ORDER BY t RANGE '2 hours' PRECEDING), count(*) OVER (ORDER BY t::timetz RANGE '2 hours' PRECEDING), count(*) OVER (ORDER BY t::interval RANGE '2 hours' PRECEDING) FROM unnest('{1:00,2:30,23:30}'::time[]) t
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 9223372036854775807 PRECEDING AND 1 PRECEDING) FROM a
SELECT k, sum(count(*)) OVER (ORDER BY k), rank() OVER (ORDER BY sum(id)), lag(k + 1) OVER (ORDER BY k) FROM a GROUP BY k HAVING count(*) > 0
SELECT DISTINCT k, count(*) OVER (PARTITION BY k) FROM a ORDER BY count(*) OVER (PARTITION BY k), 1 --ordered
SELECT a.id, b.part, count(*) OVER (PARTITION BY a.id) FROM a JOIN b ON b.id <= a.id
SELECT id, (SELECT max(r) FROM (SELECT sum(b.k) OVER (ORDER BY b.id, part ROWS abs(a.id) PRECEDING) r FROM b) s) FROM a
SELECT id FROM a ORDER BY row_number() OVER (ORDER BY id DESC) LIMIT 2 --ordered
SELECT sum(k) OVER () FROM empty
SELECT count(*) OVER () FROM a WINDOW unused AS (ORDER BY s)
SELECT rank() FROM a
SELECT abs(id) OVER () FROM a
SELECT id FROM a WHERE rank() OVER () = 1
SELECT rank() OVER () FROM a GROUP BY 1
SELECT k FROM a GROUP BY k HAVING rank() OVER () = 1
SELECT rank() OVER (ORDER BY id) FROM a GROUP BY k
SELECT sum(rank() OVER ()) FROM a
SELECT sum(rank() OVER ()) OVER () FROM a
SELECT rank() OVER (ORDER BY rank() OVER ()) FROM a
SELECT count(DISTINCT k) OVER () FROM a
SELECT rank() OVER nope FROM a
SELECT rank() OVER (w ORDER BY id) FROM a WINDOW w AS (ORDER BY k)
SELECT rank() OVER (w) FROM a WINDOW w AS (ROWS 1 PRECEDING)
SELECT 1 FROM a WINDOW w AS (), w AS ()
SELECT count(*) OVER (GROUPS 1 PRECEDING) FROM a
SELECT count(*) OVER (ORDER BY k, id RANGE 1 PRECEDING) FROM a
SELECT count(*) OVER (ORDER BY s RANGE 1 PRECEDING) FROM a
SELECT count(*) OVER (ORDER BY k RANGE 1.5 PRECEDING) FROM a
SELECT count(*) OVER (ORDER BY k RANGE -1 PRECEDING) FROM a
SELECT count(*) OVER (ROWS -1 PRECEDING) FROM a
SELECT count(*) OVER (ROWS NULL PRECEDING) FROM a
SELECT count(*) OVER (ROWS id PRECEDING) FROM a
SELECT ntile(0) OVER () FROM a
SELECT nth_value(id, 0) OVER () FROM a
SELECT g, sum(g * 0.5) OVER w, min(g::text) OVER w, count(nullif(g % 7, 0)) OVER w, avg(g) OVER w, var_samp(g) OVER w FROM generate_series(1, 700) g WINDOW w AS (ORDER BY g / 3 GROUPS BETWEEN 70 PRECEDING AND 150 FOLLOWING EXCLUDE TIES)
SELECT g, sum(round(1e40 / g, g / 100)) OVER w, max(g % 90) OVER w FROM generate_series(1, 300) g WINDOW w AS (ORDER BY g DESC ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)

-- WITH
WITH RECURSIVE r(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT (n + 3) % 7 FROM r) SELECT * FROM r x JOIN r y USING (n)
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT * FROM r LIMIT 4
WITH RECURSIVE r AS (SELECT id, s, ARRAY[id] p FROM a WHERE id = 1 UNION ALL SELECT a.id, r.s || a.s, ARRAY[a.id, p[1]] FROM a JOIN r ON a.id = r.id + 1) SELECT * FROM r
WITH RECURSIVE r AS (SELECT 1 n UNION SELECT x + n FROM loose, (SELECT * FROM r) q WHERE n < 6) SELECT * FROM r
WITH RECURSIVE r AS (SELECT 1 n UNION ALL (WITH w AS (SELECT * FROM r) SELECT p.n + q.n FROM w p, w q WHERE p.n < 20)) SELECT * FROM r
WITH RECURSIVE x AS (SELECT * FROM y), y AS (SELECT 1 UNION SELECT 2) SELECT * FROM x
WITH RECURSIVE r AS (SELECT 'a' t UNION ALL SELECT t || 'b' FROM r WHERE length(t) < 3) SELECT * FROM r
SELECT id, (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < a.id) SELECT sum(p.n * q.n) FROM r p, r q) FROM a
SELECT id, (WITH w AS (SELECT a.k) SELECT (SELECT k FROM w) + (SELECT k FROM w)) FROM a
WITH w AS (SELECT clock_timestamp() t FROM a) SELECT count(*) FROM (TABLE w EXCEPT TABLE w) s
WITH w AS (SELECT 1 / k q, id FROM (VALUES (1, 0)) v(id, k)) SELECT id FROM w
WITH RECURSIVE r AS (SELECT id, s FROM a WHERE id < 2 UNION ALL SELECT a.id, a.s FROM r JOIN a ON a.id IN (2 * r.id, 2 * r.id + 1)) SEARCH DEPTH FIRST BY id, s SET o SELECT * FROM r ORDER BY o --ordered
WITH RECURSIVE r(n, t) AS (SELECT 1, 'x' UNION ALL SELECT 2 * n + x, t FROM r, loose WHERE n < 4) SEARCH BREADTH FIRST BY t, n SET o SELECT * FROM r ORDER BY o --ordered
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT (n + 2) % 5 FROM r) CYCLE n SET looped USING path SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT k FROM a UNION SELECT r.* FROM r WHERE cardinality(p) < 9) SEARCH DEPTH FIRST BY n SET o CYCLE n SET c TO 'Y' DEFAULT 'N' USING p TABLE r
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n FROM r) CYCLE nope SET c USING p TABLE r
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT 1 FROM r) CYCLE n SET n USING p TABLE r
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT 1) CYCLE n SET c USING p TABLE r
WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n FROM (TABLE r) s) CYCLE n SET c USING p TABLE r
WITH RECURSIVE r AS (SELECT * FROM r) SELECT * FROM r
WITH RECURSIVE r AS (SELECT * FROM r UNION SELECT 1) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT p.n FROM r p, r q) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT (SELECT n FROM r)) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT r.n FROM a LEFT JOIN r ON true) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT max(n) FROM r) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION (SELECT 2 EXCEPT SELECT n FROM r)) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n * 1.0 FROM r) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM r ORDER BY 1) SELECT * FROM r
WITH RECURSIVE x AS (SELECT 1 UNION TABLE y), y AS (SELECT 1 UNION TABLE x) TABLE x

-- Grouping sets
SELECT k, c, count(*), GROUPING(k, c), GROUPING(c) FROM a GROUP BY ROLLUP (k, c)
SELECT k, c, id > 2, sum(id), count(DISTINCT s) FROM a GROUP BY CUBE (k, (c, id > 2))
SELECT k + 1, k, (k + 1) * 2, (SELECT k) FROM a GROUP BY GROUPING SETS (k + 1, (k), (), ())
SELECT k, c, count(*) FROM a GROUP BY k, GROUPING SETS (ROLLUP (c), CUBE (k)) HAVING GROUPING(c) = 1 OR c = 'y'
SELECT k, c, count(*) FROM a GROUP BY DISTINCT ROLLUP (k, c), ROLLUP (k)
SELECT k, count(*) FROM empty GROUP BY ROLLUP (k)
SELECT 'all', count(*) FROM a GROUP BY ROLLUP (1)
SELECT s, k FROM a GROUP BY id, ROLLUP (k)
SELECT s FROM a GROUP BY ROLLUP (id)
SELECT k, (SELECT GROUPING(k)), rank() OVER (PARTITION BY GROUPING(k) ORDER BY k) FROM a GROUP BY ROLLUP (k) ORDER BY GROUPING(k), k --ordered
SELECT id, (SELECT count(a.k) + count(*) FROM b GROUP BY ROLLUP (a.id) LIMIT 1) FROM a
SELECT GROUPING(id) FROM a GROUP BY k
SELECT k FROM a WHERE GROUPING(k) = 0 GROUP BY k
SELECT 1 FROM a GROUP BY CUBE (k, k, k, k, k, k, k, k, k, k, k, k), ROLLUP (k)
SELECT count(*) > 0 FROM a GROUP BY clock_timestamp() > '2000-01-01'

-- Ordered sets and outer aggregates
SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY k), percentile_disc(0.5) WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY k DESC) FROM a
SELECT percentile_cont(ARRAY[[0, NULL], [0.9, 1]]) WITHIN GROUP (ORDER BY id * interval '1 day'), percentile_disc(ARRAY[0, 1]) WITHIN GROUP (ORDER BY c) FROM a
SELECT k, percentile_cont(k / 100.0) WITHIN GROUP (ORDER BY id) FILTER (WHERE id <> 2) FROM a GROUP BY k
SELECT mode() WITHIN GROUP (ORDER BY k), percentile_disc(0.5) WITHIN GROUP (ORDER BY k), rank(1) WITHIN GROUP (ORDER BY k), percent_rank(1) WITHIN GROUP (ORDER BY k) FROM empty
SELECT rank(20, 'z') WITHIN GROUP (ORDER BY k DESC, s), dense_rank(25.5) WITHIN GROUP (ORDER BY k), percent_rank(NULL) WITHIN GROUP (ORDER BY k), cume_dist(20) WITHIN GROUP (ORDER BY k) FROM a
SELECT percentile_cont(2) WITHIN GROUP (ORDER BY k) FROM a
SELECT percentile_cont(id) WITHIN GROUP (ORDER BY k) FROM a
SELECT percentile_cont(0.5, k) FROM a
SELECT sum() WITHIN GROUP (ORDER BY k) FROM a
SELECT rank(1, 2) WITHIN GROUP (ORDER BY k) FROM a
SELECT (SELECT max(a.id)) FROM a
SELECT k, (SELECT count(*) FROM b WHERE b.id < (SELECT sum(a.id))) FROM a GROUP BY k
SELECT k FROM a GROUP BY k HAVING EXISTS (SELECT FROM b WHERE b.id = min(a.id))
SELECT id, (SELECT max(a.id)) FROM a
SELECT id FROM a WHERE id = (SELECT max(a.id))
SELECT max((SELECT max(a.id))) FROM a
SELECT * FROM a, LATERAL (SELECT max(a.id)) s

-- Records
SELECT ROW(id, s, c, ARRAY[k, 1], ROW(s, 'a"b\')), ROW(), ROW(NULL), (1, 2)::text FROM a
SELECT a::text, ROW(a.*, 1), (a).s, (a.*)::text, (a).* FROM a
SELECT s, s IS NULL, s IS NOT NULL, (s).x FROM a LEFT JOIN (SELECT x, y FROM loose) s ON x = id OR y = 'w' AND id = 3
SELECT l::text, r::text FROM loose l FULL JOIN b r ON l.x = r.part + 1
SELECT j::text FROM a LEFT JOIN (b JOIN loose ON x = id) j USING (id)
SELECT count(b), count(b.*), count(DISTINCT (a.k, c)), count(DISTINCT a) FROM a LEFT JOIN b USING (id)
SELECT id FROM a WHERE a IS NOT NULL
SELECT l::text, count(*) FROM loose l GROUP BY l ORDER BY l DESC --ordered
SELECT a::text FROM a GROUP BY id
SELECT a::text FROM a GROUP BY k
SELECT p = q, p < q, p <> q, p IS DISTINCT FROM q FROM loose p, loose q
SELECT l = ROW(1, 'u'::text), l IN (SELECT m FROM loose m WHERE x = 2) FROM loose l
SELECT l = ROW(1::int8, 'u'::text) FROM loose l
SELECT l = ROW(1) FROM loose l
SELECT ROW(1, '{}'::json) FROM a, abs(id) ORDER BY ROW('{}'::json, id)
SELECT (r).f2, (ROW(1, 2)).f1, ARRAY[r, r] FROM (SELECT ROW(id, s) r FROM a) t
SELECT row_to_json(a), to_jsonb(b), to_json(ROW(a.id, ROW(v))) FROM a LEFT JOIN b USING (id)
SELECT json_agg(t ORDER BY x, y), (array_agg(t ORDER BY x))[1].y FROM loose t
SELECT (a).nope FROM a
SELECT (id).x FROM a
SELECT id, (id, k) = (SELECT id, k FROM b WHERE b.id = a.id AND part = 1), (id, k) < (SELECT 3, 5) FROM a
SELECT (1, 2) = (SELECT id, k FROM b)
SELECT (1, 2) = (SELECT 1)
SELECT ROW() = ROW()
SELECT id FROM b WHERE (id, part) > (1, 1) ORDER BY id, part --ordered

-- Odds and ends
SELECT k FROM a ORDER BY k FETCH FIRST 1 ROW WITH TIES
SELECT id FROM b ORDER BY id FETCH FIRST 1 ROW WITH TIES
SELECT k FROM a ORDER BY k OFFSET 1 FETCH FIRST 2 ROWS WITH TIES
SELECT k FROM a ORDER BY k FETCH FIRST 0 ROWS WITH TIES
SELECT k FROM a ORDER BY k FETCH FIRST NULL ROWS WITH TIES
SELECT id FROM a ORDER BY k USING >, id USING < --ordered
SELECT id FROM a ORDER BY k USING <=
SELECT u.id, u.* FROM a JOIN b USING (id) AS u
SELECT u.k FROM a JOIN b USING (id) AS u
SELECT make_date(2024, day => 3, month => 2), concat_ws('-', VARIADIC ARRAY[1, 2])
SELECT make_date(2024, day => 3)
SELECT make_date(year => 2024, 1, 1)
SELECT make_date(2024, day => 3, day => 2)
