__version__ = "0.2.0"

FORMAT_VERSION = 3
"""The version of saved summaries and Pipelines. Those of releases 0.1.0 and 0.2.0 (1 and 2) do not state theirs."""
