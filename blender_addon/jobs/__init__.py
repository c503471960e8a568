"""Plans and runs the work on each clip: in this process, in workers or on a cluster."""
