-- Definitions that the shop lacks. Both servers load this after shop/schema.sql.
CREATE SCHEMA "Back Office";
CREATE TYPE mood AS ENUM ('sad', 'ok', 'it''s great');
CREATE TYPE "Back Office"."Grade" AS ENUM ('b', 'a');
CREATE TABLE every_type (
    a bool, b int2, c int4, d int8, e float4, f float8, g numeric, h numeric(7), i numeric(7,-2), j text,
    k varchar, l varchar(9), m char, n bpchar, o name, p bytea, q uuid, r date, s time(2), t timetz,
    u timestamp(0), v timestamptz(3), w interval, x interval day to second(3), y interval year, z interval(2),
    aa json, ab jsonb, ac jsonpath, ad oid, ae "char", af int4[], ag varchar(5)[], ah numeric(4,1)[], ai mood,
    aj mood[], ak "Back Office"."Grade", al text COLLATE "C", am varchar(3) COLLATE "sv_SE"
);
CREATE TABLE defaults (
    id int CONSTRAINT own_name PRIMARY KEY,
    a int2 DEFAULT -1, b int8 DEFAULT 7 NOT NULL, c int8 DEFAULT 5000000000, d numeric(5,2) DEFAULT 1.50,
    e float8 DEFAULT -0.5, f numeric DEFAULT 0, g bool DEFAULT true, h text DEFAULT 'it''s \',
    i varchar(5) DEFAULT 'new', j char(2) DEFAULT 'x', k date DEFAULT '2024-01-31',
    l timestamptz DEFAULT '2024-01-31 12:00+02', m jsonb DEFAULT '{"a":1}', n int[] DEFAULT '{}',
    o mood DEFAULT 'ok', p interval DEFAULT '90 min', q text DEFAULT NULL,
    UNIQUE (b, a), CONSTRAINT "Only One" UNIQUE (h)
);
CREATE TABLE "Back Office".orders ("select" int, "Two Words" text UNIQUE, grade "Back Office"."Grade");
CREATE INDEX ON "Back Office".orders ("select" DESC NULLS LAST, "Two Words" NULLS FIRST, grade, "select");
CREATE INDEX ON every_type USING hash (l);
CREATE INDEX ON every_type (o, af, ai, am, j COLLATE "de_DE");
CREATE UNIQUE INDEX ON customers (lower(email), id);
CREATE INDEX ON orders ((ship_to ->> 'city')) WHERE status IN ('new', 'paid') AND total > 0;
CREATE VIEW big_orders AS SELECT id, total, status FROM orders WHERE total > 100;
