"""Times errmgr alone, through what its users call, and prints the figures worst first.

The store is filled through the API. The size counts events, and each ingest measure adds to it. Pages and API reads
come from the route tables, so a new route is timed with no change here. A read's figure is the median of up to five,
after a first one that is given in the note if it was much slower. A wrong open count ends the run.
"""
