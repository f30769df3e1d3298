import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.ignite.Ignite;
import org.apache.ignite.IgniteDataStreamer;
import org.apache.ignite.Ignition;
import org.apache.ignite.binary.BinaryObjectBuilder;
import org.apache.ignite.cache.CacheMode;
import org.apache.ignite.cache.QueryEntity;
import org.apache.ignite.cache.QueryIndex;
import org.apache.ignite.configuration.CacheConfiguration;
import org.apache.ignite.configuration.ClientConnectorConfiguration;
import org.apache.ignite.configuration.DataRegionConfiguration;
import org.apache.ignite.configuration.DataStorageConfiguration;
import org.apache.ignite.configuration.IgniteConfiguration;
import org.apache.ignite.spi.communication.tcp.TcpCommunicationSpi;
import org.apache.ignite.spi.discovery.tcp.TcpDiscoverySpi;
import org.apache.ignite.spi.discovery.tcp.ipfinder.vm.TcpDiscoveryVmIpFinder;

/**
 * One Ignite node on loopback, which serves the tables that a folder has as CSV files.
 *
 * <p>It keeps nothing on disk. Caches are replicated, which lets SQL run locally with no step that merges
 * results. Prices are whole cents, which are cheaper for it than decimals. The cache of rows on the heap
 * is left off, since it did not make ranges or scans faster.
 */
public class IgniteNode {
    static final String LOOPBACK = "127.0.0.1";

    static IgniteConfiguration configure(Properties settings) {
        int discovery = Integer.parseInt(settings.getProperty("discovery"));
        var onlyItself = new TcpDiscoveryVmIpFinder().setAddresses(List.of(LOOPBACK + ":" + discovery));
        var region = new DataRegionConfiguration().setMaxSize(12L << 30);
        return new IgniteConfiguration()
            .setWorkDirectory(settings.getProperty("work"))
            .setLocalHost(LOOPBACK)
            .setMetricsLogFrequency(0)
            .setConnectorConfiguration(null)
            .setDiscoverySpi(new TcpDiscoverySpi()
                .setLocalAddress(LOOPBACK).setLocalPort(discovery).setLocalPortRange(0).setIpFinder(onlyItself))
            .setCommunicationSpi(new TcpCommunicationSpi()
                .setLocalAddress(LOOPBACK).setLocalPortRange(0)
                .setLocalPort(Integer.parseInt(settings.getProperty("communication"))))
            .setClientConnectorConfiguration(new ClientConnectorConfiguration()
                .setHost(LOOPBACK).setPortRange(0).setPort(Integer.parseInt(settings.getProperty("clients")))
                .setThreadPoolSize(Runtime.getRuntime().availableProcessors()))
            .setDataStorageConfiguration(new DataStorageConfiguration().setDefaultDataRegionConfiguration(region));
    }

    static Object parse(Class<?> type, String text) {
        return type == Integer.class ? Integer.valueOf(text.replace(".", "")) : text;
    }

    record Column(String name, Class<?> type, boolean indexed) {
        Column(String name, Class<?> type) {
            this(name, type, false);
        }
    }

    /** The key is the file's first column, and is not among {@code columns}. */
    static void load(Ignite ignite, Path folder, String table, Column... columns) throws Exception {
        Path file = folder.resolve(table + ".csv");
        if (!Files.exists(file))
            return;
        var entity = new QueryEntity(Integer.class.getName(), table)
            .setKeyFieldName("id").addQueryField("id", Integer.class.getName(), null);
        for (Column column : columns)
            entity.addQueryField(column.name, column.type.getName(), null);
        entity.setIndexes(Stream.of(columns).filter(Column::indexed).map(c -> new QueryIndex(c.name)).toList());
        ignite.createCache(new CacheConfiguration<>(table)
            .setCacheMode(CacheMode.REPLICATED).setSqlSchema("PUBLIC").setQueryEntities(List.of(entity)));
        try (IgniteDataStreamer<Integer, Object> streamer = ignite.dataStreamer(table);
             Stream<String> lines = Files.lines(file)) {
            streamer.keepBinary(true);
            lines.map(line -> line.split(",")).forEach(fields -> {
                BinaryObjectBuilder row = ignite.binary().builder(table);
                for (int i = 0; i < columns.length; i++)
                    row.setField(columns[i].name, parse(columns[i].type, fields[i + 1]));
                streamer.addData(Integer.valueOf(fields[0]), row.build());
            });
        }
    }

    static long usedBytes(Ignite ignite) {
        return ignite.dataRegionMetrics("default").getTotalUsedSize();
    }

    public static void main(String[] arguments) throws Exception {
        var settings = new Properties();
        try (Reader reader = Files.newBufferedReader(Path.of(arguments[0]))) {
            settings.load(reader);
        }
        Path folder = Path.of(settings.getProperty("tables"));
        try {
            Ignite ignite = Ignition.start(configure(settings));
            long before = usedBytes(ignite);
            load(ignite, folder, "accounts", new Column("branch", Integer.class),
                new Column("balance", Integer.class), new Column("price", Integer.class),
                new Column("note", String.class));
            load(ignite, folder, "transfers", new Column("payer", Integer.class, true),
                new Column("payee", Integer.class), new Column("amount", Integer.class));
            load(ignite, folder, "sbtest1", new Column("k", Integer.class), new Column("c", String.class),
                new Column("pad", String.class));
            System.out.println("tables take " + (usedBytes(ignite) - before) + " bytes");
        } catch (Exception error) {
            error.printStackTrace();
            System.exit(1); // Ignite's threads would keep the process alive.
        }
    }
}
