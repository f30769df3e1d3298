"""Prints what Django sees of the shop. Arguments: the server's URL."""

import datetime
import io
import sys
import urllib.parse

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection, models, transaction
from django.db.models.functions import TruncMonth

url = urllib.parse.urlsplit(sys.argv[1])
database = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "NAME": url.path[1:]}
settings.configure(
    DATABASES={
        "default": {"ENGINE": "django.db.backends.postgresql", "TIME_ZONE": "Europe/Paris", **database}
    },
    INSTALLED_APPS=["django.contrib.postgres"],
    USE_TZ=True,
)
django.setup()
print("version:", django.__version__)

written = io.StringIO()
names = sorted(connection.introspection.table_names(include_views=True))
call_command("inspectdb", *names, include_views=True, stdout=written)
print(written.getvalue())
with connection.cursor() as cursor:
    for name in names:
        print("constraints:", sorted(connection.introspection.get_constraints(cursor, name).items()))


class Customer(models.Model):
    email = models.CharField(max_length=120)
    prefs = models.JSONField(null=True)

    class Meta:
        app_label, db_table = "shop", "customers"


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.DO_NOTHING, null=True)
    status = models.CharField(max_length=12)
    total = models.DecimalField(max_digits=14, decimal_places=2)
    placed_at = models.DateTimeField()

    class Meta:
        app_label, db_table = "shop", "orders"


print("get:", Customer.objects.get(pk=7).email)
orders = Order.objects.order_by("id")
since = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
with transaction.atomic(), transaction.atomic():
    for query in [
        orders.filter(status__in=["paid", "new"], placed_at__gte=since, customer__email__icontains="A")[
            2:9
        ].values_list("id", "customer__email", "total", "placed_at"),
        orders.filter(placed_at__week_day=2)
        .values_list(TruncMonth("placed_at"))
        .annotate(models.Sum("total"), models.Count("customer", distinct=True))
        .order_by(TruncMonth("placed_at")),
        Customer.objects.filter(models.Exists(orders.filter(customer=models.OuterRef("pk"), total__gt=100)))
        .exclude(prefs__has_key="none")
        .order_by("id")
        .values_list("id", "prefs"),
    ]:
        print("rows:", list(query))
print("iterated:", [order.total for order in orders.iterator(chunk_size=40)])
