"""The job's reading and safe publishing."""
