// Runs a name node and a data node with the settings in a properties file. See hdfs.sh.
import java.io.File;
import java.io.FileReader;
import java.util.Properties;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

class Hdfs {
    public static void main(String[] arguments) throws Exception {
        var settings = new Properties();
        settings.load(new FileReader(arguments[0]));
        var configuration = new HdfsConfiguration();
        settings.forEach((name, value) -> configuration.set((String) name, (String) value));
        DefaultMetricsSystem.setMiniClusterMode(true);
        if (!new File(configuration.get("hadoop.tmp.dir")).exists())
            NameNode.format(configuration);
        var names = NameNode.createNameNode(new String[0], configuration);
        DataNode.createDataNode(new String[0], configuration);
        while (names.isInSafeMode() || names.getNamesystem().getCapacityRemaining() == 0)
            Thread.sleep(100);
        System.out.println("HDFS is ready");
        names.join();
    }
}
