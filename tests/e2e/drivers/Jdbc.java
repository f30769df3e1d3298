// Prints what JDBC sees of the shop. Arguments: the server's URL, as JDBC writes it.
import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDate;
import java.util.*;

public class Jdbc {
    // Counts of rows and pages are the server's own.
    static final Set<String> UNLIKE = Set.of("CARDINALITY", "PAGES");

    static String show(Object value) throws SQLException {
        if (value instanceof Array array) return Arrays.toString((Object[]) array.getArray());
        return value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value);
    }

    static void print(String label, ResultSet rows) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|", label + ": ", "");
            for (int i = 1; i <= columns.getColumnCount(); i++)
                if (!UNLIKE.contains(columns.getColumnLabel(i).toUpperCase())) line.add(show(rows.getObject(i)));
            System.out.println(line);
        }
        rows.close();
    }

    // From the sixth execution on, the statement is named and its results are binary.
    static void repeat(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int round = 1; round <= 8; round++) {
                for (int i = 0; i < parameters.length; i++) statement.setObject(i + 1, parameters[i]);
                print("round " + round, statement.executeQuery());
            }
            ParameterMetaData types = statement.getParameterMetaData();
            for (int i = 1; i <= types.getParameterCount(); i++)
                System.out.println("parameter: " + types.getParameterTypeName(i));
        }
    }

    static void read(Connection connection) throws SQLException {
        repeat(connection, "SELECT * FROM customers WHERE id = ?", 7);
        repeat(connection, "SELECT * FROM products WHERE id = ANY (?) AND price > ? ORDER BY id",
               connection.createArrayOf("int4", new Integer[] {1, 2, 3}), new BigDecimal("0.50"));
        repeat(connection, "SELECT * FROM orders WHERE status = ? AND placed_at > ? ORDER BY id LIMIT ?", "paid",
               Timestamp.valueOf("2020-01-01 00:00:00"), 3L);
        repeat(connection, "SELECT * FROM stock WHERE counted_at > ? AND ? ORDER BY 1, 2 LIMIT 3",
               LocalDate.of(2020, 1, 1), true);
        repeat(connection, "SELECT * FROM payments WHERE id > ? ORDER BY id LIMIT 3", new UUID(0, 0));
        repeat(connection, "SELECT ?::mood, ARRAY['ok'::mood]", "sad");

        connection.setAutoCommit(false);
        connection.setReadOnly(true);
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(7);
            print("fetched", statement.executeQuery("SELECT id, total FROM orders ORDER BY id"));
            Savepoint savepoint = connection.setSavepoint();
            try {
                statement.execute("DELETE FROM orders");
            } catch (SQLException refusal) {
                System.out.println("write: " + refusal.getSQLState());
            }
            connection.rollback(savepoint);
            statement.setMaxRows(2);
            print("limited", statement.executeQuery("SELECT id FROM orders ORDER BY id"));
        }
        connection.commit();
        connection.setAutoCommit(true);
    }

    static void describeResult(Connection connection, String table) throws SQLException {
        ResultSetMetaData columns = connection.prepareStatement("SELECT *, 1 AS one FROM " + table).getMetaData();
        for (int i = 1; i <= columns.getColumnCount(); i++)
            System.out.println("result column: " + List.of(
                columns.getTableName(i), columns.getColumnName(i), columns.getColumnTypeName(i),
                columns.getColumnType(i), columns.getPrecision(i), columns.getScale(i), columns.isNullable(i),
                columns.isAutoIncrement(i)));
    }

    static void describe(Connection connection) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        print("schema", database.getSchemas());
        print("table", database.getTables(null, null, "%", new String[] {"TABLE", "VIEW", "INDEX"}));
        for (String schema : List.of("public", "Back Office"))
            print("column", database.getColumns(null, schema, "%", "%"));
        for (String table : List.of("orders", "order_items", "customers", "defaults", "every_type", "big_orders")) {
            print("key", database.getPrimaryKeys(null, "public", table));
            print("index", database.getIndexInfo(null, "public", table, false, true));
            print("foreign key", database.getImportedKeys(null, "public", table));
            print("identifier", database.getBestRowIdentifier(null, "public", table, 0, false));
            describeResult(connection, table);
        }
        Set<String> types = new TreeSet<>();
        for (ResultSet rows = database.getTypeInfo(); rows.next();)
            if (!rows.getString(1).startsWith("_") && rows.getInt(2) != Types.DISTINCT)
                types.add(rows.getString(1) + " " + rows.getInt(2));
        System.out.println("types: " + types);
        System.out.println("keywords: " + database.getSQLKeywords());
        System.out.println("limits: " + database.getMaxColumnNameLength() + " " + database.getMaxColumnsInIndex());
        connection.setSchema("Back Office");
        System.out.println("session: " + connection.getSchema() + " " + connection.isValid(60));
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            read(connection);
            describe(connection);
        }
    }
}
