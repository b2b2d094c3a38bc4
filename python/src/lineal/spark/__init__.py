"""The DataFrame API of PySpark 3.5, over Lineal's engine. Scripts import it as `pyspark`.

Each operation is written as one statement of Spark SQL, which the engine plans at once and runs only when rows are
asked for. The engine resolves, types and names every column. What is not supported raises.
"""

VERSION = "3.5.0"
