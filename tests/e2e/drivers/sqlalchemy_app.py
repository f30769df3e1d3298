"""Prints what SQLAlchemy 1.4 or 2 sees of the shop. Arguments: the server's URL, as SQLAlchemy writes it."""

import sys
import warnings

import sqlalchemy as sql
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session
from sqlalchemy.schema import CreateIndex, CreateTable

# Of types and indexes that it cannot reflect from PostgreSQL either.
warnings.simplefilter("ignore", sql.exc.SAWarning)
print("version:", sql.__version__)
engine = sql.create_engine(sys.argv[1], pool_pre_ping=True, future=True)

inspector = sql.inspect(engine)
print("schemas:", inspector.get_schema_names())
print("enums:", inspector.get_enums("*"))
print("sequences:", inspector.get_sequence_names())
for schema in None, "Back Office":
    for name in sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema)):
        for part in "columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints":
            print(f"{part}:", name, getattr(inspector, f"get_{part}")(name, schema))
        print(
            "more:", inspector.get_check_constraints(name, schema), inspector.get_table_comment(name, schema)
        )

metadata = sql.MetaData()
metadata.reflect(engine, only=["customers", "orders", "products", "defaults"])
for table in metadata.sorted_tables:
    print("table:", CreateTable(table).compile(engine))
    print("index:", sorted(str(CreateIndex(index).compile(engine)) for index in table.indexes))

base = automap_base(metadata=metadata)
base.prepare()
Customer, Order, Product = base.classes.customers, base.classes.orders, base.classes.products
with Session(engine) as session:
    print("get:", session.get(Customer, 7).email)
    spent = sql.func.sum(Order.total).label("spent")
    for query in [
        sql.select(Customer.full_name, spent)
        .join(Order, Order.customer_id == Customer.id)
        .where(Order.status.in_(["paid", "shipped"]), Customer.email.ilike("%@%"))
        .group_by(Customer.id)
        .order_by(spent.desc(), Customer.id)
        .limit(5),
        sql.select(Product.id, Product.tags, Product.attrs)
        .where(Product.attrs.contains({}), Product.price.between(1, 500))
        .order_by(Product.id)
        .limit(5),
        sql.select(Order.id, Order.placed_at).order_by(Order.id).execution_options(yield_per=40),
    ]:
        for row in session.execute(query):
            print("row:", row)
