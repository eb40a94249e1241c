"""A Prefect flow of so many empty tasks, as Prefect's own guide would have it."""

import sys

from prefect import flow, task


@task
def step():
    pass


@flow
def empty(tasks: int):
    for _ in range(tasks):
        step()


if __name__ == "__main__":
    empty(int(sys.argv[1]))
