"""The solver. Arrays in, arrays out; numpy, scipy and cma only."""
