"""The `guided` strategy, for a model too small to run a loop. Start reading at `flow.py`."""
