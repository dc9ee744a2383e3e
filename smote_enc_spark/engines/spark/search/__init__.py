"""The neighbour search over the executors: the exchange of messages, the join, and the two plans."""
