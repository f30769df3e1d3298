// Written by ectype, and the same for every job but for the last line. That line gives the path of the job's
// plan in hexadecimal. Names and values come only from the plan and the files of rows, so none is ever code.
object EctypeLoad {
  import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
  import java.io.{File, IOException}
  import org.apache.hadoop.fs.Path
  import org.apache.spark.sql.{Column, DataFrame, SparkSession}
  import org.apache.spark.sql.functions.{col, lit, substring, unhex}
  import org.apache.spark.sql.types.{StringType, StructField, StructType}

  val json = new ObjectMapper()

  def items(list: JsonNode): List[JsonNode] = (0 until list.size).map(list.get(_)).toList

  def check(holds: Boolean, problem: String): Unit = if (!holds) throw new IOException(problem)

  // Spark reads a path as a pattern.
  def literally(path: Path): String = path.toString.replaceAll("""[\\\[\]{}*?]""", """\\$0""")

  class Table(spark: SparkSession, plan: JsonNode, table: JsonNode) {
    def text(key: String): String = table.get(key).asText
    def fileSystem(path: Path) = path.getFileSystem(spark.sparkContext.hadoopConfiguration)

    val appends = table.get("appends").asBoolean
    val rowCount = table.get("rows").asLong
    val columns = items(table.get("columns"))
    val fs = fileSystem(new Path(text("path")))
    val home = fs.makeQualified(new Path(text("path")))
    val fresh = home.suffix(".ectype-new")
    val old = home.suffix(".ectype-old")
    val local = new Path(new File(text("file")).toURI)
    val uploaded = Option(plan.get("upload").textValue).map(new Path(_, local.getName))

    def chosen(key: String): List[Int] = items(table.get(key)).map(_.asInt)
    def names(key: String): String = chosen(key).map(columns(_).get("name").asText).mkString(",")
    def isHudi: Boolean = fs.exists(new Path(home, ".hoodie/hoodie.properties"))
    def move(from: Path, to: Path): Unit = check(fs.rename(from, to), s"could not rename $from to $to")

    def prepare(): Unit = {
      if (fs.exists(old) && !fs.exists(home)) move(old, home) // A job was killed within its swap.
      check(isHudi || !appends, s"there is no Hudi table at $home")
      check(isHudi || !fs.exists(home) || fs.listStatus(home).isEmpty, s"$home is not empty, and is not a Hudi table")
      for (leftover <- List(fresh, old))
        check(!fs.exists(leftover) || fs.delete(leftover, true), s"could not remove $leftover")
      uploaded.foreach(to => fileSystem(to).copyFromLocalFile(false, true, local, to))
    }

    // Each line is an object of strings, whose keys are the places of the columns.
    def texts: DataFrame = spark.read
      .schema(StructType(columns.indices.map(at => StructField(at.toString, StringType))))
      .option("mode", "FAILFAST")
      .json(literally(uploaded.getOrElse(local)))

    // An empty table may have no columns yet.
    lazy val oldTypes: Map[String, String] =
      if (!appends) Map()
      else spark.read.format("hudi").load(home.toString).schema.map(f => f.name -> f.dataType.simpleString).toMap

    // Left to itself, Hudi would change the table's columns to fit the rows that are added.
    def typed(at: Int): Column = {
      val name = columns(at).get("name").asText
      val ours = columns(at).get("type").asText
      val theirs = if (oldTypes.isEmpty) ours else oldTypes.getOrElse(name, "")
      check(theirs == ours || theirs == "string", s"the table at $home has no column $name of type $ours")
      val value = col(at.toString)
      (if (theirs == "binary") unhex(substring(value, 3, Int.MaxValue)) else value.cast(theirs)).as(name)
    }

    def write(): Unit = {
      val options = Map(
        "hoodie.table.name" -> text("name"),
        "hoodie.database.name" -> text("database"),
        "hoodie.datasource.write.table.type" -> plan.get("type").asText,
        "hoodie.datasource.write.operation" -> "bulk_insert",
        "hoodie.embed.timeline.server" -> "false", // It would listen on every interface.
        "hoodie.bulkinsert.sort.mode" -> "PARTITION_SORT", // One file is open at a time.
        "hoodie.datasource.write.recordkey.field" -> names("keys"),
        "hoodie.datasource.write.partitionpath.field" -> names("partitionKeys"),
        // With these two, a value such as ../x stays within the name of one folder.
        "hoodie.datasource.write.hive_style_partitioning" -> "true",
        "hoodie.datasource.write.partitionpath.urlencode" -> "true"
      ).filter(_._2.nonEmpty)
      check(texts.count == rowCount, s"the file of rows for $home is damaged")
      texts.select(columns.indices.map(typed): _*).write.format("hudi").options(options).mode("append")
        .save((if (appends) home else fresh).toString)
      if (!appends && rowCount > 0) {
        val found = spark.read.format("hudi").load(fresh.toString).count
        check(found == rowCount, s"Hudi has $found of the $rowCount rows for $home")
      }
    }

    def partitions: Array[Array[String]] =
      if (chosen("partitionKeys").isEmpty) Array()
      else {
        val keys = chosen("partitionKeys").map(at => col(at.toString))
        texts.select(keys: _*).distinct.orderBy(keys: _*).limit(plan.get("maxPartitions").asInt).collect
          .map(row => Array.tabulate(row.size)(row.getString))
      }

    def swap(): Unit = if (!appends) {
      if (fs.exists(home)) move(home, old)
      try move(fresh, home)
      finally if (fs.exists(old) && !fs.exists(home)) move(old, home)
    }

    def tidy(): Unit = scala.util.Try {
      fs.delete(fresh, true)
      if (fs.exists(home)) fs.delete(old, true)
      if (!plan.get("keepsFiles").asBoolean) uploaded.foreach(file => fileSystem(file).delete(file, false))
    }
  }

  def load(spark: SparkSession, plan: JsonNode): Array[Array[Array[String]]] = {
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    spark.conf.set("spark.sql.ansi.enabled", "true") // A cast that fails must not give NULL.
    for (format <- List("parquet", "avro"); way <- List("Read", "Write"))
      spark.conf.set(s"spark.sql.$format.datetimeRebaseModeIn$way", "CORRECTED") // PostgreSQL's calendar
    val tables = items(plan.get("tables")).map(new Table(spark, plan, _))
    try {
      tables.foreach(_.prepare())
      val partitions = tables.map(_.partitions).toArray
      tables.foreach(_.write())
      tables.foreach(_.swap())
      partitions
    } finally tables.foreach(_.tidy())
  }

  def rootCause(failure: Throwable): String =
    if (failure.getCause != null) rootCause(failure.getCause)
    else if (failure.isInstanceOf[IOException] && failure.getMessage != null) failure.getMessage
    else failure.toString

  // The shell ends with status 0 even if this file does not compile, so only the outcome's file counts.
  def run(spark: SparkSession, hexPath: String): Unit = {
    val path = new String(hexPath.grouped(2).map(Integer.parseInt(_, 16).toByte).toArray, "UTF-8")
    val plan = json.readTree(new File(path))
    val outcome = json.createObjectNode
    try outcome.putPOJO("partitions", load(spark, plan))
    catch {
      case failure: Throwable =>
        failure.printStackTrace()
        outcome.put("error", rootCause(failure))
    }
    json.writeValue(new File(plan.get("outcome").asText), outcome)
    System.exit(if (outcome.has("error")) 1 else 0)
  }
}
