import java.nio.file.{Files, Paths}

import org.apache.spark.{SparkConf, SparkContext}

/** Counts words with a shuffle. Tasks need a file from --archives. */
object WordCount {
  def main(args: Array[String]): Unit = {
    val spark = new SparkContext(new SparkConf().setAppName("word count"))
    val copies = spark.range(0, 8, numSlices = 8)
    val counts = copies
      .flatMap(_ => Files.readString(Paths.get("corpus/text.txt")).toLowerCase.split("\\s+").toSeq)
      .map(word => (word, 1))
      .reduceByKey(_ + _)
      .collect()
      .sorted
    val nodes = copies.map(_ => sys.env("NM_PORT")).distinct().count()
    val summary = counts.map { case (word, count) => s"$word=$count" }.mkString(" ")
    Files.writeString(Paths.get(args(0)), s"$summary on $nodes")
    spark.stop()
  }
}
