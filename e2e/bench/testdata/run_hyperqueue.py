"""Runs a command many times on a new HyperQueue, and prints the seconds that took."""

import os
import sys
import time

from hyperqueue import Job
from hyperqueue.cluster import LocalCluster, WorkerConfig


def job_of(tasks: int, command: list[str]) -> Job:
    job = Job()
    for _ in range(tasks):
        job.program(command, stdout=None, stderr=None)
    return job


def main(jobs: int, tasks: int, slots: int, command: list[str]) -> None:
    with LocalCluster(os.getcwd(), WorkerConfig(cores=slots)) as cluster:
        client = cluster.client()
        # The worker has connected once it has run something.
        client.wait_for_jobs([client.submit(job_of(1, ["/bin/true"]))])
        prepared = [job_of(tasks, command) for _ in range(jobs)]
        began = time.perf_counter()
        # This raises if any task fails.
        client.wait_for_jobs([client.submit(job) for job in prepared])
        print(time.perf_counter() - began)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
