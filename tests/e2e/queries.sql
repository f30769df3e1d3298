-- One query a line, over the tables in test_queries.py. Row order counts where a line ends in --ordered.

-- Names
SELECT FROM a
SELECT a.*, other.a.z FROM a JOIN b USING (id), other.a
SELECT public.a.id, other.a.z FROM public.a JOIN other.a ON true
SELECT * FROM a x(one, two) WHERE two = 10
SELECT * FROM loose x(p, q, r)
SELECT id FROM a, b
SELECT a.nope FROM a
SELECT a.id FROM a x
SELECT * FROM a, a
SELECT *
SELECT * FROM a_pkey
SELECT * FROM nowhere.a
SELECT * FROM a, b JOIN loose ON a.id = x
SELECT * FROM a, (SELECT a.id) s
SELECT s.id FROM (SELECT id, k AS id FROM a) s
SELECT j.id, j.v FROM (a JOIN b USING (id)) j
SELECT a.id FROM (a JOIN b USING (id)) j
SELECT 1::int8, k::text, (SELECT max(id) FROM b), (SELECT 1)::text, EXISTS (SELECT), CASE WHEN true THEN 1 ELSE k END, CASE WHEN true THEN 1 END, nullif(1, 2), least(1), -k FROM a
SELECT (SELECT * FROM (SELECT 1 AS inner_name) s), CASE 1 + k WHEN 1 THEN 1 ELSE (SELECT 2 AS two) END FROM a
SELECT current_date > '2020-01-01', current_timestamp(0) = localtimestamp(0), current_schema
TABLE loose

-- Logic
SELECT id, k > 10 AND n > 1, k > 10 OR n > 1, NOT k > 10, (k > 10) IS NOT TRUE, (k > 10) IS FALSE, (k > 10) IS UNKNOWN FROM a
SELECT id, k IS DISTINCT FROM 10, k IS NOT DISTINCT FROM NULL, (k, s) IS DISTINCT FROM (10, 'one'), (k, n) IS NULL, (k, id) IS NOT NULL FROM a
SELECT id, k IN (10, NULL), k NOT IN (10, 20), k IN (id * 10, 20.0), n IN (1, 2.5), c IN ('x', 'zz '), '10' IN (k, 5), f IN (0, 'NaN') FROM a
SELECT id, k IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10), k IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, NULL), n NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10) FROM a
SELECT id, k BETWEEN 10 AND 20, k NOT BETWEEN 20 AND 10, k BETWEEN SYMMETRIC 20 AND 10, k NOT BETWEEN SYMMETRIC 20 AND NULL FROM a
SELECT id, (k, id) < (20, 3), (k, id) >= (20, 3), (k, id) = (10, 1), (k, id) <> (10, 1), (id, k) IN ((1, 10), (4, 1)) FROM a
SELECT id, CASE k + 0 WHEN 10 THEN 'ten' WHEN CASE id + 0 WHEN 3 THEN 20 END THEN 'nested' WHEN 20 THEN 'twenty' END FROM a
SELECT nullif(k + 0, 10), nullif(k, 10.0), nullif(c, 'x'), coalesce(k, n, f), greatest(k, id, NULL), least(s, 'p') FROM a
SELECT CASE WHEN k = 10 THEN 0 ELSE 100 / (k - 10) END, coalesce(id, 1 / (id - id)) FROM a
SELECT CASE WHEN false THEN 1 / 0 ELSE 1 END, coalesce(1, 1 / 0) FROM a
SELECT CASE WHEN id > 100 THEN 1 / 0 ELSE 1 END FROM a
SELECT count(*) FROM (SELECT 1 / (id - id) FROM a) s
SELECT 1 WHERE 1
SELECT 1 WHERE 'yes'
SELECT NULL, 'a', NULL IS NULL, 'a' = 'a' WHERE NOT NULL IS NOT NULL
SELECT (1, 2) = (1, 2, 3)
SELECT CASE WHEN true THEN 1 ELSE s END FROM a
SELECT id FROM a WHERE k IN (1, s)
SELECT $1

-- Keys and indexes
SELECT id FROM a WHERE id = 3::int8 OR id = 2.0
SELECT id FROM a WHERE id = 5000000000
SELECT id FROM a WHERE id < 5000000000 AND 1 < id AND id > 0
SELECT id FROM a WHERE id > 4 AND id < 2
SELECT id FROM a WHERE id = 1 AND id = 2
SELECT id FROM a WHERE id > NULL
SELECT id FROM a WHERE id IN (3, 1, 3, NULL, 9) ORDER BY id DESC --ordered
SELECT id FROM a WHERE k < 30
SELECT id FROM a WHERE k >= 20
SELECT id FROM a WHERE k IS NULL AND n IS NULL
SELECT id FROM a WHERE k = 10 AND n = 1
SELECT id FROM a WHERE k IN (20, 10) AND n >= 1 ORDER BY k DESC, n, id --ordered
SELECT k FROM a ORDER BY k LIMIT 10 --ordered
SELECT k FROM a ORDER BY k DESC NULLS LAST LIMIT 10 --ordered
SELECT id, part FROM b WHERE id = 1 ORDER BY part DESC --ordered
SELECT id, part FROM b WHERE id >= 1 ORDER BY id, part DESC LIMIT 3 --ordered
SELECT id FROM b WHERE v IN ('p', 'r') OR v IS NULL
SELECT id FROM b WHERE v IS NULL
SELECT id FROM b WHERE id::int2 = 1 AND v::char(1) = 'p '

