"""Spark's event log, which tells what its jobs did."""

import json
from collections import Counter


def logging_to(folder):
    """The options that make Spark write one plain log for each run."""
    return {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder,
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }


def work_by_group(log):
    """The jobs of each job group, and the rows that they read from files."""
    jobs, records, group_of = Counter(), Counter(), {}
    for event in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        if event["Event"] == "SparkListenerJobStart":
            group = event["Properties"].get("spark.jobGroup.id")
            jobs[group] += 1
            group_of |= dict.fromkeys(event["Stage IDs"], group)
        elif event["Event"] == "SparkListenerTaskEnd":
            records[group_of[event["Stage ID"]]] += event["Task Metrics"]["Input Metrics"]["Records Read"]
    return jobs, records
