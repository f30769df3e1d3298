// Prints what node-postgres sees of the shop. Arguments: the server's URL.
const { Pool } = require("pg");
const Cursor = require("pg-cursor");

const print = (label, value) => console.log(`${label}: ${JSON.stringify(value)}`);

async function main() {
    const pool = new Pool({ connectionString: process.argv[2], max: 4, statement_timeout: 60000 });
    for (const [text, ...values] of [
        ["SELECT * FROM customers WHERE id = $1", 7],
        ["SELECT * FROM products WHERE id = ANY ($1) AND price > $2 ORDER BY id", [1, 2, 3], 0.5],
        ["SELECT * FROM orders WHERE placed_at > $1 ORDER BY id LIMIT $2", new Date(0), 3],
        ["SELECT * FROM stock WHERE $1 ORDER BY 1, 2 LIMIT 3", true],
        ["SELECT count(*) FROM products WHERE attrs @> $1 OR thumb = $2", {}, Buffer.from([0, 255])],
        ["SELECT * FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position", "stock"],
    ]) {
        const { rows, fields } = await pool.query(text, values);
        print("types", fields.map((field) => [field.name, field.dataTypeID, field.dataTypeModifier]));
        rows.forEach((row) => print("row", row));
    }
    const named = (id) => pool.query({ name: "total", text: "SELECT total FROM orders WHERE id >= $1 ORDER BY id LIMIT 1", values: [id] });
    print("named", (await Promise.all([...Array(20).keys()].map(named))).map((result) => result.rows));
    print("script", (await pool.query("SELECT 1 AS a; SELECT 'b' AS b")).map((result) => result.rows));
    await pool.query("SELECT 1 / $1", [0]).catch((error) => print("error", error.code));

    const client = await pool.connect();
    const cursor = client.query(new Cursor("SELECT id FROM customers WHERE id > $1 ORDER BY id", [3]));
    for (let rows; (rows = await cursor.read(25)).length > 0; ) print("fetched", rows);
    await cursor.close();
    client.release();
    await pool.end();
}

main();
