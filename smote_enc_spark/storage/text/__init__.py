"""CSV and JSON Lines as Arrow columns, read right or refused with the cause. Nothing here needs Spark.

An engine cuts files into parts at line ends. `parts.Part` parses each into blocks of text cells and tallies their
spellings, `text_table.decide` gives each column a type from the tallies, and its result converts the blocks.
"""
