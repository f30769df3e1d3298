# The service's options. `ectype serve --help` lists them all.
data: /var/lib/ectype

# Where the changes come from: PostgreSQL itself, or a Debezium connector's topics.
#source: postgres://USER:PASSWORD@HOST/DATABASE
#kafka: localhost:9092
#topic-prefix: shop

# Without users, the node listens on loopback only, and every user of this machine is its administrator.
# Add one with: ectype user add NAME --role administrator --users /etc/ectype/users
#users: /etc/ectype/users
#tls-cert: /etc/ectype/node.crt
#tls-key: /etc/ectype/node.key
#listen: 0.0.0.0:5439
#http: 0.0.0.0:9439
