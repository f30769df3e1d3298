// Prints what pgx sees of the shop. Arguments: the server's URL.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgconn"
	"github.com/jackc/pgx/v4"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func show(label string, rows pgx.Rows) {
	for rows.Next() {
		fmt.Printf("%s: %s\n", label, must(json.Marshal(must(rows.Values()))))
	}
	must(0, rows.Err())
}

func main() {
	ctx := context.Background()
	connection := must(pgx.Connect(ctx, os.Args[1]))
	defer connection.Close(ctx)

	// The second round finds its statements prepared.
	for round := 0; round < 2; round++ {
		for _, query := range [][]any{
			{"SELECT * FROM customers WHERE id = $1", 7},
			{"SELECT * FROM products WHERE id = ANY ($1) AND price > $2 ORDER BY id", []int32{1, 2, 3}, 0.5},
			{"SELECT * FROM orders WHERE placed_at > $1 ORDER BY id LIMIT $2", time.Unix(0, 0), 3},
			{"SELECT * FROM stock WHERE $1 AND lead_time > $2 ORDER BY 1, 2 LIMIT 3", true, time.Hour},
			{"SELECT count(*) FROM products WHERE attrs @> $1 OR thumb = $2", map[string]any{}, []byte{0, 255}},
			{"SELECT $1::mood, 'orders'::regclass", "ok"},
		} {
			show("row", must(connection.Query(ctx, query[0].(string), query[1:]...)))
		}
	}
	show("simple", must(connection.Query(ctx, "SELECT email FROM customers WHERE id = $1", pgx.QuerySimpleProtocol(true), 7)))

	transaction := must(connection.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}))
	batch := &pgx.Batch{}
	for id := 1; id <= 20; id++ {
		batch.Queue("SELECT full_name FROM customers WHERE id = $1", id)
	}
	results := transaction.SendBatch(ctx, batch)
	for id := 1; id <= 20; id++ {
		show("batch", must(results.Query()))
	}
	must(0, results.Close())
	var refusal *pgconn.PgError
	if _, err := transaction.Exec(ctx, "DELETE FROM orders"); errors.As(err, &refusal) {
		fmt.Println("write:", refusal.Code)
	}
	must(0, transaction.Rollback(ctx))
}