-- Joins
SELECT * FROM a JOIN b USING (id)
SELECT * FROM a NATURAL JOIN b
SELECT * FROM a NATURAL JOIN loose
SELECT * FROM a RIGHT JOIN b USING (k, id)
SELECT * FROM a FULL JOIN b USING (k)
SELECT k, count(*) FROM a FULL JOIN b USING (k) FULL JOIN (SELECT x * 10 AS k FROM loose) l USING (k) GROUP BY k
SELECT * FROM a FULL JOIN b ON a.id = b.id AND b.part = 2 WHERE a.id IS DISTINCT FROM 3
SELECT * FROM a FULL JOIN empty USING (id)
SELECT * FROM empty FULL JOIN a USING (id)
SELECT * FROM a JOIN b USING (s)
SELECT * FROM a JOIN b USING (id, id)
SELECT x.id, y.id FROM a x JOIN a y ON x.n = y.n AND x.f = y.f AND x.c = y.c
SELECT a.id, b.part FROM a LEFT JOIN b ON a.id = b.id AND a.k = 10 WHERE b.part IS NULL OR b.part > 1
SELECT a.id, b.part FROM a LEFT JOIN b ON false
SELECT a.id, one FROM a LEFT JOIN (SELECT id, 1 AS one FROM b) s USING (id)
SELECT a.id, b.part, x FROM a LEFT JOIN (b JOIN loose ON x = b.id) ON a.k = b.k
SELECT a.id, b.part, x FROM a LEFT JOIN (b LEFT JOIN loose ON x = b.id) ON a.id = b.id AND x IS NULL
SELECT a.id, b.part, x FROM a LEFT JOIN b ON a.id = b.id JOIN loose ON x = coalesce(b.part, 2)
SELECT a.id, s.* FROM a, LATERAL (SELECT count(*), max(v) FROM b WHERE b.k = a.k) s
SELECT a.id, s.* FROM a LEFT JOIN LATERAL (SELECT part FROM b WHERE b.id = a.id ORDER BY d DESC LIMIT 1) s ON true
SELECT a.id, v FROM a, LATERAL (VALUES (a.k), (a.id)) s(v)
SELECT a.id, v FROM a, LATERAL (SELECT a.k UNION SELECT a.id * 10) s(v)
SELECT * FROM a RIGHT JOIN LATERAL (SELECT a.id) s ON true

-- Subqueries
SELECT (SELECT id FROM a)
SELECT (SELECT id, k FROM a)
SELECT (SELECT id FROM empty), (SELECT s FROM a WHERE id = 1) || (SELECT s FROM a WHERE id = 2)
SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT v FROM b WHERE b.id = a.id ORDER BY a.k - part LIMIT 1) FROM a
SELECT id, (SELECT (SELECT count(*) FROM loose WHERE x = a.id AND x = b.part) FROM b WHERE b.id = 2) FROM a
SELECT id, (SELECT sum(q) FROM (SELECT part AS q FROM b WHERE b.id = a.id) s JOIN loose ON x = q) FROM a
SELECT id, CASE WHEN id > 100 THEN (SELECT id FROM b) END FROM a
SELECT id, k IN (SELECT k FROM b), k NOT IN (SELECT k FROM b WHERE k > 0), k IN (SELECT k FROM empty), n IN (SELECT id FROM b) FROM a
SELECT id, (id, k) IN (SELECT id, k FROM b), (id, k) NOT IN (SELECT id, k FROM b) FROM a
SELECT id, k > ALL (SELECT k FROM b WHERE k < 20), k < ANY (SELECT k FROM b), k = ALL (SELECT k FROM empty), k <> ALL (SELECT k FROM b WHERE b.id = a.id) FROM a
SELECT id FROM a WHERE NOT EXISTS (SELECT 1 / (part - part) FROM b WHERE b.k = a.k)
SELECT id FROM a WHERE id IN (SELECT id, k FROM b)
SELECT id FROM a WHERE id = (SELECT max(id) FROM a)
SELECT id, (SELECT part FROM b ORDER BY id, part LIMIT 1 OFFSET abs(a.id)) FROM a
WITH t(p) AS (SELECT k FROM a), a AS (SELECT p + 1 AS p FROM t) SELECT * FROM t JOIN a USING (p) UNION ALL SELECT * FROM a
WITH unused AS (SELECT nope) SELECT 1
WITH t AS (SELECT 1), t AS (SELECT 2) SELECT 1
SELECT id, (WITH t AS (SELECT a.k) SELECT (SELECT k FROM t) FROM b a LIMIT 1) FROM a

