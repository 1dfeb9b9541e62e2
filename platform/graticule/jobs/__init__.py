"""Job rows, scheduling, and the registers of workers and methods."""