-- Grouping
SELECT count(*), count(k), sum(k), avg(k), min(s), max(c), bool_or(k > 20) FROM a
SELECT count(*), sum(k), max(k) FROM empty
SELECT k, count(*) FROM empty GROUP BY k
SELECT count(*) FROM a GROUP BY n
SELECT count(*) FROM a GROUP BY f, c
SELECT count(DISTINCT n), count(DISTINCT f), count(DISTINCT c), sum(DISTINCT k), count(*) FILTER (WHERE k > 10) FROM a
SELECT k, string_agg(s, ',' ORDER BY id DESC), string_agg(DISTINCT c::text, '/') FROM a GROUP BY k
SELECT string_agg(DISTINCT v, '' ORDER BY v DESC) FROM b
SELECT string_agg(DISTINCT s, '' ORDER BY id) FROM a
SELECT k / 20 AS band, k / 20 + 1, sum(id) FROM a GROUP BY band HAVING sum(id) > 0
SELECT k / 20 AS k, count(*) FROM a GROUP BY k
SELECT a.id, s, count(b.id) FROM a LEFT JOIN b USING (k) GROUP BY a.id
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k), max(id) IN (SELECT id FROM b) FROM a GROUP BY 1
SELECT k, (SELECT count(*) FROM b WHERE b.id = a.id) FROM a GROUP BY 1
SELECT 1 FROM a HAVING true
SELECT 1 FROM a GROUP BY ()
SELECT k, s FROM a GROUP BY (k, s)
SELECT k FROM a GROUP BY k ORDER BY sum(id), k --ordered
SELECT k, s FROM a GROUP BY k
SELECT part, v FROM b GROUP BY id
SELECT k FROM a GROUP BY k + 1
SELECT sum(count(*)) FROM a
SELECT 1 FROM a WHERE count(*) > 1
SELECT count(*) FROM a GROUP BY 1
SELECT k FROM a GROUP BY 'k'
SELECT abs(DISTINCT k) FROM a
SELECT count() FROM a

-- Order, DISTINCT and limits
SELECT id FROM a ORDER BY n DESC, f, id --ordered
SELECT id FROM a ORDER BY f NULLS FIRST, s DESC --ordered
SELECT -id AS id FROM a ORDER BY id --ordered
SELECT -id AS id FROM a ORDER BY a.id --ordered
SELECT id AS x, k AS x FROM a ORDER BY x
SELECT id FROM a ORDER BY s LIMIT 2 OFFSET 1 --ordered
SELECT id FROM a ORDER BY s LIMIT 9223372036854775807 OFFSET 4 --ordered
SELECT id FROM a ORDER BY id LIMIT 1.6 --ordered
SELECT * FROM (SELECT id FROM a ORDER BY s LIMIT 3) s WHERE id > 1
SELECT id FROM a LIMIT -1
SELECT id FROM a OFFSET -1
SELECT id FROM a LIMIT id
SELECT id FROM a LIMIT true
SELECT DISTINCT k, c FROM a ORDER BY c DESC, k --ordered
SELECT count(*) FROM (SELECT DISTINCT n FROM a) s
SELECT DISTINCT k FROM a ORDER BY id
SELECT DISTINCT ON (k) id FROM a ORDER BY k, id DESC --ordered
SELECT DISTINCT ON (k, c) k FROM a ORDER BY c --ordered
SELECT DISTINCT ON (k) id FROM a ORDER BY id

-- Set operations and VALUES
SELECT k FROM a UNION SELECT k FROM b ORDER BY k DESC LIMIT 3 --ordered
SELECT id, s FROM a UNION ALL SELECT 1.5, v FROM b UNION ALL SELECT NULL, 'x'
SELECT '1' UNION SELECT 2
SELECT NULL UNION SELECT NULL UNION SELECT 1
SELECT k FROM a INTERSECT SELECT k FROM b
SELECT k FROM a INTERSECT ALL SELECT k FROM b
SELECT k FROM a EXCEPT SELECT k FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM b
SELECT count(*) FROM (SELECT * FROM loose UNION SELECT * FROM loose) s
(SELECT id FROM a ORDER BY s LIMIT 1) UNION (SELECT id FROM a ORDER BY s DESC LIMIT 1)
SELECT id FROM a UNION SELECT id, k FROM b
SELECT id FROM a UNION SELECT v FROM b
SELECT id FROM a UNION SELECT id FROM b ORDER BY id + 1
VALUES (1, 'a'), (2.5, NULL), ((SELECT max(k) FROM a), 'c') ORDER BY column1 DESC --ordered
VALUES (1), (1, 2)
